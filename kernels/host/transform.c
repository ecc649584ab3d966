/* Every line goes through one plan, out of place, so that its bits do not depend on where it lies
 * or on what shares its launch. A line that does not suit the plan is copied through a workspace.
 */
#include "kernels/host/transform.h"

#include "core/sizes.h"
#include "core/thread.h"
#include "kernels/host/fftw.h"
#include "kernels/host/scratch.h"

#include <stdlib.h>
#include <sys/mman.h>

/* FFTW has code for factors up to the first, and needs tables of their own beyond the second. */
enum { LARGEST_FAST_FACTOR = 13, LARGEST_PLAIN_FACTOR = 172 };
enum { MOST_SHARES = 64, CACHE_LINE = 64 };
#define SMALLEST_SHARE_BYTES (256 * KIB)
/* For the planner's own records and a plan's small buffers. */
#define SLACK_BYTES (4 * MIB)

/* Measured for complex64 with AVX, for each point and doubling of the length. */
#define POINT_SECONDS 0.17e-9
#define UNCACHED_BYTES (2 * MIB)
#define UNCACHED_COST 4.0
#define AWKWARD_COST 6.0

struct HostTransformer {
    Transform transform;
    LineLayout input, output;
    FftwPlan plan;
    Scratch *workspaces;
};

/* The room in a workspace for a copy of an input line, and after that for an output line. */
static int64_t input_room(const Transform *transform)
{
    int64_t bytes = transform_input(transform).bytes;
    bool is_never_copied =
        transform->kind == TRANSFORM_REAL_TO_HALF && bytes % TRANSFORM_ALIGNMENT == 0;
    return is_never_copied ? CACHE_LINE : round_up(bytes, CACHE_LINE);
}

static int64_t workspace_bytes(const Transform *transform)
{
    int64_t bytes = transform_output(transform).bytes;
    return input_room(transform) +
           (bytes % TRANSFORM_ALIGNMENT == 0 ? CACHE_LINE : round_up(bytes, CACHE_LINE));
}

/* Bounds on what FFTW 3.3.10 allocates. A large prime factor takes Bluestein's or Rader's way. */
TransformCost host_transform_cost(const Transform *transform, int threads)
{
    int64_t tables = 0;
    int64_t running = transform->kind == TRANSFORM_COMPLEX ? 0 : transform_points(transform) / 2;
    for (int axis = 0; axis < transform->rank; axis++) {
        int64_t length = transform->length[axis];
        int64_t awkward = without_factors_up_to(length, LARGEST_PLAIN_FACTOR);
        tables += length + length / 8 + awkward * 9 / 2;
        running += awkward * 5 / 2;
    }
    int64_t line = workspace_bytes(transform) + transform_complex_bytes(transform, running);
    return (TransformCost){transform_complex_bytes(transform, tables), line, .piece = line,
                           .useful_at_once = threads};
}

double host_seconds_per_line(const Transform *transform)
{
    double doublings = 1;
    for (int axis = 0; axis < transform->rank; axis++) {
        int64_t length = transform->length[axis];
        bool is_fast = without_factors_up_to(length, LARGEST_FAST_FACTOR) == 1;
        doublings += log2((double)length) * (is_fast ? 1 : AWKWARD_COST);
    }
    int64_t bytes = transform_input(transform).bytes;
    return POINT_SECONDS * doublings * (double)bytes / dtype_size(DTYPE_COMPLEX64) *
           (bytes > UNCACHED_BYTES ? UNCACHED_COST : 1);
}

static bool has_room_for_fftw(const Transform *transform)
{
    TransformCost cost = host_transform_cost(transform, 1);
    size_t bytes = (size_t)(SLACK_BYTES + cost.tables +
                            transform->at_once * (cost.line - workspace_bytes(transform)));
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, bytes) == 0;
}

static bool make_plan(HostTransformer *self, Error *error)
{
    const Transform *transform = &self->transform;
    if (!fftw_load())
        return fail(error, ERROR_UNAVAILABLE, "FFTW is missing; install " FFTW_PACKAGES);
    if (!(self->workspaces = scratch_open(transform->at_once, workspace_bytes(transform), error)))
        return false;
    if (!has_room_for_fftw(transform))
        return fail_no_memory(error);
    char *workspace = scratch_borrow(self->workspaces);
    bool planned =
        fftw_plan_line(transform, &self->plan, workspace, workspace + input_room(transform), error);
    scratch_return(self->workspaces, workspace);
    return planned;
}

HostTransformer *host_transformer_open(const Transform *transform, Error *error)
{
    HostTransformer *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->transform = *transform;
    self->input = transform_input(transform);
    self->output = transform_output(transform);
    if (make_plan(self, error))
        return self;
    host_transformer_close(self);
    return NULL;
}

static void conjugate(const LineLayout *layout, char *line)
{
    int size = dtype_size(layout->dtype);
    /* The host is little-endian, so a value ends with the sign of its imaginary part. */
    for (int64_t at = size - 1; at < layout->bytes; at += size)
        ((uint8_t *)line)[at] ^= 0x80;
}

static bool is_aligned(const char *line)
{
    return (uintptr_t)line % TRANSFORM_ALIGNMENT == 0;
}

/* `copy` and `result` are the parts of a workspace. */
static void transform_line(const HostTransformer *self, char *input, char *output, char *copy,
                           char *result)
{
    const Transform *transform = &self->transform;
    bool to_real = transform->kind == TRANSFORM_HALF_TO_REAL;
    if (to_real || input == output || !is_aligned(input))
        input = memcpy(copy, input, (size_t)self->input.bytes);
    if (to_real && !transform->inverse)
        conjugate(&self->input, input);
    fftw_run_line(transform, &self->plan, input, is_aligned(output) ? output : result);
    if (!is_aligned(output))
        memcpy(output, result, (size_t)self->output.bytes);
    if (transform->kind == TRANSFORM_REAL_TO_HALF && transform->inverse)
        conjugate(&self->output, output);
}

/* One thread's lines. */
typedef struct {
    HostTransformer *transformer;
    char *input, *output;
    int64_t lines;
    pthread_t thread;
    bool has_thread;
} Share;

static void *run_share(void *argument)
{
    const Share *share = argument;
    HostTransformer *self = share->transformer;
    char *workspace = scratch_borrow(self->workspaces);
    char *result = workspace + input_room(&self->transform);
    for (int64_t line = 0; line < share->lines; line++)
        transform_line(self, share->input + line * self->input.bytes,
                       share->output + line * self->output.bytes, workspace, result);
    scratch_return(self->workspaces, workspace);
    return NULL;
}

void host_transform(HostTransformer *transformer, const TransformLaunch *launch,
                    char *const buffer[BUFFER_COUNT], int threads)
{
    int64_t lines = launch->lines;
    int64_t most = min64(min64(threads, MOST_SHARES), min64(lines, transformer->transform.at_once));
    int64_t count = clamp64(lines * transformer->input.bytes / SMALLEST_SHARE_BYTES, 1, most);
    Share shares[MOST_SHARES];
    for (int64_t i = count - 1; i >= 0; i--) {
        int64_t first = lines * i / count;
        Share *share = &shares[i];
        *share = (Share){transformer,
                         buffer[launch->input.buffer] + launch->input.offset +
                             first * transformer->input.bytes,
                         buffer[launch->output.buffer] + launch->output.offset +
                             first * transformer->output.bytes,
                         .lines = lines * (i + 1) / count - first};
        share->has_thread = i > 0 && thread_start(&share->thread, run_share, share);
        if (!share->has_thread)
            run_share(share);
    }
    for (int64_t i = 1; i < count; i++)
        if (shares[i].has_thread)
            pthread_join(shares[i].thread, NULL);
}

void host_transformer_close(HostTransformer *transformer)
{
    if (!transformer)
        return;
    fftw_release(&transformer->transform, &transformer->plan);
    scratch_close(transformer->workspaces);
    free(transformer);
}
