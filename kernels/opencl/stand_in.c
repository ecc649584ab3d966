#include "kernels/opencl/stand_in.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "kernels/host/engine.h"
#include "kernels/opencl/launch.h"

#include <stdio.h>
#include <stdlib.h>

/* For StandIn.takes_deep. Each step may have loops of its own. */
enum { MOST_SHALLOW_STEPS = 128 };

/* Tells whether the host takes any of these kernels. */
static bool announce(Engine *engine, const Verdict *verdict, int count, const char *what)
{
    Verdict worst = VERDICT_RIGHT;
    for (int i = 0; i < count; i++)
        worst = verdict_worse(worst, verdict[i]);
    engine->verdict = verdict_worse(engine->verdict, worst);
    size_t used = strlen(engine->notes);
    if (worst != VERDICT_RIGHT)
        snprintf(engine->notes + used, sizeof engine->notes - used,
                 "%sthe host stands in for %s, since the device %s", used ? "; " : "", what,
                 worst == VERDICT_WRONG ? "gave wrong answers" : "lacks a feature");
    return worst != VERDICT_RIGHT;
}

static bool open_host(StandIn *self, Error *error)
{
    self->work.scratch_copies = 0;
    memset(self->work.resident_bytes, 0, sizeof self->work.resident_bytes);
    self->host = host_engine_open(self->threads, error);
    return self->host &&
           self->host->ops->prepare(self->host, &self->work, (RingSize){.slots = 1}, error);
}

bool stand_in_open(StandIn *self, const Work *work, int threads, Engine *engine, Error *error)
{
    bool is_needed = announce(engine, self->program, work->programs, "some arithmetic");
    for (int i = 0; i < work->routines; i++)
        is_needed |= announce(engine, &self->routine[i], 1, work->routine[i]->notes);
    self->work = *work;
    self->threads = threads;
    self->work.has_products = announce(engine, &self->products, 1, "products") ||
                              (self->takes_deep && work->has_products);
    if (!announce(engine, self->transform, work->transforms, "transforms"))
        self->work.transforms = 0;
    if (!is_needed && !self->takes_deep && !self->work.has_products && !self->work.transforms)
        return true;
    const char *lack = self->work.transforms ? host_engine_lacks(LAUNCH_TRANSFORM) : NULL;
    if (lack)
        return fail(error, ERROR_UNAVAILABLE, "%s cannot do this transform, and the host needs %s",
                    engine->device, lack);
    return open_host(self, error);
}

bool stand_in_add_program(StandIn *self, int number, Verdict verdict, Error *error)
{
    self->program[number] = verdict;
    return self->host || open_host(self, error);
}

bool stand_in_takes(const StandIn *self, const Launch *launch)
{
    switch (launch->kind) {
    case LAUNCH_PROGRAM:
        return self->program[launch->program.program] != VERDICT_RIGHT ||
               (self->takes_deep && launch_fold_extents(&launch->program).depth >
                                        MOST_SHALLOW_STEPS * launch->program.copies);
    case LAUNCH_TRANSFORM:
        return self->transform[launch->transform.transform] != VERDICT_RIGHT;
    case LAUNCH_ROUTINE:
        return self->routine[launch->routine.routine] != VERDICT_RIGHT;
    case LAUNCH_PRODUCT:
        return self->products != VERDICT_RIGHT ||
               (self->takes_deep && launch->product.depth > MOST_SHALLOW_STEPS);
    case LAUNCH_CLEAR:
        break;
    }
    return false;
}

/* The part of a buffer that a launch touches, by the launch's offsets. */
typedef struct {
    bool is_used, is_written;
    int64_t start, end; /* which may be beyond the buffer's */
} Window;

static void touch(Window *window, int64_t start, int64_t end, bool writes)
{
    *window = (Window){true, window->is_written || writes,
                       window->is_used ? min64(window->start, start) : start,
                       window->is_used ? max64(window->end, end) : end};
}

/* `more` is the offset of its last array from its first. */
static void touch_view(Window *window, const View *view, const Shape *shape, int size, int64_t more,
                       bool writes)
{
    int64_t start = view->offset;
    int64_t end = view->offset + more + size;
    for (int axis = 0; axis < shape->rank; axis++)
        *(view->stride[axis] < 0 ? &start : &end) +=
            max64(shape->dim[axis] - 1, 0) * view->stride[axis] * size;
    touch(&window[view->buffer], start, end, writes);
}

static void touch_program(Window *window, const ProgramLaunch *launch, const Program *program)
{
    for (int i = 0; i < program->inputs; i++)
        if (!program->input[i].is_position)
            touch_view(window, &launch->input[i], &launch->size, kind_size(program->input[i].kind),
                       0, false);
    touch_view(window, &launch->output, &launch->size, sizeof(Triple),
               launch_output_offset(launch, program, program->outputs) - launch->output.offset,
               true);
}

static void touch_rest(Window *window, BufferPlace place, int64_t bytes, bool writes)
{
    touch(&window[place.buffer], place.offset, place.offset + bytes, writes);
}

static void find_windows(const Work *work, const Launch *launch, Window *window)
{
    const int64_t all = INT64_MAX / 2;
    touch(&window[BUFFER_OUTPUT], -STATUS_BYTES, 0, true);
    if (launch->kind == LAUNCH_PROGRAM) {
        touch_program(window, &launch->program, &work->program[launch->program.program]);
    } else if (launch->kind == LAUNCH_TRANSFORM) {
        const TransformLaunch *own = &launch->transform;
        const Transform *transform = &work->transform[own->transform];
        touch_rest(window, own->input, own->lines * transform_input(transform).bytes, false);
        touch_rest(window, own->output, own->lines * transform_output(transform).bytes, true);
    } else if (launch->kind == LAUNCH_PRODUCT) {
        touch(&window[launch->product.left.buffer], 0, all, false);
        touch(&window[launch->product.right.buffer], 0, all, false);
        touch_rest(window, launch->product.sums, all, true);
    } else {
        for (int i = 0; i < launch->routine.arrays; i++)
            touch(&window[launch->routine.array[i].place.buffer], 0, all, true);
    }
}

/* A routine may need another workspace than it has on the device. That takes the name of a buffer
 * which the launch does not use. */
static bool run_routine(const StandIn *self, Launch launch, char **data, Error *error)
{
    const Routine *routine = self->work.routine[launch.routine.routine];
    char *workspace = NULL;
    int spare = 0;
    while (data[spare])
        spare++;
    if (routine->ops->workspace) {
        workspace = machine_buffer(routine_workspace(routine, &launch.routine, false));
        if (!workspace)
            return fail_no_memory(error);
        launch.routine.array[ROUTINE_WORKSPACE].place = (BufferPlace){(BufferId)spare, 0};
    }
    data[spare] = workspace;
    routine_run(routine, &launch.routine, data);
    data[spare] = NULL;
    free(workspace);
    return true;
}

static bool run(const StandIn *self, const Launch *launch, int number, char **data, Error *error)
{
    uint32_t *status = (uint32_t *)(data[BUFFER_OUTPUT] - STATUS_BYTES);
    /* After a fault, labels and indexes may lie outside their arrays. */
    for (int i = 0; i < MAX_LAUNCHES; i++)
        if (status[i] != STATUS_NO_FAULT)
            return true;
    if (launch->kind == LAUNCH_ROUTINE)
        return run_routine(self, *launch, data, error);
    Outcome outcome = host_engine_launch(self->host, launch, data);
    if (outcome.fault)
        status[number] = (uint32_t)outcome.fault_position * FAULT_KINDS + outcome.fault;
    return true;
}

bool stand_in_launch(const StandIn *self, const Launch *launch, int number,
                     const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error)
{
    Window window[BUFFER_COUNT] = {0};
    find_windows(&self->work, launch, window);
    char *mapped[BUFFER_COUNT] = {0};
    char *data[BUFFER_COUNT] = {0};
    bool done = true;
    for (BufferId id = 0; done && id < BUFFER_COUNT; id++) {
        if (!window[id].is_used || !buffer[id])
            continue;
        int64_t start = device_offset(id, window[id].start);
        start -= start % READ_ALIGNMENT;
        mapped[id] = chain_map(chain, buffer[id], start, device_offset(id, window[id].end),
                               window[id].is_written, error);
        done = mapped[id] != NULL;
        data[id] = done ? mapped[id] - start + device_offset(id, 0) : NULL;
    }
    done = done && run(self, launch, number, data, error);
    for (int id = 0; id < BUFFER_COUNT; id++)
        if (mapped[id])
            done &= chain_unmap(chain, buffer[id], mapped[id], done ? error : &(Error){0});
    return done && cl_check(queue_finish(chain->queue), "upload", error);
}

void stand_in_close(StandIn *self)
{
    if (self->host)
        self->host->ops->close(self->host);
    *self = (StandIn){0};
}
