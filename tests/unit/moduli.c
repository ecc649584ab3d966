#include "kernels/opencl/moduli.h"

#include "core/sizes.h"
#include "tests/unit/suites.h"

#include <math.h>
#include <stdlib.h>

static const Moduli *const SETS[] = {&FLOAT_MODULI, &COMPLEX_MODULI, &INTEGER_MODULI};

static int64_t residue_of(Limbs number, int64_t modulus)
{
    int64_t residue = 0;
    for (int i = MOST_LIMBS - 1; i >= 0; i--)
        residue = (residue * (INT64_C(1) << LIMB_BITS) + number.limb[i]) % modulus;
    return (residue + modulus) % modulus;
}

START_TEST(a_weight_counts_under_its_own_modulus_alone)
{
    const Moduli *set = SETS[_i];
    int wrong = 0;
    for (int count = 1; count <= set->count; count++) {
        for (int under = 0; under < count; under++) {
            int modulus = set->modulus[under];
            wrong += residue_of(moduli_product(set, count), modulus) != 0;
            for (int index = 0; index < count; index++) {
                int64_t real = residue_of(moduli_weight(set, count, index, 0), modulus);
                wrong += real * set->parts % modulus != (index == under);
                if (set->parts == 1)
                    continue;
                int64_t twice = 2 * residue_of(moduli_weight(set, count, index, 1), modulus);
                wrong += (twice * twice + (index == under)) % modulus != 0;
            }
        }
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

static double roughly(Limbs number)
{
    double value = 0;
    for (int i = 0; i < MOST_LIMBS; i++)
        value += ldexp((double)number.limb[i], i * LIMB_BITS);
    return value;
}

/* With the largest residues, in the signs that do most harm. */
START_TEST(float64_holds_every_sum_of_limbs)
{
    const Moduli *set = SETS[_i];
    double largest = 0;
    for (int count = 1; count <= set->count; count++) {
        Limbs product = moduli_product(set, count);
        for (int at = 0; at < set->parts * set->limbs; at++) {
            int limb = at % set->limbs;
            double sum = 0;
            double multiples = 1;
            for (int index = 0; index < count; index++) {
                Limbs weight = moduli_weight(set, count, index, at / set->limbs);
                double residue = set->parts * ceil(set->modulus[index] / 2.0);
                sum += residue * (double)llabs(weight.limb[limb]);
                multiples += residue * fabs(roughly(weight) / roughly(product));
            }
            /* Taking away multiples of the product only shrinks the last limb. */
            if (limb + 1 < set->limbs)
                sum += multiples * (double)llabs(product.limb[limb]);
            largest = fmax(largest, sum);
        }
    }
    ck_assert_double_lt(largest, 0x1p53);
}
END_TEST

TCase *moduli_tests(void)
{
    TCase *tests = tcase_create("moduli");
    tcase_add_loop_test(tests, a_weight_counts_under_its_own_modulus_alone, 0, COUNT_OF(SETS));
    tcase_add_loop_test(tests, float64_holds_every_sum_of_limbs, 0, COUNT_OF(SETS));
    return tests;
}
