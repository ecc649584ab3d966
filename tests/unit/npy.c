#include "formats/flat/npy.h"

#include "core/sizes.h"
#include "tests/unit/suites.h"

START_TEST(old_and_reordered_headers_are_read)
{
    Source layout = {.label = "x"};
    Error error;
    ck_assert(npy_parse_header("{\"shape\":(3L, 4L),'fortran_order' : True,'descr':'>u2'}\n",
                               &layout, &error));
    ck_assert(layout.dtype == DTYPE_UINT16 && layout.swapped && layout.reversed);
    ck_assert(shape_equal(&layout.shape, &(Shape){2, {4, 3}}));
}
END_TEST

START_TEST(damaged_headers_are_refused)
{
    static const char *const HEADERS[] = {
        "",
        "{'descr': '<f4', 'fortran_order': False}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (3 4)}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (99999999999999999999,)}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}",
        "{'descr': '<c16', 'fortran_order': False, 'shape': (576460752303423488,)}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (3,",
        "{'descr': '<f16', 'fortran_order': False, 'shape': ()}",
        "{'descr': '<c32', 'fortran_order': False, 'shape': ()}",
        "{'descr': '<c8x', 'fortran_order': False, 'shape': ()}",
        "{'descr': '<c4294967304', 'fortran_order': False, 'shape': ()}",
        "{'descr': '', 'fortran_order': False, 'shape': ()}",
        "{'descr': '<f4",
    };
    for (int i = 0; i < COUNT_OF(HEADERS); i++) {
        Error error;
        ck_assert_msg(!npy_parse_header(HEADERS[i], &(Source){.label = "x"}, &error), "%s",
                      HEADERS[i]);
        ck_assert_int_eq(error.kind, ERROR_DATA);
    }
}
END_TEST

START_TEST(a_header_keeps_its_length_when_the_first_extent_is_known)
{
    for (int rank = 1; rank <= MAX_RANK; rank++) {
        Shape shape = {rank, {LENGTH_UNKNOWN}};
        Text before = {0};
        Text after = {0};
        npy_add_header(&before, DTYPE_FLOAT32, &shape);
        shape.dim[0] = INT64_MAX;
        npy_add_header(&after, DTYPE_FLOAT32, &shape);
        ck_assert_uint_eq(before.length, after.length);
        ck_assert_uint_eq(after.length % 64, 0);
        text_free(&before);
        text_free(&after);
    }
}
END_TEST

TCase *npy_tests(void)
{
    TCase *tests = tcase_create("npy");
    tcase_add_test(tests, old_and_reordered_headers_are_read);
    tcase_add_test(tests, damaged_headers_are_refused);
    tcase_add_test(tests, a_header_keeps_its_length_when_the_first_extent_is_known);
    return tests;
}
