#include "tests/unit/suites.h"

int main(void)
{
    Suite *suite = suite_create("gpuproc");
    suite_add_tcase(suite, core_tests());
    suite_add_tcase(suite, arithmetic_tests());
    suite_add_tcase(suite, narrowing_tests());
    suite_add_tcase(suite, npy_tests());
    suite_add_tcase(suite, calendar_tests());
    suite_add_tcase(suite, dataset_tests());
    suite_add_tcase(suite, tiling_tests());
    suite_add_tcase(suite, schedule_tests());
    suite_add_tcase(suite, pass_layout_tests());
    suite_add_tcase(suite, memory_tests());
    suite_add_tcase(suite, shard_cut_tests());
    suite_add_tcase(suite, gemm_blocks_tests());
    suite_add_tcase(suite, ring_tests());
    suite_add_tcase(suite, scheduler_tests());
    suite_add_tcase(suite, device_tests());
    suite_add_tcase(suite, soft_float_tests());
    suite_add_tcase(suite, product_kernel_tests());
    suite_add_tcase(suite, moduli_tests());
    suite_add_tcase(suite, transform_tests());
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
