#include "kernels/opencl/devices.h"
#include "tests/unit/suites.h"

static const Device NODE[] = {
    {.is_cpu = true, .uses_host_memory = true, .compute_units = 64, .features.float64 = true},
    {.is_gpu = true, .compute_units = 80, .features.float64 = true},
    {.is_gpu = true, .compute_units = 200},
    {.is_gpu = true, .compute_units = 132, .features.float64 = true},
    {.is_gpu = true, .compute_units = 132, .features.float64 = true},
};

START_TEST(ranks_take_the_suitable_gpus_in_turn)
{
    static const int ANY[] = {2, 3, 4, 1};
    static const int WITH_FLOAT64[] = {3, 4, 1};
    for (int rank = 0; rank < 9; rank++) {
        ck_assert_int_eq(devices_pick(NODE, 5, (DeviceQuery){.rank = rank}), ANY[rank % 4]);
        ck_assert_int_eq(devices_pick(NODE, 5, (DeviceQuery){true, {.float64 = true}, rank}),
                         WITH_FLOAT64[rank % 3]);
        ck_assert_int_eq(devices_pick(NODE, 1, (DeviceQuery){.rank = rank}), 0);
        ck_assert_int_eq(devices_pick(NODE, 1, (DeviceQuery){true, .rank = rank}), -1);
    }
}
END_TEST

TCase *device_tests(void)
{
    TCase *tests = tcase_create("devices");
    tcase_add_test(tests, ranks_take_the_suitable_gpus_in_turn);
    return tests;
}
