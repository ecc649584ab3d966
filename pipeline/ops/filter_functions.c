/* The filters of scipy.ndimage. */
#include "core/sizes.h"
#include "pipeline/ops/filter_arguments.h"
#include "pipeline/ops/ops.h"

#include <inttypes.h>

enum { CORRELATE, CONVOLVE };
enum { BY_MEDIAN, BY_RANK, BY_PERCENTILE };
enum { HIGHEST_ORDER = 32 };

static Object finish(const FilterCall *self)
{
    return object_of(graph_filter(self->call->graph, self->x, &self->filter));
}

static void add_box_passes(FilterCall *self)
{
    Filter *filter = &self->filter;
    filter->passes = 0;
    for (int i = 0; i < self->axes.count; i++) {
        int axis = self->axes.axis[i];
        if (filter->window[axis].size > 1)
            filter->pass[filter->passes++] =
                (FilterPass){1U << axis, .taps = filter->window[axis].size};
    }
}

/* Gives the filter one pass, over all of its window. */
static bool set_whole_pass(FilterCall *self)
{
    Filter *filter = &self->filter;
    FilterPass pass = {.taps = 1};
    for (int axis = 0; axis < filter->shape.rank; axis++) {
        pass.axes |= (uint32_t)(filter->window[axis].size > 1) << axis;
        if ((pass.taps *= filter->window[axis].size) > MOST_FILTER_TAPS)
            return graph_fail(self->call->graph, ERROR_DATA,
                              "a window has at most %" PRId64 " elements", MOST_FILTER_TAPS);
    }
    filter->pass[0] = pass;
    filter->passes = 1;
    return true;
}

static int64_t count_nonzero(const double *value, int64_t count)
{
    int64_t nonzero = 0;
    for (int64_t i = 0; i < count; i++)
        nonzero += value[i] != 0;
    return nonzero;
}

/* Leaves the pass only the taps whose values are not 0, if there are any, and packs those. */
static bool drop_zeros(FilterCall *self, double *value)
{
    FilterPass *pass = self->filter.pass;
    int64_t kept = count_nonzero(value, pass->taps);
    if (kept == 0 || kept == pass->taps)
        return true;
    uint32_t *position = graph_allocate(self->call->graph, (size_t)kept * sizeof *position);
    for (int64_t i = 0, tap = 0; position && i < pass->taps; i++) {
        if (value[i] == 0)
            continue;
        position[tap] = (uint32_t)i;
        value[tap++] = value[i];
    }
    pass->taps = kept;
    pass->position = position;
    return position != NULL;
}

/* As in SciPy, only the forms for any number of axes leave out the weights that are 0. */
static Node *weigh(FilterCall *self, double *weight)
{
    bool is_sparse = strstr(self->call->function->parameters, "axes=");
    if (!set_whole_pass(self) || (is_sparse && !drop_zeros(self, weight)))
        return NULL;
    self->filter.pass->weight = weight;
    return finish(self).node;
}

static Object build_weighted(Call *call)
{
    Graph *graph = call->graph;
    bool convolves = call->function->variant == CONVOLVE;
    FilterCall self;
    Weights weights = {0};
    if (!filter_call_begin(&self, call, FILTER_WEIGH) ||
        !filter_call_weights(&self, "weights", convolves, &weights))
        return object_of(NULL);
    Node *real = weigh(&self, weights.real);
    if (!real || !weights.imaginary)
        return object_of(real);
    /* A correlation takes the weights' conjugates. */
    Literal unit = {true, true, .imaginary = convolves ? 1 : -1};
    Node *imaginary = weigh(&self, weights.imaginary);
    imaginary = imaginary ? graph_binary(graph, "*", imaginary, graph_number(graph, unit)) : NULL;
    return object_of(graph_binary(graph, "+", real, imaginary));
}

/* The Gaussian's derivative of that order is a polynomial times itself. */
static void fill_gaussian(double *weight, int64_t radius, double sigma, int order)
{
    double factor[HIGHEST_ORDER + 2] = {1};
    for (int step = 0; step < order; step++) {
        double lower = 0;
        for (int power = 0; power <= order; power++) {
            double own = factor[power];
            factor[power] = (power + 1) * factor[power + 1] - lower / (sigma * sigma);
            lower = own;
        }
    }
    long double sum = 0;
    for (int64_t i = -radius; i <= radius; i++)
        sum += weight[i + radius] = exp(-0.5 / (sigma * sigma) * (double)(i * i));
    for (int64_t i = -radius; i <= radius; i++) {
        double polynomial = 0;
        for (int power = order; power >= 0; power--)
            polynomial = polynomial * (double)-i + factor[power];
        weight[i + radius] = polynomial * (weight[i + radius] / (double)sum);
    }
}

static bool read_count(const FilterCall *self, const char *name, int i, int64_t most,
                       int64_t *count)
{
    const Object *given = filter_call_item(self, name, i);
    if (!given || !call_integer(self->call, given, "a whole number", count))
        return false;
    if (*count >= 0 && *count <= most)
        return true;
    self->call->graph->column = object_is_given(given) ? given->column : self->call->graph->column;
    return graph_fail(self->call->graph, ERROR_DATA, "the %s lies from 0 to %" PRId64, name, most);
}

static bool add_gaussian(FilterCall *self, int i, double truncate)
{
    const Object *given = filter_call_item(self, "sigma", i);
    double sigma = -1;
    if (!given || !call_real(self->call, given, "a number", &sigma) ||
        (sigma < 0 && !call_expected(self->call, given, "a sigma of 0 or more")))
        return false;
    int64_t order = 0;
    int64_t radius = (int64_t)fmax(fmin(truncate * sigma + 0.5, (double)MOST_FILTER_TAPS), -1);
    if (!read_count(self, "order", i, HIGHEST_ORDER, &order) ||
        !read_count(self, "radius", i, MOST_FILTER_TAPS / 2 - 1, &radius))
        return false;
    if (sigma <= 1e-15)
        return true;
    double *weight = filter_call_allocate(self, 2 * radius + 1);
    if (!weight || !filter_call_place(self, i, 2 * radius + 1, false))
        return false;
    fill_gaussian(weight, radius, sigma, (int)order);
    self->filter.pass[self->filter.passes++] =
        (FilterPass){1U << self->axes.axis[i], 2 * radius + 1, .weight = weight};
    return true;
}

static Object build_gaussian(Call *call)
{
    FilterCall self;
    double truncate = 4;
    bool read = filter_call_begin(&self, call, FILTER_WEIGH) &&
                call_real(call, call_argument(call, "truncate"), "a number", &truncate);
    for (int i = 0; read && i < self.axes.count; i++)
        read = add_gaussian(&self, i, truncate);
    return read ? finish(&self) : object_of(NULL);
}

static Object build_uniform(Call *call)
{
    FilterCall self;
    if (!filter_call_begin(&self, call, FILTER_MEAN) || !filter_call_sizes(&self))
        return object_of(NULL);
    add_box_passes(&self);
    return finish(&self);
}

/* Gives the filter its window, and one pass over it. A box may be too large for that. */
static bool read_window(FilterCall *self, bool needs_pass)
{
    Call *call = self->call;
    const Object *footprint = call_argument(call, "footprint");
    if (object_is_given(footprint) == object_is_given(call_argument(call, "size")))
        return graph_fail(call->graph, ERROR_USAGE,
                          "%s takes either a size or a footprint=", call->function->name);
    if (!object_is_given(footprint))
        return filter_call_sizes(self) && (!needs_pass || set_whole_pass(self));
    Weights marks = {0};
    if (!filter_call_weights(self, "footprint", false, &marks))
        return false;
    if (marks.imaginary || count_nonzero(marks.real, marks.count) == 0)
        return graph_fail(call->graph, ERROR_DATA, "a footprint is real, and not all zeros");
    return set_whole_pass(self) && drop_zeros(self, marks.real);
}

static Object finish_extreme(FilterCall *self, FilterKind kind)
{
    self->filter.kind = kind;
    self->filter.rank = 0;
    if (!self->filter.pass->position)
        add_box_passes(self);
    return finish(self);
}

static Object build_extreme(Call *call)
{
    FilterCall self;
    FilterKind kind = (FilterKind)call->function->variant;
    return filter_call_begin(&self, call, kind) && read_window(&self, false)
               ? finish_extreme(&self, kind)
               : object_of(NULL);
}

static bool read_rank(Call *call, int64_t taps, int64_t *rank)
{
    const Object *given = &call->argument[1];
    *rank = call->function->variant == BY_MEDIAN ? taps / 2 : taps;
    if (call->function->variant == BY_PERCENTILE) {
        double percentile = HUGE_VAL;
        if (!call_real(call, given, "a number", &percentile) ||
            (fabs(percentile) > 100 &&
             !call_expected(call, given, "a percentile from -100 to 100")))
            return false;
        percentile += percentile < 0 ? 100 : 0;
        *rank = min64((int64_t)((double)taps * percentile / 100), taps - 1);
    }
    if (call->function->variant == BY_RANK && !call_integer(call, given, "a whole number", rank))
        return false;
    *rank += *rank < 0 ? taps : 0;
    return (*rank >= 0 && *rank < taps) ||
           graph_fail(call->graph, ERROR_DATA, "a window of %" PRId64 " has no such rank", taps);
}

static Object build_rank(Call *call)
{
    FilterCall self;
    if (!filter_call_begin(&self, call, FILTER_RANK) || !read_window(&self, true) ||
        !read_rank(call, self.filter.pass->taps, &self.filter.rank))
        return object_of(NULL);
    int64_t rank = self.filter.rank;
    if (rank == 0 || rank == self.filter.pass->taps - 1)
        return finish_extreme(&self, rank == 0 ? FILTER_MINIMUM : FILTER_MAXIMUM);
    return finish(&self);
}

/* SciPy's next positional argument is an output. */
#define ALONG_ONE "axis= * mode= cval= origin="
#define ALONG_MANY "* mode= cval= origin= axes="
#define WINDOW "size= footprint= " ALONG_MANY

const Function FILTER_FUNCTIONS[] = {
    {"correlate1d", "x weights " ALONG_ONE, build_weighted, .variant = CORRELATE},
    {"convolve1d", "x weights " ALONG_ONE, build_weighted, .variant = CONVOLVE},
    {"ndimage.correlate", "x weights " ALONG_MANY, build_weighted, .variant = CORRELATE},
    {"ndimage.convolve", "x weights " ALONG_MANY, build_weighted, .variant = CONVOLVE},
    {"gaussian_filter1d",
     "x sigma axis= order= * mode= cval= truncate= radius=", .build = build_gaussian},
    {"gaussian_filter",
     "x sigma order= * mode= cval= truncate= radius= axes=", .build = build_gaussian},
    {"uniform_filter1d", "x size " ALONG_ONE, .build = build_uniform},
    {"uniform_filter", "x size= " ALONG_MANY, .build = build_uniform},
    {"minimum_filter1d", "x size " ALONG_ONE, build_extreme, .variant = FILTER_MINIMUM},
    {"maximum_filter1d", "x size " ALONG_ONE, build_extreme, .variant = FILTER_MAXIMUM},
    {"minimum_filter", "x " WINDOW, build_extreme, .variant = FILTER_MINIMUM},
    {"maximum_filter", "x " WINDOW, build_extreme, .variant = FILTER_MAXIMUM},
    {"median_filter", "x " WINDOW, build_rank, .variant = BY_MEDIAN},
    {"rank_filter", "x rank " WINDOW, build_rank, .variant = BY_RANK},
    {"percentile_filter", "x percentile " WINDOW, build_rank, .variant = BY_PERCENTILE},
    {0},
};
