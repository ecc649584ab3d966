/* Exact integer products through the BLAS: the values are cut into limbs so short that float64 sums
 * their products without rounding. */
#ifndef KERNELS_HOST_LIMBS_H
#define KERNELS_HOST_LIMBS_H

#include "kernels/host/blas.h"
#include "kernels/work.h"

/* A larger workspace would not be used. */
enum { LIMB_WORKSPACE_BYTES = 10 << 20 };

/* How one side is cut. */
typedef struct {
    int count, width; /* limbs to a value, and bits to a limb */
    int64_t lines;    /* in a tile of the result */
} Limbs;

typedef struct {
    Limbs left, right;
    int64_t depth; /* the most terms that one float64 sum takes */
    double
        seconds; /* for one matrix on one core, roughly; infinite if the workspace is too small */
} LimbPlan;

/* The first matrix of a factor. */
typedef struct {
    const u64 *values;
    bool is_signed;
} Integers;

/* The least b for which every value of a factor lies in [-2^b, 2^b). */
int integer_bits(Integers integers, const Factor *factor, int64_t batch, int64_t lines,
                 int64_t depth);

/* The fastest exact plan for sides of these integer_bits. The product has at least one term. */
LimbPlan limb_plan(const Product *product, int left_bits, int right_bits, int64_t workspace_bytes);

/* Shrinks the tiles until each thread has one, as far as that pays. */
void limb_share_out(LimbPlan *plan, const Product *product, int64_t threads);

typedef struct {
    const Product *product;
    Integers left, right;
    Triple *sums;
    LimbPlan plan;
} LimbProduct;

int64_t limb_tiles(const LimbPlan *plan, const Product *product);

/* Stores or adds the sums of one tile; of a symmetric product, those in the lower triangle. Tiles
 * may run at once, each with its own workspace. */
void limb_multiply(const LimbProduct *self, int64_t tile, const Blas *blas, void *workspace);

#endif
