#include "kernels/host/engine.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "kernels/host/fftw.h"
#include "kernels/host/launch.h"
#include "kernels/host/product.h"
#include "kernels/host/scratch.h"
#include "kernels/host/transform.h"
#include "kernels/search/filters.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

typedef struct {
    char *buffer[BUFFER_COUNT]; /* the resident ones are shared */
    void *registers;
    char *output; /* of the step: in its own buffer, or still in the input */
    Outcome outcome;
    Product product; /* the step's last */
} HostSlot;

typedef struct {
    Engine base;
    int threads;
    const Work *work;
    HostProgram *programs;
    HostMultiplier multiplier;
    HostTransformer *transformer[MAX_TRANSFORMS];
    char *resident[RESIDENT_BUFFERS];
    Scratch *scratch; /* in place of that resident buffer; or NULL */
    HostSlot *slots;
    char *slot_buffers;
} HostEngine;

static void release_work(HostEngine *host)
{
    free(host->slot_buffers);
    for (int i = 0; i < RESIDENT_BUFFERS; i++)
        free(host->resident[i]);
    for (int i = 0; i < MAX_TRANSFORMS; i++)
        host_transformer_close(host->transformer[i]);
    host_multiplier_close(&host->multiplier);
    scratch_close(host->scratch);
    free(host->slots);
    free(host->programs);
    *host = (HostEngine){.base = host->base, .threads = host->threads};
}

/* Returns the bytes of registers that any of the programs needs. */
static int64_t compile_programs(HostEngine *host)
{
    int64_t bytes = 0;
    const char *library = "";
    for (int i = 0; i < host->work->programs; i++) {
        HostProgram *compiled = &host->programs[i];
        host_compile(compiled, &host->work->program[i]);
        bytes = max64(bytes, compiled->register_bytes);
        if (compiled->calls_library)
            library = compiled->uses_sleef ? ", functions from SLEEF"
                                           : ", scalar functions (libsleef3 has faster ones)";
    }
    snprintf(host->base.notes, sizeof host->base.notes, "%s loops%s%s",
             loops_for_this_machine()->name, library,
             host->work->transforms ? ", transforms from FFTW" : "");
    return bytes;
}

/* A gap follows each buffer, in which a sanitizer catches strays. */
static int64_t with_gap(int64_t bytes)
{
    return round_up(bytes, READ_ALIGNMENT) + READ_ALIGNMENT;
}

static char *take_buffer(char **next, int64_t bytes)
{
    char *buffer = *next;
    *next += with_gap(bytes);
    ASAN_POISON_MEMORY_REGION(buffer + round_up(bytes, 64), (size_t)READ_ALIGNMENT);
    return buffer;
}

/* Only together are the slots' buffers large enough for huge pages. */
static bool open_slots(HostEngine *host, RingSize ring, int64_t register_bytes, Error *error)
{
    host->slots = allocate((size_t)ring.slots * sizeof *host->slots, error);
    if (!host->slots)
        return false;
    int64_t each =
        with_gap(ring.input_bytes) + with_gap(ring.output_bytes) + with_gap(register_bytes);
    char *next = host->slot_buffers = machine_buffer(ring.slots * each);
    for (HostSlot *slot = host->slots; next && slot < host->slots + ring.slots; slot++) {
        memcpy(slot->buffer, host->resident, sizeof host->resident);
        slot->buffer[BUFFER_INPUT] = take_buffer(&next, ring.input_bytes);
        slot->buffer[BUFFER_OUTPUT] = take_buffer(&next, ring.output_bytes);
        slot->registers = take_buffer(&next, register_bytes);
    }
    return next || fail_no_memory(error);
}

static bool host_prepare(Engine *engine, const Work *work, RingSize ring, Error *error)
{
    HostEngine *host = (HostEngine *)engine;
    release_work(host);
    host->work = work;
    host->programs = allocate((size_t)max64(work->programs, 1) * sizeof *host->programs, error);
    if (!host->programs)
        return false;
    int64_t register_bytes = compile_programs(host);
    /* Steps build on what earlier ones left in these buffers. */
    bool keeps_sums = work->has_products || work->resident_bytes[BUFFER_PRODUCT] > 0;
    engine->concurrent =
        (!keeps_sums || work->products.side_by_side) && work->resident_bytes[BUFFER_LINES] == 0;
    /* No more steps run at once than have a scratch buffer. */
    int64_t scratch_copies = work->scratch_copies;
    if (work->has_products) {
        if (!host_multiplier_open(&host->multiplier, &work->products, host->threads, error))
            return false;
        scratch_copies = min64(scratch_copies, host->multiplier.callers);
        snprintf(engine->notes, sizeof engine->notes, "%s", host->multiplier.description);
    }
    for (int i = 0; i < RESIDENT_BUFFERS; i++) {
        host->resident[i] = machine_buffer(i == BUFFER_SCRATCH ? 0 : work->resident_bytes[i]);
        if (!host->resident[i])
            return fail_no_memory(error);
    }
    if (scratch_copies > 0 && !(host->scratch = scratch_open(
                                    scratch_copies, work->resident_bytes[BUFFER_SCRATCH], error)))
        return false;
    if (!open_slots(host, ring, register_bytes, error))
        return false;
    for (int i = 0; i < work->transforms; i++)
        if (!(host->transformer[i] = host_transformer_open(&work->transform[i], error)))
            return false;
    return true;
}

static void *host_slot_memory(Engine *engine, int slot, BufferId buffer)
{
    const HostSlot *own = &((HostEngine *)engine)->slots[slot];
    return buffer == BUFFER_OUTPUT ? own->output : own->buffer[buffer];
}

static bool only_moves_input_to_output(const HostEngine *host, const Step *step)
{
    if (step->launches != 1 || step->launch->kind != LAUNCH_PROGRAM)
        return false;
    const ProgramLaunch *launch = &step->launch->program;
    return launch_only_moves(launch, &host->work->program[launch->program]) &&
           launch->input[0].buffer == BUFFER_INPUT && launch->output.buffer == BUFFER_OUTPUT &&
           launch->output.offset == 0;
}

static void run_launch(const HostEngine *host, HostSlot *slot, const Launch *launch)
{
    switch (launch->kind) {
    case LAUNCH_PROGRAM:
        slot->outcome = host_launch(&host->programs[launch->program.program], &launch->program,
                                    slot->buffer, slot->registers);
        break;
    case LAUNCH_CLEAR:
        memset(slot->buffer[launch->clear.place.buffer] + launch->clear.place.offset, 0,
               (size_t)launch->clear.bytes);
        break;
    case LAUNCH_TRANSFORM:
        host_transform(host->transformer[launch->transform.transform], &launch->transform,
                       slot->buffer, host->base.concurrent ? 1 : host->threads);
        break;
    case LAUNCH_ROUTINE:
        routine_run(host->work->routine[launch->routine.routine], &launch->routine, slot->buffer);
        break;
    case LAUNCH_PRODUCT:
        host_multiply(&host->multiplier, &launch->product, slot->buffer);
        slot->product = launch->product;
        break;
    }
}

static bool host_start(Engine *engine, int slot_number, const Step *step, Error *error)
{
    (void)error;
    HostEngine *host = (HostEngine *)engine;
    HostSlot *slot = &host->slots[slot_number];
    if (step->keeps_input)
        memcpy(slot->buffer[BUFFER_OPERANDS] + step->kept_offset, slot->buffer[BUFFER_INPUT],
               (size_t)step->input_bytes);
    slot->outcome = (Outcome){0};
    slot->product.is_partial = false;
    if (only_moves_input_to_output(host, step)) {
        slot->output = slot->buffer[BUFFER_INPUT] + step->launch->program.input[0].offset;
        return true;
    }
    slot->output = slot->buffer[BUFFER_OUTPUT];
    if (host->scratch)
        slot->buffer[BUFFER_SCRATCH] = scratch_borrow(host->scratch);
    for (int i = 0; i < step->launches && !slot->outcome.fault; i++) {
        run_launch(host, slot, &step->launch[i]);
        slot->outcome.fault_launch = i;
    }
    if (host->scratch)
        scratch_return(host->scratch, slot->buffer[BUFFER_SCRATCH]);
    return true;
}

static bool host_finish(Engine *engine, int slot_number, Outcome *outcome, Error *error)
{
    (void)error;
    const HostEngine *host = (HostEngine *)engine;
    const HostSlot *slot = &host->slots[slot_number];
    if (slot->product.is_partial)
        host_add_partial(&host->multiplier, &slot->product, slot->buffer);
    *outcome = slot->outcome;
    return true;
}

static void host_close(Engine *engine)
{
    release_work((HostEngine *)engine);
    free(engine);
}

Outcome host_engine_launch(Engine *engine, const Launch *launch, char *const buffer[BUFFER_COUNT])
{
    const HostEngine *host = (HostEngine *)engine;
    HostSlot slot = {.registers = host->slots->registers};
    memcpy(slot.buffer, buffer, sizeof slot.buffer);
    run_launch(host, &slot, launch);
    return slot.outcome;
}

const char *host_engine_lacks(LaunchKind kind)
{
    return kind == LAUNCH_TRANSFORM && !fftw_load() ? "FFTW (install " FFTW_PACKAGES ")" : NULL;
}

Engine *host_engine_open(int threads, Error *error)
{
    static const EngineOps OPS = {host_prepare, host_slot_memory, host_start, host_finish,
                                  .close = host_close};
    HostEngine *host = allocate(sizeof *host, error);
    if (!host)
        return NULL;
    host->base = (Engine){
        .ops = &OPS,
        .name = "host",
        .device = "host",
        .features = ALL_FEATURES,
        .uses_host_memory = true,
        .fold_copies = 1,
        .memory = INT64_MAX,
        .largest_buffer = INT64_MAX,
        .transform_cost = host_transform_cost,
        .searching = host_searching(),
    };
    host->threads = threads;
    return &host->base;
}
