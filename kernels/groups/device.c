/* Launches the kernels of cl/groups.cl. */
#include "core/sizes.h"
#include "kernels/groups/folder.h"
#include "kernels/opencl/routine.h"

#include <stdio.h>

extern const char cl_groups[];

enum { SEGMENT_BITS = 10, SEGMENT = 1 << SEGMENT_BITS, GPU_ITEMS = 256, CPU_ITEMS = 16 };

/* More work-items than these would only leave more copies to merge. */
enum { BUSY_ITEMS = 1 << 20 };

/* Each fold has a kernel that gathers, and after it one that merges. */
enum { KERNEL_SORT, KERNEL_COUNT, KERNEL_FOLDS, KERNELS = KERNEL_FOLDS + 2 * MOST_GROUP_FOLDS };
_Static_assert((int)KERNELS <= (int)MAX_ROUTINE_KERNELS, "each fold needs two kernels");

typedef struct {
    int64_t segments, states, copies;
    int64_t most_copied; /* states in all the copies, also of any smaller tile */
    int64_t copies_at;   /* in the workspace */
} Layout;

static Layout layout_of(const GroupFolder *self, FoldExtents extents)
{
    int64_t segments = divide_up(extents.depth, SEGMENT);
    int64_t tables = segments * (SEGMENT + self->groups + 1) * (int64_t)sizeof(uint16_t);
    int64_t states = self->groups * extents.outer * extents.inner;
    int64_t copies = clamp64(extents.depth / self->groups / LEAST_ELEMENTS_PER_STATE, 1, segments);
    return (Layout){segments, states, clamp64(BUSY_ITEMS / max64(states, 1), 1, copies),
                    copies > 1 ? min64(copies * states, BUSY_ITEMS) : 0,
                    round_up(tables, READ_ALIGNMENT)};
}

int64_t group_folder_workspace(const GroupFolder *folder, FoldExtents extents)
{
    Layout layout = layout_of(folder, extents);
    int64_t widest = 0;
    for (int i = 0; i < folder->folding->outputs; i++)
        widest = max64(widest, folder->folding->output[i].words *
                                   kind_size(folder->folding->output[i].word));
    return layout.copies_at + layout.most_copied * widest;
}

static bool repeats_earlier_fold(const Program *folding, int number)
{
    for (int i = 0; i < number; i++)
        if (folding->output[i].fold == folding->output[number].fold)
            return true;
    return false;
}

bool group_folder_build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    const Program *folding = ((const GroupFolder *)routine)->folding;
    char text[KERNELS][32];
    const char *names[KERNELS + 1] = {"sort_labels", "count_members"};
    Text source = {0};
    runtime_add_instructions(device->runtime, &source);
    text_printf(&source, "\n#define SEGMENT_BITS %d\n#define GROUP_FOLDS(X)", SEGMENT_BITS);
    for (int i = 0; i < folding->outputs; i++) {
        const Output *output = &folding->output[i];
        const char *name = fold_shape(output->fold)->name;
        for (int own = KERNEL_FOLDS + 2 * i, k = 0; k < 2; own++, k++) {
            snprintf(text[own], sizeof text[own], "%s_%s", k ? "merge" : "gather", name);
            names[own] = text[own];
        }
        if (!repeats_earlier_fold(folding, i))
            text_printf(&source, " X(%s, %s, %s, %d)", name,
                        kind_name(folding->node[output->node].kind), kind_name(output->word),
                        output->words);
    }
    text_printf(&source, "\n%s", cl_groups);
    return device_routine_build(device, &source, names,
                                device->runtime->device.is_cpu ? CPU_ITEMS : GPU_ITEMS, error);
}

static bool queue(const DeviceCall *call, int kernel, int64_t items, const Argument *arguments,
                  Error *error)
{
    return device_call_queue(call, kernel, items, false, arguments, error);
}

bool group_folder_queue(const Routine *routine, const DeviceCall *call, Error *error)
{
    const GroupFolder *self = (const GroupFolder *)routine;
    const int64_t *argument = call->launch->argument;
    int fold = (int)argument[GROUP_FOLD];
    cl_uint outer = (cl_uint)argument[GROUP_OUTER];
    cl_uint depth = (cl_uint)argument[GROUP_DEPTH];
    cl_uint inner = (cl_uint)argument[GROUP_INNER];
    Layout layout = layout_of(self, (FoldExtents){outer, depth, inner});
    cl_uint groups = (cl_uint)self->groups;
    cl_uint segments = (cl_uint)layout.segments;
    cl_uint states = (cl_uint)layout.states;
    cl_uint copies = (cl_uint)layout.copies;
    int64_t copies_at = call->offset[GROUP_WORKSPACE] + layout.copies_at;
    const Argument sorting[] = {ARRAY_ARGUMENTS(call, GROUP_WORKSPACE),
                                ARRAY_ARGUMENTS(call, GROUP_LABELS),
                                ARGUMENT(segments),
                                ARGUMENT(groups),
                                ARGUMENT(depth),
                                {0}};
    const Argument counting[] = {ARRAY_ARGUMENTS(call, GROUP_WORKSPACE),
                                 ARRAY_ARGUMENTS(call, GROUP_STATES),
                                 ARGUMENT(segments),
                                 ARGUMENT(groups),
                                 {0}};
    if (fold == COUNT_MEMBERS)
        return queue(call, KERNEL_COUNT, groups, counting, error);
    if (fold == 0 &&
        !queue(call, KERNEL_SORT, layout.segments * call->device->group_items, sorting, error))
        return false;
    cl_mem gathered = call->buffer[copies > 1 ? GROUP_WORKSPACE : GROUP_STATES];
    int64_t gathered_at = copies > 1 ? copies_at : call->offset[GROUP_STATES];
    const Argument gathering[] = {ARRAY_ARGUMENTS(call, GROUP_WORKSPACE),
                                  BUFFER_ARGUMENT(gathered),
                                  ARGUMENT(gathered_at),
                                  ARRAY_ARGUMENTS(call, GROUP_VALUES),
                                  ARRAY_ARGUMENTS(call, GROUP_SECOND_VALUES),
                                  ARGUMENT(segments),
                                  ARGUMENT(groups),
                                  ARGUMENT(outer),
                                  ARGUMENT(depth),
                                  ARGUMENT(inner),
                                  ARGUMENT(copies),
                                  {0}};
    const Argument merging[] = {
        BUFFER_ARGUMENT(gathered), ARGUMENT(gathered_at), ARRAY_ARGUMENTS(call, GROUP_STATES),
        ARGUMENT(states),          ARGUMENT(copies),      {0}};
    int kernel = KERNEL_FOLDS + 2 * fold;
    return queue(call, kernel, layout.copies * layout.states, gathering, error) &&
           (copies == 1 || queue(call, kernel + 1, layout.states, merging, error));
}
