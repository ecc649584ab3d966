/* Each slot has pinned host memory and two device buffers. A step's upload, kernels and download
 * go on three in-order queues and are tied by events, so that the three overlap across slots.
 * Copies from and to held buffers count as kernels. A work only reads such a buffer or only writes
 * it, and all queues are finished between works, so these need no events of their own. */
#include "kernels/opencl/engine.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "kernels/opencl/clock.h"
#include "kernels/opencl/expander.h"
#include "kernels/opencl/held.h"
#include "kernels/opencl/kernel_set.h"
#include "kernels/opencl/launch.h"
#include "kernels/opencl/pinned.h"
#include "kernels/opencl/slot.h"
#include "kernels/opencl/transform.h"
#include "kernels/search/filters.h"

#include <stdlib.h>

enum { QUEUE_UPLOAD, QUEUE_KERNEL, QUEUE_DOWNLOAD, QUEUE_ROLES };
enum { PAGE_BYTES = 4096 };

typedef struct {
    Engine base;
    Runtime runtime;
    cl_command_queue queue[QUEUE_ROLES]; /* roles may share a queue; each holds a reference */
    KernelSet *kernels;
    int threads;
    cl_mem resident[RESIDENT_BUFFERS];
    Holder holder;
    Expander expander;
    bool has_expansions;
    Pinned pinned;
    DeviceSlot *slots;
    int slot_count;
    DeviceClock clock;
} DeviceEngine;

static bool open_slot(DeviceEngine *self, DeviceSlot *slot, RingSize ring, Error *error)
{
    static const uint32_t NO_FAULT = STATUS_NO_FAULT;
    cl_command_queue queue = self->queue[QUEUE_UPLOAD];
    if (!(slot->input =
              pinned_take(&self->pinned, &self->runtime, queue, ring.input_bytes, error)) ||
        !(slot->status =
              pinned_take(&self->pinned, &self->runtime, queue, ring.output_bytes, error)))
        return false;
    memcpy(slot->buffer, self->resident, sizeof self->resident);
    if (self->has_expansions &&
        !(slot->coded = runtime_buffer(&self->runtime, 0, ring.input_bytes, error)))
        return false;
    slot->buffer[BUFFER_INPUT] = runtime_buffer(&self->runtime, 0, ring.input_bytes, error);
    if (slot->buffer[BUFFER_INPUT])
        slot->buffer[BUFFER_OUTPUT] = runtime_buffer(&self->runtime, 0, ring.output_bytes, error);
    /* The first fault ends the job, so the status never needs clearing again. */
    return slot->buffer[BUFFER_OUTPUT] &&
           cl_check(clEnqueueFillBuffer(self->queue[QUEUE_KERNEL], slot->buffer[BUFFER_OUTPUT],
                                        &NO_FAULT, sizeof NO_FAULT, 0, STATUS_BYTES, 0, NULL, NULL),
                    "allocate a buffer", error);
}

static bool open_ring(DeviceEngine *self, RingSize ring, Error *error)
{
    ring.input_bytes = round_up(max64(ring.input_bytes, 1), PAGE_BYTES);
    ring.output_bytes = round_up(STATUS_BYTES + ring.output_bytes, PAGE_BYTES);
    if (!(self->slots = allocate((size_t)ring.slots * sizeof *self->slots, error)))
        return false;
    pinned_begin(&self->pinned, self->queue[QUEUE_UPLOAD],
                 ring.slots * (ring.input_bytes + ring.output_bytes));
    while (self->slot_count < ring.slots)
        if (!open_slot(self, &self->slots[self->slot_count++], ring, error))
            return false;
    return cl_check(queue_finish(self->queue[QUEUE_KERNEL]), "allocate a buffer", error);
}

static void release_events(DeviceSlot *slot)
{
    chain_release(&slot->uploads);
    chain_release(&slot->kernels);
    release_event(&slot->download);
}

static void release_work(DeviceEngine *self)
{
    for (int role = 0; role < QUEUE_ROLES && self->queue[role]; role++)
        queue_finish(self->queue[role]);
    for (; self->slot_count > 0; self->slot_count--) {
        DeviceSlot *slot = &self->slots[self->slot_count - 1];
        release_events(slot);
        release_buffer(slot->coded);
        release_buffer(slot->buffer[BUFFER_INPUT]);
        release_buffer(slot->buffer[BUFFER_OUTPUT]);
    }
    for (int i = 0; i < RESIDENT_BUFFERS; i++) {
        release_buffer(self->resident[i]);
        self->resident[i] = NULL;
    }
    kernel_set_close(self->kernels);
    self->kernels = NULL;
    free(self->slots);
    self->slots = NULL;
}

/* If the kernel is wrong, the host goes on decoding. */
static bool open_expander(DeviceEngine *self, Error *error)
{
    if (!expander_open(&self->expander, &self->runtime, error))
        return false;
    self->has_expansions = self->base.decodes = self->expander.verdict == VERDICT_RIGHT;
    self->base.verdict = verdict_worse(self->base.verdict, self->expander.verdict);
    return true;
}

static bool device_prepare(Engine *engine, const Work *work, RingSize ring, Error *error)
{
    DeviceEngine *self = (DeviceEngine *)engine;
    release_work(self);
    engine->notes[0] = '\0';
    engine->verdict = self->holder.verdict;
    self->has_expansions = work->has_expansions && engine->decodes;
    if (self->has_expansions && !open_expander(self, error))
        return false;
    self->kernels = kernel_set_open(&self->runtime, work, self->queue[QUEUE_KERNEL], self->threads,
                                    engine, error);
    if (!self->kernels)
        return false;
    double start = clock_seconds();
    for (int i = 0; i < RESIDENT_BUFFERS; i++) {
        /* A product over no depth still names its factors' buffers. */
        if (!work->has_products && work->resident_bytes[i] == 0)
            continue;
        self->resident[i] = runtime_buffer(&self->runtime, 0, work->resident_bytes[i], error);
        if (!self->resident[i])
            return false;
    }
    bool opened = open_ring(self, ring, error);
    setup_log_add(engine->setup, start, "allocate", "buffers");
    return opened;
}

static bool device_await(Engine *engine, Error *error)
{
    DeviceEngine *self = (DeviceEngine *)engine;
    return !self->kernels || kernel_set_await(self->kernels, error);
}

static void *device_slot_memory(Engine *engine, int slot_number, BufferId buffer)
{
    DeviceSlot *slot = &((DeviceEngine *)engine)->slots[slot_number];
    return buffer == BUFFER_INPUT ? slot->input : slot->status + STATUS_BYTES;
}

/* A queue must be flushed before another waits for its events. */
static bool submitted(cl_int status, cl_command_queue queue, const char *action, Error *error)
{
    return cl_check(status == CL_SUCCESS ? clFlush(queue) : status, action, error);
}

/* The launch that the download follows. A product writes nothing that it carries, so it need not
 * wait for those at the end. */
static int last_before_download(const Step *step)
{
    int last = step->launches - 1;
    while (last > 0 && step->launch[last].kind == LAUNCH_PRODUCT)
        last--;
    return last;
}

/* The status is downloaded even if the output stays on the device. */
static bool queue_output(DeviceEngine *self, DeviceSlot *slot, const Step *step, Error *error)
{
    cl_command_queue queue = self->queue[QUEUE_DOWNLOAD];
    cl_mem output = slot->buffer[BUFFER_OUTPUT];
    if (step->copy_out &&
        !held_copy(step->copy_out, output, STATUS_BYTES, false, &slot->kernels, error))
        return false;
    int64_t bytes = STATUS_BYTES + (step->copy_out ? 0 : step->output_bytes);
    self->base.traffic.downloaded += bytes;
    return submitted(CL_SUCCESS, slot->kernels.queue, "launch a kernel", error) &&
           submitted(clEnqueueReadBuffer(queue, output, CL_FALSE, 0, (size_t)bytes, slot->status, 1,
                                         &slot->kernels.last, &slot->download),
                     queue, "download", error);
}

static bool device_start(Engine *engine, int slot_number, const Step *step, Error *error)
{
    DeviceEngine *self = (DeviceEngine *)engine;
    DeviceSlot *slot = &self->slots[slot_number];
    /* First, so that no build counts as the step's time. */
    if (!kernel_set_await_step(self->kernels, step, error))
        return false;
    slot->queued_at = clock_seconds();
    slot->uploads = (Chain){.queue = self->queue[QUEUE_UPLOAD]};
    if (!slot_upload(slot, step, &engine->traffic, error) ||
        (slot->uploads.last && !submitted(CL_SUCCESS, slot->uploads.queue, "upload", error)))
        return false;

    /* Two queues must not write one buffer at once, and other steps upload to BUFFER_OPERANDS. */
    cl_command_queue queue = self->queue[step->keeps_input ? QUEUE_UPLOAD : QUEUE_KERNEL];
    slot->kernels = (Chain){.queue = queue, .after = slot->uploads.last};
    if (!slot_complete_input(slot, step, &self->expander, error))
        return false;
    if (step->expansions > 0 && step->launches == 0)
        return queue_output(self, slot, step, error);
    bool reports = step->output_bytes > 0 || step->may_fault || step->expansions > 0;
    int output_after = reports ? last_before_download(step) : -1;
    for (int i = 0; i < step->launches; i++)
        if (!kernel_set_launch(self->kernels, &step->launch[i], i, slot->buffer, &slot->kernels,
                               error) ||
            (i == output_after && !queue_output(self, slot, step, error)))
            return false;
    bool is_flushed = output_after >= 0 && output_after == step->launches - 1;
    return is_flushed || !slot->kernels.last ||
           submitted(CL_SUCCESS, queue, "launch a kernel", error);
}

static bool device_keep(Engine *engine, const Step *step, const void *input, Error *error)
{
    DeviceEngine *self = (DeviceEngine *)engine;
    cl_command_queue queue = self->queue[QUEUE_UPLOAD];
    cl_mem to = self->resident[step->fills_slab ? BUFFER_SLAB : BUFFER_OPERANDS];
    int64_t offset = step->fills_slab ? step->slab_offset : step->kept_offset;
    engine->traffic.uploaded += step->input_bytes;
    /* A blocking write promises only that `input` is free again. */
    return cl_check(clEnqueueWriteBuffer(queue, to, CL_TRUE, (size_t)offset,
                                         (size_t)step->input_bytes, input, 0, NULL, NULL),
                    "upload", error) &&
           cl_check(queue_finish(queue), "upload", error);
}

static RemoteBuffer *device_hold(Engine *engine, int64_t bytes, Error *error)
{
    DeviceEngine *self = (DeviceEngine *)engine;
    release_work(self);
    return held_open(&self->holder, bytes, error);
}

static void read_status(const DeviceSlot *slot, Outcome *outcome)
{
    uint32_t status[MAX_LAUNCHES];
    memcpy(status, slot->status, sizeof status);
    outcome->is_damaged = status[0] == STATUS_DAMAGED;
    for (int i = 0; i < MAX_LAUNCHES && !outcome->fault; i++) {
        outcome->fault = status[i] == STATUS_NO_FAULT ? FAULT_NONE : status[i] % FAULT_KINDS;
        outcome->fault_launch = i;
        outcome->fault_position = status[i] / FAULT_KINDS;
    }
}

static bool device_finish(Engine *engine, int slot_number, Outcome *outcome, Error *error)
{
    DeviceEngine *self = (DeviceEngine *)engine;
    DeviceSlot *slot = &self->slots[slot_number];
    *outcome = (Outcome){0};
    cl_event last = slot->kernels.last ? slot->kernels.last : slot->uploads.last;
    if (!last)
        return true;
    cl_event events[] = {last, slot->download};
    if (!cl_check(clWaitForEvents(slot->download ? 2 : 1, events), "run a kernel", error))
        return false;
    device_clock_match(&self->clock,
                       slot->uploads.first ? slot->uploads.first : slot->kernels.first,
                       slot->queued_at);
    outcome->upload = device_clock_interval(&self->clock, slot->uploads.first, slot->uploads.last);
    outcome->kernel = device_clock_interval(&self->clock, slot->kernels.first, slot->kernels.last);
    outcome->download = device_clock_interval(&self->clock, slot->download, slot->download);

    if (slot->download)
        read_status(slot, outcome);
    release_events(slot);
    return true;
}

static void device_close(Engine *engine)
{
    DeviceEngine *self = (DeviceEngine *)engine;
    release_work(self);
    release_kernel(self->holder.kernel);
    release_kernel(self->expander.kernel);
    pinned_release(&self->pinned, self->queue[QUEUE_UPLOAD]);
    for (int role = 0; role < QUEUE_ROLES && self->queue[role]; role++)
        clReleaseCommandQueue(self->queue[role]);
    runtime_close(&self->runtime);
    free(self);
}

static bool open_queues(DeviceEngine *self, int queues, Error *error)
{
    for (int role = 0; role < QUEUE_ROLES; role++) {
        self->queue[role] =
            role < queues ? runtime_queue(&self->runtime, error) : self->queue[role - 1];
        if (!self->queue[role])
            return false;
        if (role >= queues)
            clRetainCommandQueue(self->queue[role]);
    }
    return true;
}

const char *opencl_engine_lacks(LaunchKind kind)
{
    return kind == LAUNCH_TRANSFORM && vkfft_version() == 0
               ? "VkFFT (install libvkfft-dev, and build gpuproc again)"
               : NULL;
}

Engine *opencl_engine_open(const Device *device, int queues, int threads, Error *error)
{
    static const EngineOps OPS = {device_prepare, device_slot_memory, device_start, device_finish,
                                  device_close,   device_keep,        device_hold,  device_await};
    DeviceEngine *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = (Engine){
        .ops = &OPS,
        .name = "opencl",
        .features = device->features,
        .asynchronous = true,
        .decodes = expander_suits(device),
        .fold_copies = device->compute_units * (device->is_cpu ? 4 : 1),
        .uses_host_memory = device->uses_host_memory,
        .memory = device->global_memory,
        .largest_buffer = device->largest_buffer,
        .transform_cost = device_transform_cost,
        .searching = device_searching(device),
    };
    self->threads = threads;
    memcpy(self->base.device, device->name, sizeof self->base.device);
    if (!runtime_open(&self->runtime, device, error) ||
        !open_queues(self, (int)max64(queues, 1), error)) {
        device_close(&self->base);
        return NULL;
    }
    self->base.setup = self->runtime.setup;
    self->holder =
        (Holder){&self->runtime, self->queue[QUEUE_KERNEL], .traffic = &self->base.traffic};
    return &self->base;
}
