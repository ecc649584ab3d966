/* Every kind is a complex transform of whole lines, which are widened into a working buffer a batch
 * at a time, and narrowed out of it. VkFFT's real transforms are not used: they pair lines up, so
 * that a NaN or a far larger value in one spoils the other. */
#include "kernels/opencl/transform.h"

#include "core/sizes.h"
#include "kernels/opencl/launch.h"
#include "kernels/opencl/transform_trial.h"

#include <stdlib.h>

/* Enough to fill a GPU. */
#define BATCH_BYTES (32 * MIB)
enum { LARGEST_FAST_FACTOR = 13, GROUP_ITEMS = 256 };
/* The kernels' kind for TRANSFORM_HALF_TO_REAL along a single axis. */
enum { HALF_LINE_TO_REAL = TRANSFORM_HALF_TO_REAL + 1 };

struct Transformer {
    Transform transform; /* `at_once` is the batch */
    cl_mem lines;
    cl_kernel widen, narrow;
    int64_t group_items;
    Vkfft *vkfft; /* NULL if a line is a single value */
};

/* VkFFT has a copy of each working line. A length with a larger prime factor than it has kernels
 * for takes Bluestein's way, through a power of two. It works its tables out on the host, and frees
 * that copy before the working lines are first touched. */
TransformCost device_transform_cost(const Transform *transform, int threads)
{
    (void)threads;
    int64_t points = transform_points(transform);
    int64_t copies = points;
    int64_t tables = 0;
    for (int axis = 0; axis < transform->rank; axis++) {
        int64_t length = transform->length[axis];
        bool is_fast = without_factors_up_to(length, LARGEST_FAST_FACTOR) == 1;
        int64_t padded = INT64_C(2) << (64 - __builtin_clzll((uint64_t)length));
        tables += is_fast ? 2 * length : 5 * padded;
        copies = is_fast ? copies : copies / length * 2 * padded;
    }
    int64_t line = transform_complex_bytes(transform, points);
    int64_t piece = transform_complex_bytes(transform, copies);
    tables = transform_complex_bytes(transform, tables);
    return (TransformCost){max64(tables - line, tables / 2), line + piece, piece, tables / 2,
                           clamp64(BATCH_BYTES / line, 1, transform->most_lines)};
}

static bool build_kernels(Transformer *self, const Runtime *runtime, Error *error)
{
    const char *real = self->transform.precision == DTYPE_FLOAT32 ? "float" : "double";
    Text source = {0};
    text_printf(&source,
                "typedef %s Real;\ntypedef %s2 Complex;\n"
                "enum { COMPLEX = %d, REAL_TO_HALF = %d, HALF_LINE_TO_REAL = %d };\n%s",
                real, real, TRANSFORM_COMPLEX, TRANSFORM_REAL_TO_HALF, HALF_LINE_TO_REAL,
                cl_transform_lines);
    const KernelSlot slots[] = {{"widen", &self->widen}, {"narrow", &self->narrow}, {NULL, NULL}};
    if (!runtime_build(runtime, &source, NULL, slots, error))
        return false;
    self->group_items = kernels_fit_items(runtime, slots, GROUP_ITEMS);
    return true;
}

static bool prepare(Transformer *self, const Runtime *runtime, Verdict *verdict, Error *error)
{
    Transform *transform = &self->transform;
    /* VkFFT always transforms a whole batch, so the last one should be nearly full. */
    transform->at_once =
        divide_up(transform->most_lines, divide_up(transform->most_lines, transform->at_once));
    int64_t points = transform_points(transform);
    self->lines = runtime_buffer(
        runtime, 0, transform_complex_bytes(transform, transform->at_once * points), error);
    if (!self->lines || !build_kernels(self, runtime, error))
        return false;
    if (points == 1)
        return true;
    self->vkfft = vkfft_open(runtime, transform, self->lines, error);
    return self->vkfft && vkfft_try(self->vkfft, runtime, transform, self->lines, verdict, error);
}

Transformer *transformer_open(const Runtime *runtime, const Transform *transform, Verdict *verdict,
                              Error *error)
{
    Transformer *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->transform = *transform;
    if (prepare(self, runtime, verdict, error))
        return self;
    transformer_close(self);
    return NULL;
}

/* Runs `widen` or `narrow` between so many lines at `place` and the working buffer. */
static bool move_lines(const Transformer *self, cl_kernel kernel, BufferPlace place, int64_t lines,
                       const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error)
{
    const Transform *transform = &self->transform;
    cl_long offset = device_offset(place.buffer, place.offset) / dtype_size(transform->precision);
    cl_long count = lines * transform_points(transform);
    cl_long length = transform->length[transform->rank - 1];
    cl_uint kind = transform->kind;
    if (kind == TRANSFORM_HALF_TO_REAL && transform_points(transform) == length)
        kind = HALF_LINE_TO_REAL;
    const Argument arguments[] = {BUFFER_ARGUMENT(buffer[place.buffer]),
                                  ARGUMENT(offset),
                                  BUFFER_ARGUMENT(self->lines),
                                  ARGUMENT(count),
                                  ARGUMENT(length),
                                  ARGUMENT(kind),
                                  {0}};
    Grid grid = {{divide_up(count, self->group_items)},
                 self->group_items,
                 .is_followed = kernel == self->widen};
    return chain_launch(chain, kernel, grid, arguments, error);
}

bool transformer_launch(Transformer *transformer, const TransformLaunch *launch,
                        const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error)
{
    const Transform *transform = &transformer->transform;
    BufferPlace input = launch->input;
    BufferPlace output = launch->output;
    for (int64_t left = launch->lines; left > 0; left -= transform->at_once) {
        int64_t lines = min64(left, transform->at_once);
        if (!move_lines(transformer, transformer->widen, input, lines, buffer, chain, error) ||
            (transformer->vkfft && !vkfft_launch(transformer->vkfft, chain->queue, error)) ||
            !move_lines(transformer, transformer->narrow, output, lines, buffer, chain, error))
            return false;
        input.offset += lines * transform_input(transform).bytes;
        output.offset += lines * transform_output(transform).bytes;
    }
    return true;
}

void transformer_close(Transformer *transformer)
{
    if (!transformer)
        return;
    vkfft_close(transformer->vkfft);
    release_kernel(transformer->widen);
    release_kernel(transformer->narrow);
    release_buffer(transformer->lines);
    free(transformer);
}
