#include "kernels/top_k/sieve.h"

#include "core/sizes.h"
#include "kernels/opencl/routine_trial.h"

#include <stdlib.h>

extern const char cl_top_k_ranking[], cl_top_k_sieve[];

/* Long segments pay for their first sort, and short ones give a device many work-groups. */
enum { SHORTEST_SEGMENT = 16384, SEGMENT_OVER_K = 64 };
enum { GPU_ITEMS = 256, CPU_ITEMS = 16 };

/* The launch's arrays, which are in one buffer, and its arguments. */
enum { PIECE, SURVIVORS, ARRAYS };
enum { LENGTH, INNER, SEGMENTS, SURVIVOR_BYTES };

static int64_t segment_length(const Sieve *sieve)
{
    return max64(SHORTEST_SEGMENT, SEGMENT_OVER_K * sieve->k);
}

static bool build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    (void)routine;
    Text source = {0};
    text_printf(&source, "%s%s%s", cl_order_keys, cl_top_k_ranking, cl_top_k_sieve);
    return device_routine_build(device, &source, (const char *[]){"top_k_sieve", NULL},
                                device->runtime->device.is_cpu ? CPU_ITEMS : GPU_ITEMS, error);
}

static bool queue(const Routine *routine, const DeviceCall *call, Error *error)
{
    const Sieve *self = (const Sieve *)routine;
    const int64_t *given = call->launch->argument;
    int64_t segment = segment_length(self);
    cl_int k = (cl_int)self->k;
    const Argument arguments[] = {ARRAY_ARGUMENTS(call, PIECE),
                                  ARGUMENT(call->offset[SURVIVORS]),
                                  ARGUMENT(given[LENGTH]),
                                  ARGUMENT(given[INNER]),
                                  ARGUMENT(segment),
                                  ARGUMENT(k),
                                  ARGUMENT(self->ranking),
                                  {0}};
    int64_t items = given[SEGMENTS] * call->device->group_items;
    return device_call_queue(call, 0, items, true, arguments, error) &&
           chain_copy(call->chain, call->buffer[PIECE], call->offset[PIECE],
                      call->buffer[SURVIVORS], call->offset[SURVIVORS], given[SURVIVOR_BYTES],
                      error);
}

static void run(const Routine *routine, const RoutineLaunch *launch, void *const *data)
{
    const Sieve *self = (const Sieve *)routine;
    const int64_t *given = launch->argument;
    int64_t size = (int64_t)self->ranking.rule.bytes;
    int64_t segment = segment_length(self);
    int64_t segments = divide_up(given[LENGTH], segment);
    Candidate *best = memset(data[SURVIVORS], 0, (size_t)given[SURVIVOR_BYTES]);
    for (int64_t i = 0; i < given[SEGMENTS]; i++, best += self->k) {
        int64_t line = i / segments;
        int64_t first = i % segments * segment;
        int64_t origin = line / given[INNER] * given[LENGTH] * given[INNER] + line % given[INNER];
        for (int64_t at = first; at < min64(first + segment, given[LENGTH]); at++) {
            u64 bits = 0;
            memcpy(&bits, (char *)data[PIECE] + (origin + at * given[INNER]) * size, (size_t)size);
            candidates_insert(best, self->k, candidate_of(bits, at, self->ranking));
        }
    }
    memcpy(data[PIECE], data[SURVIVORS], (size_t)given[SURVIVOR_BYTES]);
}

static int compare_candidates(const void *a, const void *b)
{
    return candidate_beats(*(const Candidate *)b, *(const Candidate *)a) -
           candidate_beats(*(const Candidate *)a, *(const Candidate *)b);
}

static bool try_out(const Routine *routine, RoutineTrial *trial)
{
    /* More than a round of the largest work-group, so that a threshold comes into use. */
    enum { TRIED_LENGTH = 1100, LINES = 2, K = 5 };
    enum {
        PIECE_BYTES = TRIED_LENGTH * LINES * sizeof(u64),
        BYTES = LINES * K * sizeof(Candidate)
    };
    Sieve twin = *(const Sieve *)routine;
    twin.k = K;
    KeyRule rule = twin.ranking.rule;
    char *piece = routine_trial_array(trial, PIECE, (Shape){0}, PIECE_BYTES + BYTES);
    if (!piece)
        return false;
    trial_fill(trial->trial, piece, TRIED_LENGTH * LINES,
               dtype_from_kind(rule.negative ? 'f' : 'u', (int)rule.bytes), VALUES_ANY);
    trial->launch = (RoutineLaunch){0, ARRAYS, .argument = {TRIED_LENGTH, LINES, LINES, BYTES}};
    trial->launch.array[SURVIVORS].place.offset = PIECE_BYTES;
    if (!routine_trial_launch(trial, &twin.base))
        return false;
    Candidate got[LINES][K];
    memcpy(got, trial->got, sizeof got);
    for (int line = 0; line < LINES; line++)
        qsort(got[line], K, sizeof(Candidate), compare_candidates);
    trial_expect_same(trial->trial, got, trial->wanted, sizeof got);
    return true;
}

Sieve sieve_of(Ranking ranking, int axis, int64_t k)
{
    static const RoutineOps OPS = {run, build, queue, .trial = try_out};
    uint64_t variant = ranking.rule.bytes << 1 | (ranking.rule.negative != 0);
    return (Sieve){
        {&OPS, .variant = variant, .notes = "the search for the best"}, ranking, axis, k};
}

int64_t sieve_survivors(const Sieve *sieve, const Shape *piece)
{
    int64_t length = piece->dim[sieve->axis];
    int64_t survivors = divide_up(length, segment_length(sieve)) * sieve->k;
    int64_t most = length * (int64_t)sieve->ranking.rule.bytes / SIEVE_GAIN;
    return survivors * (int64_t)sizeof(Candidate) <= most ? survivors : 0;
}

int64_t sieve_output_bytes(int64_t piece_bytes)
{
    return round_up(piece_bytes, READ_ALIGNMENT) + piece_bytes / SIEVE_GAIN;
}

void sieve_step(const Sieve *sieve, int routine, const Shape *piece, Step *step)
{
    int64_t length = piece->dim[sieve->axis];
    int64_t survivors = sieve_survivors(sieve, piece) * (shape_elements(piece) / length);
    if (survivors == 0)
        return;
    /* The product for a later block stays last, so that the download need not wait for it. */
    Launch *launch = step_add(step, LAUNCH_ROUTINE);
    for (; launch > step->launch && launch[-1].kind == LAUNCH_PRODUCT; launch--)
        *launch = launch[-1];
    int64_t stride[MAX_RANK];
    shape_strides(piece, stride);
    int64_t bytes = survivors * (int64_t)sizeof(Candidate);
    launch->kind = LAUNCH_ROUTINE;
    launch->routine = (RoutineLaunch){
        routine, ARRAYS, .argument = {length, stride[sieve->axis], survivors / sieve->k, bytes}};
    launch->routine.array[PIECE].place = (BufferPlace){BUFFER_OUTPUT, 0};
    launch->routine.array[SURVIVORS].place =
        (BufferPlace){BUFFER_OUTPUT, round_up(step->output_bytes, READ_ALIGNMENT)};
    step->output_bytes = bytes;
}
