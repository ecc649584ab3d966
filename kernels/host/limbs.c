/* Why the sums are exact. Let a side's values lie in [-2^b, 2^b), and take n limbs of w bits with
 * n w >= b. Then x is the sum of x_i 2^(i w), where each limb but the last is a field of bits, in
 * [0, 2^w), and the last is floor(x / 2^((n - 1) w)), in [-2^w, 2^w). So no limb exceeds 2^w in
 * magnitude. With widths w and v on the two sides, any sum of up to d products of limbs is a whole
 * number of at most d 2^(w + v). The plan keeps that within 2^53, up to which float64 has every
 * whole number. So nothing rounds, in whatever order the BLAS adds, with or without FMA. The sums
 * are then shifted into place and added as integers. */
#include "kernels/host/limbs.h"

#include "core/sizes.h"

#include <float.h>
#include <math.h>

__extension__ typedef __int128 i128;
__extension__ typedef unsigned __int128 u128;

/* On one core, roughly; they only rank plans, and weigh them against plain loops. */
#define SECONDS_PER_TERM 3.5e-11
#define SECONDS_PER_LIMB 7e-10 /* to cut it, and for the BLAS to pack it */
#define SECONDS_PER_SUM 2e-9   /* to shift and add it */
#define SECONDS_PER_CALL 2e-7

/* One call of the BLAS takes all the limbs of a tile, as if each were a line of its own. These
 * bound its matrices. */
enum { LONGEST_EDGE = 512, DEPTH_OVER_EDGE = 2, SHORTEST_SHARED_EDGE = 16 };
/* More would never be the fastest. With so few, the last limb starts below bit 64. */
enum { MOST_LIMBS = 6 };

int integer_bits(Integers integers, const Factor *factor, int64_t batch, int64_t lines,
                 int64_t depth)
{
    int64_t runs = factor->along_depth ? lines : depth;
    int64_t length = factor->along_depth ? depth : lines;
    if (factor->pitch == length) {
        length *= runs;
        runs = 1;
    }
    u64 sign = integers.is_signed;
    u64 seen = 0;
    for (int64_t matrix = 0; matrix < (factor->batch_stride ? batch : 1); matrix++)
        for (int64_t run = 0; run < runs; run++) {
            const u64 *value =
                integers.values + matrix * factor->batch_stride + run * factor->pitch;
            for (int64_t i = 0; i < length; i++)
                seen |= value[i] ^ -(value[i] >> 63 & sign);
        }
    return seen ? 64 - __builtin_clzll(seen) : 0;
}

/* The size of the fewest equal parts that are no longer than `most`. */
static int64_t even_part(int64_t extent, int64_t most)
{
    return divide_up(extent, divide_up(extent, most));
}

static Limbs limbs_of(int bits, int count, int64_t lines, int64_t edge)
{
    return (Limbs){count, (int)divide_up(bits, count), even_part(lines, edge / count)};
}

static double plan_seconds(const LimbPlan *plan, const Product *product)
{
    double down = (double)divide_up(product->rows, plan->left.lines);
    double across = (double)divide_up(product->columns, plan->right.lines);
    double stretches = (double)divide_up(product->depth, plan->depth);
    double rows = (double)(product->rows * plan->left.count);
    double columns = (double)(product->columns * plan->right.count);
    double depth = (double)product->depth;
    return rows * columns * (depth * SECONDS_PER_TERM + stretches * SECONDS_PER_SUM) +
           (rows * across + columns * down) * depth * SECONDS_PER_LIMB +
           down * across * stretches * SECONDS_PER_CALL;
}

LimbPlan limb_plan(const Product *product, int left_bits, int right_bits, int64_t workspace_bytes)
{
    /* The workspace holds the limbs of both sides, and their sums. */
    int64_t squares = workspace_bytes / (int64_t)sizeof(f64) / (2 * DEPTH_OVER_EDGE + 1);
    int64_t edge = min64((int64_t)sqrt((double)squares), LONGEST_EDGE);
    int64_t most = min64(MOST_LIMBS, edge);
    LimbPlan best = {.seconds = HUGE_VAL};
    for (int left = 1; left <= most; left++)
        for (int right = 1; right <= most; right++) {
            LimbPlan plan = {.left = limbs_of(left_bits, left, product->rows, edge),
                             .right = limbs_of(right_bits, right, product->columns, edge)};
            int spare_bits = DBL_MANT_DIG - plan.left.width - plan.right.width;
            if (spare_bits < 0)
                continue;
            plan.depth =
                even_part(product->depth, min64(INT64_C(1) << spare_bits, DEPTH_OVER_EDGE * edge));
            plan.seconds = plan_seconds(&plan, product);
            if (plan.seconds < best.seconds)
                best = plan;
        }
    return best;
}

int64_t limb_tiles(const LimbPlan *plan, const Product *product)
{
    return product->batch * divide_up(product->rows, plan->left.lines) *
           divide_up(product->columns, plan->right.lines);
}

void limb_share_out(LimbPlan *plan, const Product *product, int64_t threads)
{
    while (limb_tiles(plan, product) < threads) {
        Limbs *longer = plan->left.lines >= plan->right.lines ? &plan->left : &plan->right;
        if (longer->lines < 2 * SHORTEST_SHARED_EDGE)
            return;
        longer->lines = divide_up(longer->lines, 2);
    }
}

/* One side of a tile. */
typedef struct {
    const Factor *factor;
    Integers integers; /* from its first line */
    Limbs limbs;
    f64 *cut; /* laid out like the factor, with limb i of a line as line i * limbs.lines + line */
} Side;

static Side side_of(const Factor *factor, Integers integers, Limbs limbs, int64_t matrix,
                    int64_t first, int64_t lines)
{
    integers.values +=
        matrix * factor->batch_stride + first * (factor->along_depth ? factor->pitch : 1);
    limbs.lines = min64(limbs.lines, lines - first);
    return (Side){factor, integers, limbs, NULL};
}

static int64_t cut_lines(const Side *side)
{
    return side->limbs.count * side->limbs.lines;
}

static void cut_run(const Side *side, int limb, const u64 *restrict value, f64 *restrict out,
                    int64_t length)
{
    int shift = limb * side->limbs.width;
    u64 mask = ((u64)1 << side->limbs.width) - 1;
    if (side->integers.is_signed && limb == side->limbs.count - 1)
        for (int64_t i = 0; i < length; i++)
            out[i] = (f64)((i64)value[i] >> shift);
    else
        for (int64_t i = 0; i < length; i++)
            out[i] = (f64)(i64)(value[i] >> shift & mask);
}

/* Cuts `depth` terms from number `first` on, and returns the pitch of the limbs. */
static int cut_side(const Side *side, int64_t first, int64_t depth)
{
    const Factor *factor = side->factor;
    int64_t lines = side->limbs.lines;
    bool along_depth = factor->along_depth;
    int64_t pitch = along_depth ? depth : cut_lines(side);
    int64_t limb_stride = along_depth ? lines * depth : lines;
    const u64 *values = side->integers.values + first * (along_depth ? 1 : factor->pitch);
    for (int64_t run = 0; run < (along_depth ? lines : depth); run++)
        for (int limb = 0; limb < side->limbs.count; limb++)
            cut_run(side, limb, values + run * factor->pitch,
                    side->cut + run * pitch + limb * limb_stride, along_depth ? depth : lines);
    return (int)pitch;
}

/* Adds to a row of the result what one limb of its left line gives, which weighs 2^shift. Both
 * shifts are under 64, so the float64 sums for all the right's limbs come to less than 2^118. */
static void add_row(Triple *restrict total, int64_t count, const f64 *restrict sums, Limbs right,
                    int shift)
{
    for (int64_t column = 0; column < count; column++) {
        i128 sum = 0;
        for (int limb = 0; limb < right.count; limb++)
            sum +=
                (i128)(i64)sums[limb * right.lines + column] * (i128)((u64)1 << limb * right.width);
        u128 low = (u128)sum << (shift & 63);
        i64 high = (i64)(sum >> 64) >> 1 >> (63 - shift);
        total[column] = triple_add(total[column], (Triple){(u64)low, (u64)(low >> 64), (u64)high});
    }
}

void limb_multiply(const LimbProduct *self, int64_t tile, const Blas *blas, void *workspace)
{
    const Product *product = self->product;
    const LimbPlan *plan = &self->plan;
    int64_t down = divide_up(product->rows, plan->left.lines);
    int64_t across = divide_up(product->columns, plan->right.lines);
    int64_t matrix = tile / across / down;
    int64_t top = tile / across % down * plan->left.lines;
    int64_t start = tile % across * plan->right.lines;
    Side left = side_of(&product->left, self->left, plan->left, matrix, top, product->rows);
    Side right =
        side_of(&product->right, self->right, plan->right, matrix, start, product->columns);
    if (product->symmetric && start >= top + left.limbs.lines)
        return;
    int64_t m = cut_lines(&left);
    int64_t n = cut_lines(&right);
    left.cut = workspace;
    right.cut = left.cut + m * plan->depth;
    f64 *sums = right.cut + n * plan->depth;
    blas_limit_threads(blas);
    for (int64_t first = 0; first < product->depth; first += plan->depth) {
        int64_t depth = min64(plan->depth, product->depth - first);
        int left_pitch = cut_side(&left, first, depth);
        int right_pitch = cut_side(&right, first, depth);
        blas->dgemm(BLAS_ROW_MAJOR, product->left.along_depth ? BLAS_AS_IS : BLAS_TRANSPOSED,
                    product->right.along_depth ? BLAS_TRANSPOSED : BLAS_AS_IS, (int)m, (int)n,
                    (int)depth, 1, left.cut, left_pitch, right.cut, right_pitch, 0, sums, (int)n);
        for (int64_t row = 0; row < left.limbs.lines; row++) {
            Triple *total =
                self->sums + (matrix * product->rows + top + row) * product->columns + start;
            int64_t count = product->symmetric
                                ? clamp64(top + row + 1 - start, 0, right.limbs.lines)
                                : right.limbs.lines;
            if (first == 0 && !product->accumulate)
                memset(total, 0, (size_t)count * sizeof *total);
            for (int limb = 0; limb < left.limbs.count; limb++)
                add_row(total, count, sums + (limb * left.limbs.lines + row) * n, right.limbs,
                        limb * left.limbs.width);
        }
    }
}
