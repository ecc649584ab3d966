/* Arithmetic in software must give the bits that the processor gives. */
#include "kernels/arithmetic.h"
#include "tests/unit/suites.h"

#define clz __builtin_clzll
#include "kernels/cl/soft_float.cl"

enum { PAIRS = 400000 };

/* Few set bits give ties, and the exponents crowd at both ends and near the other operand's. */
static u64 make_bits(u64 *state, u64 other, int fraction, int exponent)
{
    u64 top = ((u64)1 << exponent) - 1;
    u64 step = next_random(state) % 4;
    const u64 exponents[] = {step,
                             top - step,
                             top / 2 + step,
                             (other >> fraction) - step,
                             (other >> fraction) - (u64)fraction - step,
                             next_random(state)};
    u64 digits = next_random(state);
    u64 shift = next_random(state) % 64;
    const u64 fractions[] = {digits, digits << shift, digits >> shift, ~(u64)0 << shift, 0, other};
    return (next_random(state) & 1) << (fraction + exponent) |
           (exponents[next_random(state) % 6] & top) << fraction |
           (fractions[next_random(state) % 6] & (((u64)1 << fraction) - 1));
}

#define EXPECT(F, soft, hard)                                                        \
    if ((soft) != bits_of_##F(hard) && !(isnan(hard) && isnan(F##_from_bits(soft)))) \
    ck_abort_msg("%s of %a and %a", #soft, (double)x, (double)y)

#define COMPARE(F, format, Other, other_format)                                         \
    u64 state = 1;                                                                      \
    for (int i = 0; i < PAIRS; i++) {                                                   \
        u64 a = make_bits(&state, next_random(&state), format);                         \
        u64 b = make_bits(&state, a, format);                                           \
        F x = F##_from_bits(a);                                                         \
        F y = F##_from_bits(b);                                                         \
        EXPECT(F, soft_add(a, b, format), x + y);                                       \
        EXPECT(F, soft_subtract(a, b, format), x - y);                                  \
        EXPECT(F, soft_multiply(a, b, format), (x * y));                                \
        EXPECT(F, soft_divide(a, b, format), x / y);                                    \
        EXPECT(F, soft_sqrt(a, format), sqrt(x));                                       \
        EXPECT(F, soft_round(false, a, 0, format), (F)a);                               \
        EXPECT(Other, soft_convert(a, format, other_format), (Other)x);                 \
        if (soft_less(a, b, format) != (x < y) || soft_equal(a, b, format) != (x == y)) \
            ck_abort_msg("the order of %a and %a", (double)x, (double)y);               \
    }

START_TEST(float32_has_the_processors_bits){COMPARE(f32, SINGLE, f64, DOUBLE)} END_TEST

    START_TEST(float64_has_the_processors_bits){COMPARE(f64, DOUBLE, f32, SINGLE)} END_TEST

    TCase *soft_float_tests(void)
{
    TCase *tests = tcase_create("soft_float");
    tcase_add_test(tests, float32_has_the_processors_bits);
    tcase_add_test(tests, float64_has_the_processors_bits);
    return tests;
}
