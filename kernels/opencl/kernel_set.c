#include "kernels/opencl/kernel_set.h"

#include "core/future.h"
#include "kernels/opencl/cache.h"
#include "kernels/opencl/launch.h"
#include "kernels/opencl/product.h"
#include "kernels/opencl/routine_trial.h"
#include "kernels/opencl/stand_in.h"
#include "kernels/opencl/transform.h"

#include <stdio.h>
#include <stdlib.h>

/* With more, Mesa leaves the loops over a program's views rolled, and llvmpipe crashes on them. */
enum { MOST_UNROLLED_INPUTS = 30 };

/* The build and trial of one kernel, which belongs to it, with its verdict, until it is done. */
typedef struct {
    KernelSet *set;
    int number; /* among the Work's of its kind */
    /* For a program that only copies. A launch that moves one run of bytes needs no kernel, so it
     * is built by the first that does. */
    bool is_deferred;
    Future future;
} Opening;

struct KernelSet {
    const Runtime *runtime;
    const Work *work;
    cl_command_queue queue;
    int threads;
    Engine *engine;

    ProgramKernel program[MAX_LAUNCHES];
    DeviceRoutine routine[MAX_ROUTINES];
    Multiplier *multiplier;
    Transformer *transformer[MAX_TRANSFORMS];
    StandIn stand_in;

    Future settling;              /* waits for all the openings, and then opens the stand-in */
    _Atomic Verdict late_verdict; /* the worst of the deferred programs' */
    Opening *first[LAUNCH_KINDS];
    int openings;
    Opening opening[];
};

static bool offers(const KernelSet *set, Features needs, Verdict *verdict)
{
    *verdict =
        features_lacking(set->runtime->device.features, needs) ? VERDICT_LACKING : VERDICT_RIGHT;
    return *verdict == VERDICT_RIGHT;
}

static bool build_program(const Opening *opening, Verdict *verdict, Error *error)
{
    KernelSet *set = opening->set;
    const Program *program = &set->work->program[opening->number];
    ProgramKernel *kernel = &set->program[opening->number];
    Features needs = {0};
    program_add_needs(program, &needs);
    if (set->runtime->device.has_short_loops && program->inputs > MOST_UNROLLED_INPUTS) {
        *verdict = VERDICT_LACKING;
        return true;
    }
    return !offers(set, needs, verdict) ||
           (program_kernel_build(kernel, set->runtime, program, set->work->rank, error) &&
            trial_run(set->runtime, kernel->fingerprint, program_trial, kernel, verdict, error));
}

static bool open_program(void *argument, Error *error)
{
    const Opening *opening = argument;
    return build_program(opening, &opening->set->stand_in.program[opening->number], error);
}

static bool open_deferred_program(void *argument, Error *error)
{
    const Opening *opening = argument;
    KernelSet *set = opening->set;
    Verdict verdict = VERDICT_RIGHT;
    if (!build_program(opening, &verdict, error))
        return false;
    if (verdict == VERDICT_RIGHT)
        return true;
    set->late_verdict = verdict_worse(set->late_verdict, verdict);
    return future_wait(&set->settling, error) &&
           stand_in_add_program(&set->stand_in, opening->number, verdict, error);
}

static bool open_routine(void *argument, Error *error)
{
    const Opening *opening = argument;
    KernelSet *set = opening->set;
    const Routine *routine = set->work->routine[opening->number];
    DeviceRoutine *built = &set->routine[opening->number];
    Verdict *verdict = &set->stand_in.routine[opening->number];
    if (set->runtime->device.has_short_loops) {
        *verdict = VERDICT_LACKING;
        return true;
    }
    return !offers(set, routine->needs, verdict) ||
           (device_routine_open(built, routine, set->runtime, set->queue, error) &&
            device_routine_try(built, routine, verdict, error));
}

static bool open_products(void *argument, Error *error)
{
    KernelSet *set = ((const Opening *)argument)->set;
    const ProductWork *products = &set->work->products;
    if (!offers(set, (Features){.float64 = product_sum_kind(products->element) == KIND_f64},
                &set->stand_in.products))
        return true;
    if (!(set->multiplier = multiplier_open(set->runtime, products, error)))
        return false;
    set->stand_in.products = multiplier_verdict(set->multiplier);
    return true;
}

/* One after another, since VkFFT works out large tables on the host. */
static bool open_transforms(void *argument, Error *error)
{
    KernelSet *set = ((const Opening *)argument)->set;
    for (int i = 0; i < set->work->transforms; i++) {
        const Transform *transform = &set->work->transform[i];
        Verdict *verdict = &set->stand_in.transform[i];
        if (offers(set, (Features){.float64 = transform->precision == DTYPE_FLOAT64}, verdict) &&
            !(set->transformer[i] = transformer_open(set->runtime, transform, verdict, error)))
            return false;
    }
    return true;
}

static bool settle(void *argument, Error *error)
{
    KernelSet *set = argument;
    bool opened = true;
    for (int i = set->openings - 1; i >= 0; i--)
        opened &= set->opening[i].is_deferred || future_wait(&set->opening[i].future, error);
    if (!opened)
        return false;
    for (int kind = 0; kind < LAUNCH_KINDS && set->runtime->device.is_gpu; kind++)
        if (set->first[kind])
            cache_note_built((LaunchKind)kind);
    if (set->multiplier)
        snprintf(set->engine->notes, sizeof set->engine->notes, "%s",
                 multiplier_description(set->multiplier));
    for (int i = 0; i < set->work->routines; i++)
        if (set->routine[i].notes[0])
            snprintf(set->engine->notes, sizeof set->engine->notes, "%s", set->routine[i].notes);
    return stand_in_open(&set->stand_in, set->work, set->threads, set->engine, error);
}

static void start_openings(KernelSet *set, LaunchKind kind, int count, FutureFunction *open)
{
    set->first[kind] = count > 0 ? set->opening + set->openings : NULL;
    for (int i = 0; i < count; i++) {
        Opening *opening = &set->opening[set->openings++];
        opening->set = set;
        opening->number = i;
        opening->is_deferred =
            kind == LAUNCH_PROGRAM && program_only_copies(&set->work->program[i]);
        if (!opening->is_deferred)
            future_start(&opening->future, open, opening,
                         set->runtime->device.builds_in_background);
    }
}

KernelSet *kernel_set_open(const Runtime *runtime, const Work *work, cl_command_queue queue,
                           int threads, Engine *engine, Error *error)
{
    int openings = work->programs + work->routines + work->has_products + (work->transforms > 0);
    KernelSet *set = allocate(sizeof *set + (size_t)openings * sizeof(Opening), error);
    if (!set)
        return NULL;
    set->runtime = runtime;
    set->work = work;
    set->queue = queue;
    set->threads = threads;
    set->engine = engine;
    set->stand_in.takes_deep = runtime->device.has_short_loops;
    /* Programs go first, since they load what the others work on. */
    start_openings(set, LAUNCH_PROGRAM, work->programs, open_program);
    start_openings(set, LAUNCH_PRODUCT, work->has_products, open_products);
    start_openings(set, LAUNCH_ROUTINE, work->routines, open_routine);
    start_openings(set, LAUNCH_TRANSFORM, work->transforms > 0, open_transforms);
    future_start(&set->settling, settle, set, runtime->device.builds_in_background);
    return set;
}

bool kernel_set_await(KernelSet *set, Error *error)
{
    bool settled = future_wait(&set->settling, error);
    set->engine->verdict = verdict_worse(set->engine->verdict, set->late_verdict);
    return settled;
}

/* 0 unless the launch only moves one run from one buffer to another. */
static int64_t moved_bytes(const KernelSet *set, const Launch *any)
{
    if (any->kind != LAUNCH_PROGRAM)
        return 0;
    const ProgramLaunch *launch = &any->program;
    const Program *program = &set->work->program[launch->program];
    return launch_only_moves(launch, program) && launch->input->buffer != launch->output.buffer
               ? shape_elements(&launch->size) * program_output_bytes(program)
               : 0;
}

static bool await_kernel(const KernelSet *set, const Launch *launch, Error *error)
{
    int number = launch->kind == LAUNCH_PROGRAM   ? launch->program.program
                 : launch->kind == LAUNCH_ROUTINE ? launch->routine.routine
                                                  : 0;
    if (launch->kind == LAUNCH_CLEAR || moved_bytes(set, launch) > 0)
        return true;
    Opening *opening = &set->first[launch->kind][number];
    if (!opening->future.function)
        future_start(&opening->future, open_deferred_program, opening, false);
    return future_wait(&opening->future, error);
}

bool kernel_set_await_step(KernelSet *set, const Step *step, Error *error)
{
    for (int i = 0; i < step->launches; i++)
        if (!await_kernel(set, &step->launch[i], error))
            return false;
    return true;
}

bool kernel_set_launch(KernelSet *set, const Launch *launch, int number,
                       const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error)
{
    int64_t moved = moved_bytes(set, launch);
    if (moved > 0) {
        const View *to = &launch->program.output;
        const View *from = launch->program.input;
        return chain_copy(chain, buffer[to->buffer], device_offset(to->buffer, to->offset),
                          buffer[from->buffer], from->offset, moved, error);
    }
    if (stand_in_takes(&set->stand_in, launch))
        return future_wait(&set->settling, error) &&
               stand_in_launch(&set->stand_in, launch, number, buffer, chain, error);
    switch (launch->kind) {
    case LAUNCH_PROGRAM:
        return program_kernel_launch(&set->program[launch->program.program], &launch->program,
                                     number, buffer, chain, error);
    case LAUNCH_CLEAR:
        return chain_clear(chain, buffer[launch->clear.place.buffer],
                           device_offset(launch->clear.place.buffer, launch->clear.place.offset),
                           launch->clear.bytes, error);
    case LAUNCH_TRANSFORM:
        return transformer_launch(set->transformer[launch->transform.transform], &launch->transform,
                                  buffer, chain, error);
    case LAUNCH_ROUTINE:
        return device_routine_launch(&set->routine[launch->routine.routine],
                                     set->work->routine[launch->routine.routine], &launch->routine,
                                     buffer, chain, error);
    case LAUNCH_PRODUCT:
        return multiplier_launch(set->multiplier, &launch->product, buffer, chain, error);
    }
    return false;
}

void kernel_set_close(KernelSet *set)
{
    if (!set)
        return;
    future_close(&set->settling);
    for (int i = 0; i < set->openings; i++)
        future_close(&set->opening[i].future);
    for (int i = 0; i < MAX_TRANSFORMS; i++)
        transformer_close(set->transformer[i]);
    for (int i = 0; i < MAX_LAUNCHES; i++)
        release_kernel(set->program[i].kernel);
    for (int i = 0; i < MAX_ROUTINES; i++)
        device_routine_close(&set->routine[i]);
    stand_in_close(&set->stand_in);
    multiplier_close(set->multiplier);
    free(set);
}
