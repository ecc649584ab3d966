/* Which quantiles are wanted of which values, and what all ways to find them share. */
#ifndef KERNELS_ORDER_QUANTILES_H
#define KERNELS_ORDER_QUANTILES_H

#include "kernels/order/loops.h"

/* After the keys. */
#include "kernels/cl/quantile_value.cl"

/* The arrays are borrowed. */
typedef struct {
    KeyRule rule;
    const OrderLoops *loops;
    bool skips_nan;
    bool is_median; /* NumPy rounds that differently from the quantile 0.5 */
    bool is_single; /* the results are float32, else float64 */
    int64_t fractions;
    const double *fraction;
    const double *rising; /* the same, sorted */
} Quantiles;

/* How many elements a line's quantiles are taken from; 0 if they are NaN. */
static inline int64_t quantiles_count(const Quantiles *self, int64_t length, int64_t nans)
{
    return nans > 0 && !self->skips_nan ? 0 : length - nans;
}

/* Lists the distinct ranks that they need of so many elements, rising: up to two for each. Returns
 * how many. */
static inline int64_t quantiles_ranks(const Quantiles *self, int64_t count, int64_t *rank)
{
    int64_t ranks = 0;
    for (int64_t i = 0; count > 0 && i < self->fractions; i++) {
        Position position = quantile_position(self->rising[i], count);
        for (int64_t own = position.rank; own <= position.rank + (position.weight > 0); own++)
            if (ranks == 0 || own > rank[ranks - 1])
                rank[ranks++] = own;
    }
    return ranks;
}

static inline double quantiles_value(const Quantiles *self, u64 key, u64 next, double weight)
{
    return quantile_between(key_value(key, self->rule), key_value(next, self->rule), weight,
                            self->is_median);
}

static inline void quantiles_store(const Quantiles *self, void *results, int64_t place,
                                   double value)
{
    if (self->is_single)
        ((float *)results)[place] = (float)value;
    else
        ((double *)results)[place] = value;
}

#endif
