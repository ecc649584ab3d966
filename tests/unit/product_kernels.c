/* The tilings meant for GPUs, on whatever device there is; and the tensor kernels, on their GPUs.
 */
#include "core/sizes.h"
#include "kernels/opencl/product_int8.h"
#include "kernels/opencl/product_portable.h"
#include "kernels/opencl/product_tensor.h"
#include "tests/unit/suites.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 140, COLUMNS = 132, DEPTH = 301 };

static const struct {
    Kind element;
    int64_t side; /* what the table is told, to pick its row */
} CASES[] = {{KIND_f32, 4096}, {KIND_f32, 40}, {KIND_f64, 4096}, {KIND_f64, 40}, {KIND_u64, 4096}};

static const char *device_choice(void)
{
    const char *choice = getenv("GPUPROC_TEST_DEVICE");
    return choice ? choice : "opencl";
}

static bool is_skipped_without_float64(const Device *device)
{
    if (!device->features.float64)
        printf("skipped: %s lacks float64\n", device->name);
    return !device->features.float64;
}

static int left_value(int64_t row, int64_t k)
{
    return (int)((row * 7 + k * k) % 11) - 5;
}

static int right_value(int64_t column, int64_t k)
{
    return (int)((column * column + k * 3) % 13) - 6;
}

static cl_mem upload(const Runtime *runtime, Kind kind, const Side *side,
                     int (*value)(int64_t, int64_t))
{
    static union {
        f32 f32[ROWS * DEPTH];
        f64 f64[ROWS * DEPTH];
        i64 i64[ROWS * DEPTH];
    } data;
    for (int64_t line = 0; line < side->lines; line++) {
        for (int64_t k = 0; k < DEPTH; k++) {
            int64_t at = line * side->line_stride + k * side->depth_stride;
            if (kind == KIND_f32)
                data.f32[at] = (f32)value(line, k);
            else if (kind == KIND_f64)
                data.f64[at] = value(line, k);
            else
                data.i64[at] = value(line, k);
        }
    }
    size_t bytes = (size_t)side->lines * DEPTH * kind_size(kind);
    return clCreateBuffer(runtime->context, CL_MEM_COPY_HOST_PTR, bytes, &data, NULL);
}

static void check_result(cl_command_queue queue, cl_mem out, Kind kind)
{
    static union {
        f32 f32[ROWS * COLUMNS];
        f64 f64[ROWS * COLUMNS];
        Triple triple[ROWS * COLUMNS];
    } got;
    size_t bytes = (size_t)ROWS * COLUMNS * kind_size(product_sum_kind(kind));
    ck_assert_int_eq(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, &got, 0, NULL, NULL), 0);
    int wrong = 0;
    for (int at = 0; at < ROWS * COLUMNS; at++) {
        int want = 0;
        for (int k = 0; k < DEPTH; k++)
            want += 2 * left_value(at / COLUMNS, k) * right_value(at % COLUMNS, k);
        wrong += want != (kind == KIND_f32   ? got.f32[at]
                          : kind == KIND_f64 ? got.f64[at]
                                             : (f64)(i64)got.triple[at].low);
    }
    ck_assert_int_eq(wrong, 0);
}

START_TEST(gpu_tilings_multiply_exactly)
{
    Kind kind = CASES[_i].element;
    Device device;
    Runtime runtime;
    Error error = {0};
    DeviceQuery query = {strcmp(device_choice(), "gpu") == 0, {.float64 = true}};
    ck_assert(devices_find(query, &device));
    if (kind == KIND_f64 && is_skipped_without_float64(&device))
        return;
    ck_assert_msg(runtime_open(&runtime, &device, &error), "%s", error.message);
    device.is_gpu = true;
    device.nvidia_architecture = 90;
    ProductWork work = {
        kind,
        {true, true},
        .largest = {1, CASES[_i].side, CASES[_i].side, DEPTH, .left.along_depth = true}};
    PortableKernel kernel;
    bool opened =
        portable_open(&kernel, &runtime, &work, choose_portable_tiling(&device, &work, 0), &error);
    if (!opened && error.kind == ERROR_UNAVAILABLE && device.has_short_loops) {
        printf("skipped, once built: %s\n", error.message);
        return;
    }
    ck_assert_msg(opened, "%s %s", error.message, error.log);

    DeviceProduct product = {
        .task = {{0, ROWS, DEPTH, 1}, {0, COLUMNS, 1, COLUMNS}, DEPTH, 1, .out_pitch = COLUMNS}};
    product.left = upload(&runtime, kind, &product.task.left, left_value);
    product.right = upload(&runtime, kind, &product.task.right, right_value);
    product.out = runtime_buffer(
        &runtime, 0, (int64_t)ROWS * COLUMNS * kind_size(product_sum_kind(kind)), &error);
    Chain chain = {.queue = runtime_queue(&runtime, &error)};
    for (; product.task.accumulate < 2; product.task.accumulate++)
        ck_assert_msg(portable_multiply(&kernel, &product, NULL, &chain, &error), "%s",
                      error.message);
    check_result(chain.queue, product.out, kind);

    chain_release(&chain);
    clReleaseCommandQueue(chain.queue);
    release_buffer(product.left);
    release_buffer(product.right);
    release_buffer(product.out);
    portable_close(&kernel);
    runtime_close(&runtime);
}
END_TEST

static ProductWork large_work(Kind element)
{
    enum { SIDE = 4096 };
    return (ProductWork){element,
                         {true, true},
                         .largest = {1, SIDE, SIDE, SIDE, .left.along_depth = true},
                         .precision = PRECISION_FULL,
                         .whole_depth = SIDE,
                         .whole_elements = (int64_t)SIDE * SIDE,
                         .scratch_bytes = 256 * MIB};
}

static void check_compiles(const Runtime *runtime, const ProductWork *work,
                           const TensorDesign *design)
{
    Text source = {0};
    text_printf(&source, "#define asm(...)\n#define HAS_FLOAT64 1\n#define IS_CPU 0\n%s%s",
                cl_prelude, cl_values);
    (is_int8_design(design) ? int8_source : tensor_source)(&source, work, design);
    for (char *found = source.data; (found = strstr(found, "asm volatile("));)
        memset(found + strlen("asm"), ' ', strlen(" volatile"));
    const char *text = source.data;
    cl_program program = clCreateProgramWithSource(runtime->context, 1, &text, NULL, NULL);
    ck_assert_msg(clCompileProgram(program, 0, NULL, "-w", 0, NULL, NULL, NULL, NULL) == 0,
                  "%s does not compile", design->name);
    clReleaseProgram(program);
    text_free(&source);
}

/* Without their assembly, any device's compiler can check the rest. */
START_TEST(tensor_kernels_compile)
{
    Device device;
    Runtime runtime;
    Error error = {0};
    ck_assert(devices_find((DeviceQuery){false, {.float64 = true}}, &device));
    if (is_skipped_without_float64(&device))
        return;
    ck_assert_msg(runtime_open(&runtime, &device, &error), "%s", error.message);
    device.is_gpu = true;
    device.nvidia_architecture = _i / 2 ? 90 : 80;
    ProductWork work = large_work(_i % 2 ? KIND_f64 : KIND_f32);
    const TensorDesign *design;
    int attempt = 0;
    for (; choose_tensor_design(&device, &work, attempt, &design, &error) && design; attempt++)
        check_compiles(&runtime, &work, design);
    ck_assert_int_gt(attempt, 0);
    runtime_close(&runtime);
}
END_TEST

static bool opens(const Runtime *runtime, const ProductWork *work, const TensorDesign *design,
                  Error *error)
{
    TensorKernel tensor = {0};
    Int8Kernel int8 = {0};
    Verdict verdict = VERDICT_RIGHT;
    bool opened = is_int8_design(design) ? int8_open(&int8, runtime, work, design, error) &&
                                               int8_try(&int8, runtime, work, &verdict, error)
                                         : tensor_open(&tensor, runtime, work, design, error);
    tensor_close(&tensor);
    int8_close(&int8);
    return opened && verdict == VERDICT_RIGHT;
}

/* A job would fall back to a slower kernel, and still give the right answer. */
START_TEST(tensor_kernels_launch_on_their_gpus)
{
    enum { FIRST_WITH_TENSOR_KERNELS = 80 };
    Device device;
    Runtime runtime;
    Error error = {0};
    ck_assert(devices_find((DeviceQuery){true, {.float64 = true}}, &device));
    if (device.nvidia_architecture < FIRST_WITH_TENSOR_KERNELS) {
        printf("skipped: no tensor kernel is meant for %s\n", device.name);
        return;
    }
    ck_assert_msg(runtime_open(&runtime, &device, &error), "%s", error.message);
    int launched = 0;
    for (int i = 0; i < 2; i++) {
        ProductWork work = large_work(i ? KIND_f64 : KIND_f32);
        for (int attempt = 0;; attempt++, launched++) {
            const TensorDesign *design;
            ck_assert(choose_tensor_design(&device, &work, attempt, &design, &error));
            if (!design)
                break;
            ck_assert_msg(opens(&runtime, &work, design, &error), "%s: %s %.500s", design->name,
                          error.message, error.log);
        }
    }
    ck_assert_int_gt(launched, 0);
    runtime_close(&runtime);
}
END_TEST

TCase *product_kernel_tests(void)
{
    TCase *tests = tcase_create("product kernels");
    tcase_set_timeout(tests, 300);
    if (strcmp(device_choice(), "host") == 0) {
        printf("skipped: the product kernels need an OpenCL device, but DEVICE=host\n");
    } else {
        tcase_add_loop_test(tests, gpu_tilings_multiply_exactly, 0, COUNT_OF(CASES));
        tcase_add_loop_test(tests, tensor_kernels_compile, 0, 4);
    }
    if (strcmp(device_choice(), "gpu") == 0)
        tcase_add_test(tests, tensor_kernels_launch_on_their_gpus);
    else
        printf("skipped: the tensor kernels need DEVICE=gpu\n");
    return tests;
}
