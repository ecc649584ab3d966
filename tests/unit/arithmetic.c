/* The kernels' integers against the compiler's 128-bit ones. */
#include "kernels/exact_sum.h"
#include "tests/unit/suites.h"

__extension__ typedef __int128 i128;

static i128 random_integer(uint64_t *seed, int most_bits)
{
    i128 magnitude = next_random(seed) >> random_between(seed, 64 - most_bits, 63);
    return next_random(seed) & 1 && magnitude <= (i128)1 << 63 ? -magnitude : magnitude;
}

static Wide wide_of(i128 value)
{
    return make_wide((u64)value, (i64)(value >> 64));
}

static void assert_stands_for(Wide wide, i128 value)
{
    bool in_range = value >= INT64_MIN && value <= UINT64_MAX;
    if (wide.low != (u64)value || (wide.high < 0) != (value < 0) || wide_is_exact(wide) != in_range)
        ck_abort_msg("wrong for %.20g", (double)value);
}

START_TEST(wide_integers_keep_their_sign_low_bits_and_range)
{
    uint64_t seed = 2;
    Check check = {0};
    for (int i = 0; i < 100000; i++) {
        i128 a = random_integer(&seed, 64);
        i128 b = random_integer(&seed, 63);
        assert_stands_for(multiply_wide(&check, wide_of(a), wide_of(b)), a * b);
        assert_stands_for(add_wide(&check, wide_of(a), wide_of(b)), a + b);
    }
    assert_stands_for(multiply_wide(&check, wide_of(INT64_MIN), wide_of(2)), (i128)INT64_MIN * 2);
}
END_TEST

START_TEST(sums_of_integer_products_are_exact)
{
    uint64_t seed = 3;
    Check check = {0};
    for (int round = 0; round < 2000; round++) {
        ExactSum sum = exact_sum_for_products(KIND_i64, KIND_i64);
        Triple triple = {0};
        i128 want = 0;
        for (int i = 0; i < 8; i++) {
            i64 a = (i64)random_integer(&seed, 61);
            i64 b = (i64)random_integer(&seed, 1 + round % 61);
            sum_add_product(sum.word, unpack_i64(a), unpack_i64(b));
            exact_sum_pass_carries(sum.word, sum.words);
            triple = triple_add(triple, triple_product(a, true, b, b < 0));
            want += (i128)a * b;
        }
        bool overflows;
        assert_stands_for(exact_sum_wide(&sum), want);
        assert_stands_for(from_triple(&check, triple), want);
        ck_assert_double_eq(triple_to_f64(&check, triple), (double)want);
        ck_assert_double_eq(exact_sum_round(&sum, 1, &overflows), (double)want);
    }
}
END_TEST

START_TEST(a_lone_product_rounds_as_the_hardware_does)
{
    uint64_t seed = 4;
    for (int i = 0; i < 5000; i++) {
        double a = f64_from_bits(next_random(&seed));
        double b = f64_from_bits(next_random(&seed));
        ExactSum sum = exact_sum_for_products(KIND_f64, KIND_f64);
        sum_add_product(sum.word, unpack_f64(a), unpack_f64(b));
        exact_sum_pass_carries(sum.word, sum.words);
        bool overflows;
        double got = exact_sum_round(&sum, 1, &overflows);
        ck_assert_msg(got == a * b || (isnan(got) && isnan(a * b)), "%a * %a gave %a", a, b, got);
        ck_assert(overflows == (isinf(a * b) && isfinite(a) && isfinite(b)));
    }
}
END_TEST

TCase *arithmetic_tests(void)
{
    TCase *tests = tcase_create("arithmetic");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, wide_integers_keep_their_sign_low_bits_and_range);
    tcase_add_test(tests, sums_of_integer_products_are_exact);
    tcase_add_test(tests, a_lone_product_rounds_as_the_hardware_does);
    return tests;
}
