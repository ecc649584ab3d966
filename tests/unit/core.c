#include "core/dtype.h"
#include "core/number.h"
#include "core/shape.h"
#include "core/sizes.h"
#include "core/text.h"
#include "tests/unit/suites.h"

START_TEST(types_promote_as_in_numpy)
{
    static const DType CASES[][3] = {
        {DTYPE_BOOL, DTYPE_INT8, DTYPE_INT8},
        {DTYPE_UINT8, DTYPE_INT8, DTYPE_INT16},
        {DTYPE_UINT16, DTYPE_INT64, DTYPE_INT64},
        {DTYPE_UINT64, DTYPE_INT8, DTYPE_FLOAT64},
        {DTYPE_INT8, DTYPE_FLOAT16, DTYPE_FLOAT16},
        {DTYPE_INT16, DTYPE_FLOAT16, DTYPE_FLOAT32},
        {DTYPE_INT32, DTYPE_FLOAT32, DTYPE_FLOAT64},
        {DTYPE_UINT64, DTYPE_FLOAT32, DTYPE_FLOAT64},
        {DTYPE_BOOL, DTYPE_COMPLEX64, DTYPE_COMPLEX64},
        {DTYPE_INT16, DTYPE_COMPLEX64, DTYPE_COMPLEX64},
        {DTYPE_INT32, DTYPE_COMPLEX64, DTYPE_COMPLEX128},
        {DTYPE_FLOAT64, DTYPE_COMPLEX64, DTYPE_COMPLEX128},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        ck_assert_int_eq(dtype_promote(CASES[i][0], CASES[i][1]), CASES[i][2]);
        ck_assert_int_eq(dtype_promote(CASES[i][1], CASES[i][0]), CASES[i][2]);
    }
}
END_TEST

START_TEST(integers_stay_integers_to_the_ends_of_their_range)
{
    Number number;
    ck_assert(number_parse("18446744073709551615", &number) && !number.is_float);
    ck_assert_uint_eq(number.magnitude, UINT64_MAX);
    ck_assert(number_parse("-9223372036854775808", &number) && !number.is_float && number.negative);
    ck_assert(number_parse("-9223372036854775809", &number) && number.is_float);
    ck_assert(number_parse("1e3", &number) && number.is_float && number.real == 1000);
    static const char *const NOT_NUMBERS[] = {"",     "-",   " 1",    "1 ",
                                              "0x10", "1,5", "1e999", "nan(1)"};
    for (int i = 0; i < COUNT_OF(NOT_NUMBERS); i++)
        ck_assert_msg(!number_parse(NOT_NUMBERS[i], &number), "%s", NOT_NUMBERS[i]);
}
END_TEST

START_TEST(sizes_take_binary_suffixes)
{
    static const struct {
        const char *text;
        int64_t bytes; /* -1 if it is refused */
    } CASES[] = {
        {"4096", 4096}, {"1e3", 1000}, {"4G", 4 * GIB}, {"4gib", 4 * GIB}, {"1.5 MB", 3 * MIB / 2},
        {"7B", 7},      {"1.5", -1},   {"G", -1},       {"-1K", -1},       {"9E", -1},
        {"4GG", -1},    {"inf", -1}};
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        int64_t bytes;
        ck_assert_int_eq(parse_size(CASES[i].text, &bytes) ? bytes : -1, CASES[i].bytes);
    }
}
END_TEST

START_TEST(runs_visit_a_box_in_order)
{
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        Shape shape = {.rank = 3};
        Box box = {.size.rank = 3};
        for (int axis = 0; axis < 3; axis++) {
            shape.dim[axis] = random_between(&seed, 1, 4);
            box.size.dim[axis] = random_between(&seed, 1, shape.dim[axis]);
            box.start[axis] = random_between(&seed, 0, shape.dim[axis] - box.size.dim[axis]);
        }
        Runs runs = box_runs(&box, &shape);
        int64_t n = 0;
        for (int64_t i = box.start[0]; i < box.start[0] + box.size.dim[0]; i++)
            for (int64_t j = box.start[1]; j < box.start[1] + box.size.dim[1]; j++)
                for (int64_t k = box.start[2]; k < box.start[2] + box.size.dim[2]; k++, n++)
                    ck_assert_int_eq(runs_offset(&runs, n / runs.length) + n % runs.length,
                                     (i * shape.dim[1] + j) * shape.dim[2] + k);
        ck_assert_int_eq(runs.count * runs.length, n);
    }
}
END_TEST

START_TEST(foreign_text_is_escaped)
{
    static const char NASTY[] = "a\"\\\n\x1b\xc3\xa9\xc2\x9b\xff\xed\xa0\x80";
    Text text = {0};
    text_add_json(&text, NASTY);
    ck_assert_str_eq(text.data,
                     "\"a\\\"\\\\\\u000a\\u001b\xc3\xa9\\u009b\\u00ff\\u00ed\\u00a0\\u0080\"");
    text_clear(&text);
    text_add_printable(&text, NASTY);
    ck_assert_str_eq(text.data, "a\"\\\\x0a\\x1b\xc3\xa9\\xc2\\x9b\\xff\\xed\\xa0\\x80");
    text_free(&text);
}
END_TEST

TCase *core_tests(void)
{
    TCase *tests = tcase_create("core");
    tcase_add_test(tests, types_promote_as_in_numpy);
    tcase_add_test(tests, integers_stay_integers_to_the_ends_of_their_range);
    tcase_add_test(tests, sizes_take_binary_suffixes);
    tcase_add_test(tests, runs_visit_a_box_in_order);
    tcase_add_test(tests, foreign_text_is_escaped);
    return tests;
}
