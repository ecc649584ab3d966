/* Times a matrix product whose row-major operands are already on the device, packing included.
 * usage: bench-gemm_kernel A B OUT.raw full|strict|fast|clblast REPEATS
 * Prints JSON with the median seconds, and leaves the sums in OUT.raw to be checked: as floats, or
 * in 192 bits for wide integers. */
#include "core/io.h"
#include "core/machine.h"
#include "core/number.h"
#include "core/sizes.h"
#include "core/widen.h"
#include "formats/names/array_name.h"
#include "kernels/opencl/product.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WARM_UPS = 2, MOST_REPEATS = 100, ROW_MAJOR = 101, AS_IS = 111 };

#define CLBLAST_GEMM(Real)                                                                       \
    int (*)(int, int, int, size_t, size_t, size_t, Real, cl_mem, size_t, size_t, cl_mem, size_t, \
            size_t, Real, cl_mem, size_t, size_t, cl_command_queue *, cl_event *)

typedef struct {
    Runtime runtime;
    cl_command_queue queue;
    cl_mem buffer[BUFFER_COUNT];
    ProductWork work;
    Multiplier *multiplier; /* NULL to run CLBlast */
    Error error;
} Bench;

static void require(const Bench *bench, bool condition)
{
    if (!condition) {
        fprintf(stderr, "%s\n%s", bench->error.message, bench->error.log);
        exit(1);
    }
}

static Source *open_operand(Bench *bench, const char *name)
{
    ArrayName parsed;
    Source *source = array_name_parse(name, &parsed, &bench->error)
                         ? source_open(&parsed, NULL, NULL, &bench->error)
                         : NULL;
    require(bench, source != NULL);
    return source;
}

/* As a job would have it, for two sides of this type. */
static ProductWork work_for(DType dtype, int64_t depth)
{
    bool is_signed = dtype_kind(dtype) == 'i';
    ProductWork work = {.is_signed = {is_signed, is_signed},
                        .from_float16 = dtype == DTYPE_FLOAT16,
                        .is_complex = dtype_is_complex(dtype)};
    if (dtype_is_float(dtype_part(dtype))) {
        work.element = dtype_part(dtype) == DTYPE_FLOAT64 ? KIND_f64 : KIND_f32;
        return work;
    }
    work.term_bits = 2 * (8 * dtype_size(dtype) - is_signed);
    work.element = dtype_size(dtype) == 1                                 ? KIND_u8
                   : work.term_bits + log2((double)depth) <= DBL_MANT_DIG ? KIND_f64
                                                                          : KIND_u64;
    return work;
}

static void put(void *panel, int64_t position, Kind kind, double value)
{
    if (kind == KIND_f32)
        ((float *)panel)[position] = (float)value;
    else if (kind == KIND_f64)
        ((double *)panel)[position] = value;
    else
        ((int64_t *)panel)[position] = (int64_t)value;
}

/* Makes a row of a panel. A complex right side has a second, with [-im re] for each [re im]. */
static void convert_row(char *row, Kind kind, const char *elements, int count, DType part,
                        bool doubles, double *values)
{
    if (dtype_size(part) == kind_size(kind) && !doubles) {
        memcpy(row, elements, (size_t)count * (size_t)dtype_size(part));
        return;
    }
    widen(values, elements, count, part);
    for (int i = 0; i < count; i++)
        put(row, i, kind, values[i]);
    for (int i = 0; doubles && i < count; i++)
        put(row, count + i, kind, i % 2 ? values[i - 1] : -values[i + 1]);
}

/* Closes the source, and returns the shape of its panel. */
static Shape upload(Bench *bench, Source *source, BufferId buffer)
{
    Kind kind = bench->work.element;
    bool doubles = bench->work.is_complex && buffer == BUFFER_RIGHT;
    Shape shape = {
        2, {source->shape.dim[0] << doubles, source->shape.dim[1] << bench->work.is_complex}};
    int64_t row_bytes = shape.dim[1] * kind_size(kind) << doubles;
    Box row = {.size = {2, {1, source->shape.dim[1]}}};
    char *elements = allocate((size_t)(row.size.dim[1] * dtype_size(source->dtype)), &bench->error);
    double *values = allocate((size_t)shape.dim[1] * sizeof(double), &bench->error);
    size_t bytes = (size_t)(source->shape.dim[0] * row_bytes);
    char *panel = machine_buffer((int64_t)bytes);
    require(bench, elements && values && (panel || fail_no_memory(&bench->error)));
    for (; row.start[0] < source->shape.dim[0]; row.start[0]++) {
        require(bench, source_read(source, &row, elements, &bench->error));
        convert_row(panel + row.start[0] * row_bytes, kind, elements, (int)shape.dim[1],
                    dtype_part(source->dtype), doubles, values);
    }
    bench->buffer[buffer] = runtime_buffer(&bench->runtime, 0, (int64_t)bytes, &bench->error);
    require(bench, cl_check(clEnqueueWriteBuffer(bench->queue, bench->buffer[buffer], CL_TRUE, 0,
                                                 bytes, panel, 0, NULL, NULL),
                            "upload", &bench->error));
    free(elements);
    free(values);
    free(panel);
    source_close(source);
    return shape;
}

static bool run_clblast(Bench *bench)
{
    bool single = bench->work.element == KIND_f32;
    void *library = dlopen("libclblast.so.1", RTLD_NOW);
    union {
        void *symbol;
        __typeof__(CLBLAST_GEMM(float)) sgemm;
        __typeof__(CLBLAST_GEMM(double)) dgemm;
    } gemm = {library ? dlsym(library, single ? "CLBlastSgemm" : "CLBlastDgemm") : NULL};
    if (!gemm.symbol)
        return fail(&bench->error, ERROR_UNAVAILABLE, "CLBlast is not installed");
    size_t m = (size_t)bench->work.largest.rows;
    size_t n = (size_t)bench->work.largest.columns;
    size_t k = (size_t)bench->work.largest.depth;
    cl_mem *buffer = bench->buffer;
    int status = single ? gemm.sgemm(ROW_MAJOR, AS_IS, AS_IS, m, n, k, 1, buffer[BUFFER_LEFT], 0, k,
                                     buffer[BUFFER_RIGHT], 0, n, 0, buffer[BUFFER_PRODUCT], 0, n,
                                     &bench->queue, NULL)
                        : gemm.dgemm(ROW_MAJOR, AS_IS, AS_IS, m, n, k, 1, buffer[BUFFER_LEFT], 0, k,
                                     buffer[BUFFER_RIGHT], 0, n, 0, buffer[BUFFER_PRODUCT], 0, n,
                                     &bench->queue, NULL);
    return cl_check(status, "run CLBlast", &bench->error);
}

/* By the host's clock, from the first call until the device is idle. */
static double time_product(Bench *bench)
{
    Chain chain = {.queue = bench->queue};
    double start = clock_seconds();
    require(bench, bench->multiplier ? multiplier_launch(bench->multiplier, &bench->work.largest,
                                                         bench->buffer, &chain, &bench->error)
                                     : run_clblast(bench));
    require(bench, cl_check(clFinish(bench->queue), "run a kernel", &bench->error));
    double seconds = clock_seconds() - start;
    chain_release(&chain);
    return seconds;
}

static int compare_seconds(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void save_product(Bench *bench, int64_t bytes, const char *path)
{
    void *data = allocate((size_t)bytes, &bench->error);
    require(bench,
            data && cl_check(clEnqueueReadBuffer(bench->queue, bench->buffer[BUFFER_PRODUCT],
                                                 CL_TRUE, 0, (size_t)bytes, data, 0, NULL, NULL),
                             "download", &bench->error));
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    require(bench, (fd >= 0 && write_all(fd, data, bytes) && close(fd) == 0) ||
                       fail(&bench->error, ERROR_IO, "cannot write %s", path));
    free(data);
}

int main(int argc, char **argv)
{
    static Bench bench = {.error.message = "usage: bench-gemm_kernel A B OUT.raw HOW REPEATS"};
    int64_t repeats = 0;
    Device device;
    require(&bench,
            argc == 6 && parse_count(argv[5], &repeats) && repeats > 0 && repeats <= MOST_REPEATS);
    require(&bench, devices_find((DeviceQuery){0}, &device) ||
                        fail(&bench.error, ERROR_UNAVAILABLE, "no OpenCL device"));
    require(&bench, runtime_open(&bench.runtime, &device, &bench.error));
    bench.queue = runtime_queue(&bench.runtime, &bench.error);
    Source *left = open_operand(&bench, argv[1]);
    Source *right = open_operand(&bench, argv[2]);
    bench.work = work_for(left->dtype, left->shape.dim[1]);
    Shape a = upload(&bench, left, BUFFER_LEFT);
    Shape b = upload(&bench, right, BUFFER_RIGHT);
    int64_t bytes = a.dim[0] * b.dim[1] * kind_size(product_sum_kind(bench.work.element));
    bench.buffer[BUFFER_PRODUCT] = runtime_buffer(&bench.runtime, 0, bytes, &bench.error);
    bench.work.whole_elements = a.dim[0] * b.dim[1];
    bench.work.whole_depth = a.dim[1];
    bench.work.scratch_bytes = device.global_memory / 2;
    bench.work.largest = (Product){1,
                                   a.dim[0],
                                   b.dim[1],
                                   a.dim[1],
                                   .left = {BUFFER_LEFT, true, a.dim[1], 0},
                                   .right = {BUFFER_RIGHT, false, b.dim[1], 0}};
    if (strcmp(argv[4], "full") != 0)
        bench.work.precision = strcmp(argv[4], "fast") == 0 ? PRECISION_FAST : PRECISION_STRICT;
    if (strcmp(argv[4], "clblast") != 0) {
        bench.multiplier = multiplier_open(&bench.runtime, &bench.work, &bench.error);
        require(&bench, bench.multiplier && multiplier_complete(bench.multiplier, &bench.error));
    }

    double seconds[WARM_UPS + MOST_REPEATS];
    for (int i = 0; i < WARM_UPS + repeats; i++)
        seconds[i] = time_product(&bench);
    qsort(seconds + WARM_UPS, (size_t)repeats, sizeof seconds[0], compare_seconds);
    if (strcmp(argv[3], "/dev/null") != 0)
        save_product(&bench, bytes, argv[3]);
    printf("{\"seconds\": %.7f, \"kernel\": \"%s\"}\n", seconds[WARM_UPS + repeats / 2],
           bench.multiplier ? multiplier_description(bench.multiplier) : "CLBlast");
    return 0;
}
