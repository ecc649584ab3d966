#include "kernels/filter/overlap.h"

#include "core/sizes.h"

#include <stdlib.h>

#define ELEMENT double
#define BITS int64_t
#define NAMED(name) name
#include "kernels/cl/filter_fft_steps.cl"

/* What a point of a stretch costs in taps, and how much more if the line's elements lie apart. */
enum { POINT_TAPS = 70, STRIDED_FACTOR = 2 };
/* The windows of a group must have a whole group in common, so fewer taps need smaller ones. */
enum { USUAL_GROUP = 64, LEAST_GROUP = 32 };
/* With the tables and the smallest block, it takes so many elements for each point. */
enum { ELEMENTS_PER_POINT = 16 };
/* Weights of a greater sum, or a smaller one than its inverse, could leave the type's range. */
#define MOST_GAIN 0x1p30

int64_t overlap_windows(const Overlap *overlap, int64_t step)
{
    return (2 * overlap->hop - 1) / step + 1;
}

double overlap_cost(const Overlap *overlap, int64_t step)
{
    return POINT_TAPS * 2 * (double)overlap->points / (double)overlap_windows(overlap, step);
}

static bool has_modest_gain(const FilterPass *pass)
{
    double gain = 0;
    for (int64_t tap = 0; tap < pass->taps; tap++)
        gain += fabs(pass->weight[tap]);
    return gain < MOST_GAIN && gain > 1 / MOST_GAIN;
}

bool overlap_choose(const FilterRoutine *self, const FilterPass *pass, int64_t room,
                    Overlap *overlap)
{
    if (!pass->weight || pass->position || __builtin_popcount(pass->axes) != 1 ||
        pass->taps < 2 * LEAST_GROUP || !has_modest_gain(pass))
        return false;
    int axis = __builtin_ctz(pass->axes);
    const Shape *shape = &self->filter->shape;
    int64_t step = self->filter->window[axis].step;
    int64_t width = self->parts;
    for (int later = axis + 1; later < shape->rank; later++)
        width *= shape->dim[later];
    double least = (double)pass->taps / (width > 1 ? STRIDED_FACTOR : 1);
    bool found = false;
    for (int64_t points = LEAF_POINTS; points < 16 * pass->taps; points *= 4) {
        int64_t group = max64(2 * points / MOST_OVERLAP_GROUPS, USUAL_GROUP);
        Overlap own = {pass->taps, points, (points - pass->taps + 1) / group * group,
                       pass->taps < 2 * USUAL_GROUP ? LEAST_GROUP : group};
        if (own.hop <= 0 || points * ELEMENTS_PER_POINT * self->size > room)
            continue;
        int64_t count = max64(shape->dim[axis], 1);
        double cost = overlap_cost(&own, step) *
                      (double)round_up(count, overlap_windows(&own, step)) / (double)count;
        if (cost >= least)
            continue;
        *overlap = own;
        least = cost;
        found = true;
    }
    return found;
}

static void fill_twiddles(double *twiddle, int64_t points)
{
    for (int64_t quarter = 1; quarter < points; quarter *= 4) {
        for (int64_t j = 0; j < quarter; j++) {
            double *own = twiddle + twiddle_place(quarter, j);
            for (int64_t k = 1; k < 4; k++, own += 2 * TWIDDLE_RUN) {
                double angle = -M_PI / 2 * (double)(j * k) / (double)quarter;
                own[0] = cos(angle);
                own[TWIDDLE_RUN] = sin(angle);
            }
        }
    }
}

static void transform(Point *point, int64_t points, const double *twiddle)
{
    for (int64_t quarter = points / 4; quarter > 0; quarter /= 4) {
        for (int64_t i = 0; i < points / 4; i++) {
            int64_t j = i & (quarter - 1);
            Point *own = point + (i - j) * 4 + j;
            Point v[] = {own[0], own[quarter], own[2 * quarter], own[3 * quarter]};
            twiddled_butterfly(v, twiddle + twiddle_place(quarter, j), false);
            for (int k = 0; k < 4; k++)
                own[k * quarter] = v[k];
        }
    }
}

bool overlap_fill_table(const FilterRoutine *self, const PassPlan *plan, char *table, Error *error)
{
    int64_t points = plan->overlap.points;
    int64_t twiddles = twiddle_place(points, 0);
    Point *point = allocate((size_t)(2 * points + twiddles) * sizeof(double), error);
    if (!point)
        return false;
    double *twiddle = (double *)(point + points);
    fill_twiddles(twiddle, points);
    for (int64_t i = 0; i < twiddles; i++)
        filter_store_real(self, table + plan->twiddles, i, twiddle[i]);
    for (int64_t tap = 0; tap < plan->pass->taps; tap++)
        point[tap].re = plan->pass->weight[tap] / (double)points;
    transform(point, points, twiddle);
    /* A correlation takes the conjugate. */
    for (int64_t i = 0; i < points; i++) {
        filter_store_real(self, table + plan->spectrum, spectrum_place(i), point[i].re);
        filter_store_real(self, table + plan->spectrum, points + spectrum_place(i), -point[i].im);
    }
    free(point);
    return true;
}
