#include "kernels/opencl/product_trial.h"

#include <stdlib.h>

/* Enough for whole and ragged tiles, and for the sums to be flushed more than once. */
enum { SPARE_LINES = 4, DEPTH = 100 };
enum { LEFT, RIGHT, SUMS, ARRAYS };

/* Lines repeat after so many, so that the host has few sums to work out. */
enum { PERIOD = 7 };

static int64_t factor(int64_t line, int64_t step)
{
    return (line % PERIOD * (step + 1) + step) % 11;
}

static void put(void *array, int64_t position, Kind kind, int64_t value)
{
    if (kind == KIND_f32)
        ((float *)array)[position] = (float)value;
    else if (kind == KIND_f64)
        ((double *)array)[position] = (double)value;
    else if (kind == KIND_u64)
        ((int64_t *)array)[position] = value;
    else
        ((Triple *)array)[position] = (Triple){(uint64_t)value, 0, 0};
}

static Side fill_side(void *array, Kind kind, int64_t lines, bool along_depth)
{
    Side side = {.lines = lines,
                 .line_stride = along_depth ? DEPTH : 1,
                 .depth_stride = along_depth ? 1 : lines};
    for (int64_t line = 0; line < lines; line++)
        for (int64_t step = 0; step < DEPTH; step++)
            put(array, line * side.line_stride + step * side.depth_stride, kind,
                factor(line, step));
    return side;
}

static bool is_right(const char *sums, Kind kind, const Task *task)
{
    Triple wanted[PERIOD][PERIOD];
    for (int row = 0; row < PERIOD; row++) {
        for (int column = 0; column < PERIOD; column++) {
            int64_t sum = 0;
            for (int step = 0; step < DEPTH; step++)
                sum += factor(row, step) * factor(column, step);
            put(&wanted[row][column], 0, kind, sum);
        }
    }
    size_t size = (size_t)kind_size(kind);
    for (int64_t row = 0; row < task->left.lines; row++)
        for (int64_t column = 0; column < task->right.lines; column++, sums += size)
            if (memcmp(sums, &wanted[row % PERIOD][column % PERIOD], size) != 0)
                return false;
    return true;
}

static bool multiply(const PortableKernel *kernel, const Runtime *runtime, Task task,
                     char *const *array, const int64_t *bytes, Error *error)
{
    cl_mem buffer[ARRAYS] = {0};
    Chain chain = {.queue = runtime_queue(runtime, error)};
    bool done = chain.queue != NULL;
    for (int i = 0; done && i < ARRAYS; i++)
        done = (buffer[i] = runtime_buffer(runtime, 0, bytes[i], error)) &&
               cl_check(clEnqueueWriteBuffer(chain.queue, buffer[i], CL_TRUE, 0, (size_t)bytes[i],
                                             array[i], 0, NULL, NULL),
                        "upload", error);
    DeviceProduct product = {task, buffer[LEFT], buffer[RIGHT], buffer[SUMS]};
    done = done && portable_multiply(kernel, &product, NULL, &chain, error) &&
           cl_check(clEnqueueReadBuffer(chain.queue, buffer[SUMS], CL_TRUE, 0, (size_t)bytes[SUMS],
                                        array[SUMS], 0, NULL, NULL),
                    "download", error);
    if (chain.queue) {
        clFinish(chain.queue);
        clReleaseCommandQueue(chain.queue);
    }
    chain_release(&chain);
    for (int i = 0; i < ARRAYS; i++)
        release_buffer(buffer[i]);
    return done;
}

bool portable_try(const PortableKernel *kernel, const Runtime *runtime, const ProductWork *work,
                  Error *error)
{
    Kind sum = product_sum_kind(work->element);
    int64_t rows = kernel->tiling.tile_rows + SPARE_LINES;
    int64_t columns = kernel->tiling.tile_columns + SPARE_LINES;
    const int64_t bytes[ARRAYS] = {rows * DEPTH * kind_size(work->element),
                                   columns * DEPTH * kind_size(work->element),
                                   rows * columns * kind_size(sum)};
    char *memory = allocate((size_t)(bytes[LEFT] + bytes[RIGHT] + bytes[SUMS]), error);
    if (!memory)
        return false;
    char *const array[ARRAYS] = {memory, memory + bytes[LEFT], memory + bytes[LEFT] + bytes[RIGHT]};
    Task task = {fill_side(array[LEFT], work->element, rows, work->largest.left.along_depth),
                 fill_side(array[RIGHT], work->element, columns, work->largest.right.along_depth),
                 DEPTH, 1, .out_pitch = columns};
    bool done = multiply(kernel, runtime, task, array, bytes, error) &&
                (is_right(array[SUMS], sum, &task) ||
                 fail(error, ERROR_UNAVAILABLE,
                      "%s builds a matrix kernel that gives wrong answers; use --device host, or "
                      "another version of its driver",
                      runtime->device.name));
    free(memory);
    return done;
}
