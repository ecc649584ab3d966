/* The sums of a matrix product that is cut along its depth, as parts hold them. */
#ifndef PIPELINE_SHARD_PRODUCT_SUMS_H
#define PIPELINE_SHARD_PRODUCT_SUMS_H

#include "formats/parts/parts.h"
#include "kernels/program.h"

/* How a recipe names them. They are its operand 0. */
#define PRODUCT_OPERAND "product"

/* For sums of `dtype` that are held as `kind`, which is f32, f64 or Triple, over `depth` terms of
 * `whole_depth`. */
PartArray product_sums_array(DType dtype, Kind kind, int64_t whole_depth, const Box *place,
                             int64_t depth);

typedef struct {
    Source *source; /* a scratch array, for the caller to close */
    Kind kind;
    PartArray whole;
} ProductSums;

/* `shape` is the result's. */
bool product_sums_open(ProductSums *sums, const Parts *parts, const Shape *shape, Error *error);

/* Fills the source. */
bool product_sums_add_up(const ProductSums *sums, const Parts *parts, Error *error);

#endif
