/* A mean that has the same bits in whatever order and groups its values come.
 *
 * Values are cut into 32-bit digits at fixed powers of two. The two highest places that any of
 * them reaches are summed as integers, without carries, and lower ones are dropped. The error is
 * below 2^-32 of the largest magnitude, and no sum overflows. */
#ifndef FORMATS_PICTURE_BLOCK_MEAN_H
#define FORMATS_PICTURE_BLOCK_MEAN_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_IN_BLOCK = INT32_MAX };

/* All zeros is empty. */
typedef struct {
    int64_t high, low;
    int32_t count; /* of finite values */
    uint8_t place; /* of `high` */
    bool has_plus_infinity, has_minus_infinity;
} BlockMean;

/* Returns how many of the values are infinite. */
int block_mean_add(BlockMean *mean, const double *values, int count);

void block_mean_merge(BlockMean *mean, BlockMean other);

/* The mean of the finite values. Without any: inf if that was added, else -inf, else NaN. */
double block_mean_value(const BlockMean *mean);

#endif
