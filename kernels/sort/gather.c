#include "kernels/sort/gather.h"

#include "core/sizes.h"
#include "core/strided.h"
#include "kernels/opencl/routine_trial.h"

#include <stdio.h>

extern const char cl_gather[];

enum { GROUP_ITEMS = 256, HOST_STRETCH = 1024 };

/* Along the output's axes. */
typedef struct {
    int64_t value[MAX_RANK], index[MAX_RANK];
    int64_t pitch; /* of the values along the lines, where `value` has 0 */
} Strides;

static Strides strides_of(const Gatherer *self, const RoutineLaunch *launch)
{
    const Shape *values = &launch->array[GATHER_VALUES].box.size;
    const Shape *indexes = &launch->array[GATHER_INDEXES].box.size;
    Strides strides = {0};
    shape_strides(values, strides.value);
    shape_strides(indexes, strides.index);
    strides.pitch = strides.value[self->axis];
    for (int axis = 0; axis < values->rank; axis++) {
        strides.value[axis] *= values->dim[axis] > 1 && axis != self->axis;
        strides.index[axis] *= indexes->dim[axis] > 1;
    }
    return strides;
}

static inline void pick(char *to, const char *values, const int64_t *first, const int32_t *index,
                        int64_t pitch, int64_t count, int64_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, values + (first[i] + index[i] * pitch) * size, (size_t)size);
}

static void run(const Routine *routine, const RoutineLaunch *launch, void *const *data)
{
    const Gatherer *self = (const Gatherer *)routine;
    const Shape *shape = &launch->array[GATHER_OUTPUT].box.size;
    Strides strides = strides_of(self, launch);
    Strided indexes = {data[GATHER_INDEXES], shape, strides.index, sizeof(int32_t)};
    int64_t first[HOST_STRETCH];
    int32_t index[HOST_STRETCH];
    int64_t size = self->element_size;
    for (int64_t done = 0, total = shape_elements(shape); done < total; done += HOST_STRETCH) {
        int64_t count = min64(HOST_STRETCH, total - done);
        strided_offsets(shape, strides.value, 0, done, count, first);
        strided_gather(&indexes, done, count, index);
        char *to = (char *)data[GATHER_OUTPUT] + done * size;
        /* Each constant size lets the compiler turn memcpy into one move. */
        if (size == 1)
            pick(to, data[GATHER_VALUES], first, index, strides.pitch, count, 1);
        else if (size == 2)
            pick(to, data[GATHER_VALUES], first, index, strides.pitch, count, 2);
        else if (size == 4)
            pick(to, data[GATHER_VALUES], first, index, strides.pitch, count, 4);
        else if (size == 8)
            pick(to, data[GATHER_VALUES], first, index, strides.pitch, count, 8);
        else
            pick(to, data[GATHER_VALUES], first, index, strides.pitch, count, size);
    }
}

static bool build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    static const char *const TYPES[] = {
        [1] = "u8", [2] = "u16", [4] = "u32", [8] = "u64", [16] = "Pair"};
    Text source = {0};
    text_printf(&source, "typedef %s Element;\n#define MAX_RANK %d\n%s",
                TYPES[((const Gatherer *)routine)->element_size], MAX_RANK, cl_gather);
    return device_routine_build(device, &source, (const char *[]){"gather", NULL}, GROUP_ITEMS,
                                error);
}

static bool queue(const Routine *routine, const DeviceCall *call, Error *error)
{
    const Gatherer *self = (const Gatherer *)routine;
    const Shape *shape = &call->launch->array[GATHER_OUTPUT].box.size;
    Strides strides = strides_of(self, call->launch);
    struct {
        u32 count, rank, length, pitch;
        u32 extent[MAX_RANK], value_stride[MAX_RANK], index_stride[MAX_RANK];
    } gathering = {(u32)shape_elements(shape), (u32)shape->rank,
                   (u32)call->launch->array[GATHER_VALUES].box.size.dim[self->axis],
                   .pitch = (u32)strides.pitch};
    for (int axis = 0; axis < shape->rank; axis++) {
        gathering.extent[axis] = (u32)shape->dim[axis];
        gathering.value_stride[axis] = (u32)strides.value[axis];
        gathering.index_stride[axis] = (u32)strides.index[axis];
    }
    return device_call_queue(call, 0, gathering.count, false,
                             (Argument[]){ARRAY_ARGUMENTS(call, GATHER_OUTPUT),
                                          ARRAY_ARGUMENTS(call, GATHER_VALUES),
                                          ARRAY_ARGUMENTS(call, GATHER_INDEXES),
                                          ARGUMENT(gathering),
                                          {0}},
                             error);
}

static bool try_out(const Routine *routine, RoutineTrial *trial)
{
    enum { LENGTH = 7 };
    Gatherer twin = *(const Gatherer *)routine;
    twin.axis = 1;
    const Shape held = {3, {3, LENGTH, 2}};
    const Shape taken = {3, {3, 5, 2}};
    char *values = routine_trial_array(trial, GATHER_VALUES, held, twin.element_size);
    int32_t *index =
        values ? routine_trial_array(trial, GATHER_INDEXES, taken, sizeof *index) : NULL;
    if (!index)
        return false;
    for (int64_t i = 0; i < shape_elements(&held) * twin.element_size; i++)
        values[i] = (char)trial_random(trial->trial);
    for (int64_t i = 0; i < shape_elements(&taken); i++)
        index[i] = (int32_t)(trial_random(trial->trial) % LENGTH);
    return routine_trial_array(trial, GATHER_OUTPUT, taken, twin.element_size) &&
           routine_trial_exactly(trial, &twin.base);
}

void gatherer_init(Gatherer *gatherer, int axis, int element_size)
{
    static const RoutineOps OPS = {run, build, queue, .trial = try_out};
    *gatherer = (Gatherer){{.ops = &OPS}, axis, element_size};
    snprintf(gatherer->base.notes, sizeof gatherer->base.notes, "elements taken along axis %d",
             axis);
}
