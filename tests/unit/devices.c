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

START_TEST(speed_follows_from_what_a_gpu_reports)
{
    const Device h100s[] = {{.vendor = VENDOR_NVIDIA,
                             .nvidia_architecture = 90,
                             .compute_units = 132,
                             .megahertz = 1980},
                            {.vendor = VENDOR_NVIDIA,
                             .nvidia_architecture = 90,
                             .compute_units = 114,
                             .megahertz = 1755}};
    for (int i = 0; i < 4; i++) {
        DeviceSpeed speed = device_speed(&h100s[i / 2], i % 2);
        ck_assert(speed.arithmetic == 1 && speed.transfers == 1);
    }
    const Device iris = {.vendor = VENDOR_INTEL, .compute_units = 96, .megahertz = 1300};
    const Device rtx_4060 = {
        .vendor = VENDOR_NVIDIA, .nvidia_architecture = 89, .compute_units = 24, .megahertz = 2370};
    ck_assert(device_speed(&iris, false).arithmetic < 0.05);
    ck_assert(device_speed(&rtx_4060, false).arithmetic > 0.2);
    ck_assert(device_speed(&rtx_4060, true).arithmetic < 0.03);
}
END_TEST

TCase *device_tests(void)
{
    TCase *tests = tcase_create("devices");
    tcase_add_test(tests, ranks_take_the_suitable_gpus_in_turn);
    tcase_add_test(tests, speed_follows_from_what_a_gpu_reports);
    return tests;
}
