/* A sum of products kept as one long fixed-point number, so that no order of adding can change it.
 */
#ifndef KERNELS_EXACT_SUM_H
#define KERNELS_EXACT_SUM_H

#include "core/text.h"
#include "kernels/arithmetic.h"
#include "kernels/instructions.h"

/* Products of float64 span 4196 bits, and 2^63 of them add 63 more. */
enum { EXACT_SUM_WORDS = SUM_FIRST_LIMB + 136 };

typedef struct {
    int unit_exponent; /* the first limb counts units of 2^unit_exponent */
    int words;         /* that are in use; the last limb holds the sign */
    int64_t word[EXACT_SUM_WORDS];
} ExactSum;

/* Zero, scaled for products of values of these kinds: i64, Wide, f32 or f64. */
ExactSum exact_sum_for_products(Kind a, Kind b);

/* Makes room in a sum's words for 2^30 more products. */
void exact_sum_pass_carries(int64_t *word, int words);

/* Both must have one scale. */
void exact_sum_add(ExactSum *sum, ExactSum other);

/* The sum over `divisor`, rounded once to nearest, ties to even. Sets `overflows` if something
 * finite became infinite. */
double exact_sum_round(const ExactSum *sum, uint64_t divisor, bool *overflows);

/* These two are for sums of integers. */
Wide exact_sum_wide(const ExactSum *sum);
void exact_sum_add_digits(const ExactSum *sum, Text *out);

#endif
