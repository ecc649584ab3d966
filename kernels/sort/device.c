/* Queues the kernels of cl/sort.cl. */
#include "core/sizes.h"
#include "kernels/opencl/routine.h"
#include "kernels/sort/sort.h"

extern const char cl_sort_keys[], cl_sort[];

enum { SORT_TILES, MERGE_RUNS, GIVE_SORTED };
enum { TILE = SORT_TILE, MERGE_STEP = 8, GROUP_ITEMS = 256 };

static bool has_narrow_keys(const SortRule *rule)
{
    return rule->size <= (rule->takes_pairs ? sizeof(u64) : sizeof(u32));
}

/* Of one array of keys and places. */
static int64_t keys_bytes(const SortRule *rule, AxisLines lines)
{
    int64_t size = (int64_t)(sizeof(u32) + (has_narrow_keys(rule) ? sizeof(u32) : sizeof(u64)));
    return round_up(lines.outer * lines.length * lines.inner * size, sizeof(u64));
}

int64_t sort_device_workspace(const SortRule *rule, AxisLines lines)
{
    return keys_bytes(rule, lines) * (lines.length > TILE ? 2 : 1);
}

bool sort_build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    static const char *const NAMES[] = {"sort_tiles", "merge_runs", "give_sorted", NULL};
    Text source = {0};
    text_printf(&source,
                "typedef %s Key;\n#define TILE %d\n#define MERGE_STEP %d\n"
                "#define SORT_GLOBAL global\n%s%s",
                has_narrow_keys(&((const Sorter *)routine)->rule) ? "u32" : "u64", TILE, MERGE_STEP,
                cl_sort_keys, cl_sort);
    return device_routine_build(device, &source, NAMES, GROUP_ITEMS, error);
}

static bool launch(const DeviceCall *call, int kernel, int64_t items, const Argument *arguments,
                   Error *error)
{
    return device_call_queue(call, kernel, items, kernel != GIVE_SORTED, arguments, error);
}

bool sort_queue(const Routine *routine, const DeviceCall *call, Error *error)
{
    const Sorter *self = (const Sorter *)routine;
    const Box *box = &call->launch->array[SORT_INPUT].box;
    AxisLines own = lines_along(&box->size, self->axis);
    int64_t count = own.outer * own.inner;
    const u32 lines[] = {(u32)count, (u32)own.length, (u32)own.inner};
    u32 span = 1;
    while (span < min64(own.length, TILE))
        span *= 2;
    int64_t tiles = divide_up(count, TILE / span) * divide_up(own.length, span);
    if (!launch(call, SORT_TILES, tiles * call->device->group_items,
                (Argument[]){ARRAY_ARGUMENTS(call, SORT_INPUT),
                             ARRAY_ARGUMENTS(call, SORT_WORKSPACE),
                             ARGUMENT(self->rule),
                             ARGUMENT(lines),
                             ARGUMENT(span),
                             {0}},
                error))
        return false;
    cl_mem workspace = call->buffer[SORT_WORKSPACE];
    int64_t from = call->offset[SORT_WORKSPACE];
    int64_t to = from + keys_bytes(&self->rule, own);
    for (u32 width = span; width < own.length; width *= 2) {
        if (!launch(call, MERGE_RUNS, count * divide_up(own.length, MERGE_STEP),
                    (Argument[]){BUFFER_ARGUMENT(workspace),
                                 ARGUMENT(from),
                                 ARGUMENT(to),
                                 ARGUMENT(lines),
                                 ARGUMENT(width),
                                 {0}},
                    error))
            return false;
        int64_t merged = to;
        to = from;
        from = merged;
    }
    return launch(call, GIVE_SORTED, count * own.length,
                  (Argument[]){ARRAY_ARGUMENTS(call, SORT_OUTPUT),
                               ARRAY_ARGUMENTS(call, SORT_INPUT),
                               BUFFER_ARGUMENT(workspace),
                               ARGUMENT(from),
                               ARGUMENT(self->rule),
                               ARGUMENT(lines),
                               ARGUMENT(box->start[self->axis]),
                               {0}},
                  error);
}
