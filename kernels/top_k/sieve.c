#include "kernels/top_k/sieve.h"

#include "core/sizes.h"
#include "kernels/opencl/routine.h"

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
    Grid grid = {{given[SEGMENTS], 1}, call->device->group_items, .is_followed = true};
    return chain_launch(call->chain, call->device->kernel[0], grid, arguments, error) &&
           chain_copy(call->chain, call->buffer[PIECE], call->offset[PIECE],
                      call->buffer[SURVIVORS], call->offset[SURVIVORS], given[SURVIVOR_BYTES],
                      error);
}

Sieve sieve_of(Ranking ranking, int axis, int64_t k)
{
    static const RoutineOps OPS = {.build = build, .queue = queue};
    return (Sieve){{.ops = &OPS}, ranking, axis, k};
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
