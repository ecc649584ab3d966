#include "kernels/opencl/product_trial.h"

#include "kernels/opencl/trial.h"

/* Enough for whole and ragged tiles, and for the sums to be flushed more than once. */
enum { SPARE_LINES = 4, DEPTH = 128 };

/* Lines repeat after so many, so that the host has few sums to work out. */
enum { PERIOD = 7 };

/* Never 0, for which a tensor kernel might leave the tile to the portable one. */
static int64_t factor(int64_t line, int64_t step)
{
    return 1 + (line % PERIOD * (step + 1) + step) % 11;
}

static void put(void *array, int64_t position, Kind kind, int64_t value)
{
    if (kind == KIND_f32)
        ((float *)array)[position] = (float)value;
    else if (kind == KIND_f64)
        ((double *)array)[position] = (double)value;
    else if (kind == KIND_u8)
        ((u8 *)array)[position] = (u8)value;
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

typedef struct {
    const PortableKernel *kernel;
    const ProductWork *work;
    const TensorKernel *tensor; /* in place of `kernel`, or NULL */
    Fallback *fallback;
} Subject;

static bool try_product(Trial *trial, const void *subject)
{
    const PortableKernel *kernel = ((const Subject *)subject)->kernel;
    const ProductWork *work = ((const Subject *)subject)->work;
    Kind kind = work->element;
    Kind sum = product_sum_kind(kind);
    /* The packed copies may have room for only one tile. */
    const TensorKernel *tensor = ((const Subject *)subject)->tensor;
    int64_t rows = tensor ? TILE : kernel->tiling.tile_rows + SPARE_LINES;
    int64_t columns = tensor ? TILE : kernel->tiling.tile_columns + SPARE_LINES;
    if (!trial_buffer(trial, BUFFER_LEFT, rows * DEPTH * kind_size(kind)) ||
        !trial_buffer(trial, BUFFER_RIGHT, columns * DEPTH * kind_size(kind)) ||
        !trial_buffer(trial, BUFFER_PRODUCT, rows * columns * kind_size(sum)))
        return false;
    Task task = {
        fill_side(trial->data[BUFFER_LEFT], kind, rows, work->largest.left.along_depth),
        fill_side(trial->data[BUFFER_RIGHT], kind, columns, work->largest.right.along_depth), DEPTH,
        1, .out_pitch = columns};
    if (!trial_upload(trial))
        return false;
    DeviceProduct product = {task, trial->buffer[BUFFER_LEFT], trial->buffer[BUFFER_RIGHT],
                             .out = trial->buffer[BUFFER_PRODUCT]};
    bool launched = tensor ? tensor_multiply(tensor, ((const Subject *)subject)->fallback, &product,
                                             &trial->chain, trial->error)
                           : portable_multiply(kernel, &product, NULL, &trial->chain, trial->error);
    const char *sums = launched ? trial_download(trial, BUFFER_PRODUCT) : NULL;
    trial->is_wrong = sums && !is_right(sums, sum, &task);
    return sums != NULL;
}

bool portable_try(const PortableKernel *kernel, const Runtime *runtime, const ProductWork *work,
                  Verdict *verdict, Error *error)
{
    return trial_run(runtime, kernel->fingerprint, try_product, &(Subject){kernel, .work = work},
                     verdict, error);
}

bool tensor_try(const TensorKernel *tensor, Fallback *fallback, const Runtime *runtime,
                const ProductWork *work, Verdict *verdict, Error *error)
{
    return trial_run(runtime, tensor->fingerprint, try_product,
                     &(Subject){NULL, work, tensor, fallback}, verdict, error);
}
