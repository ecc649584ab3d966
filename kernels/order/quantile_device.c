#include "core/sizes.h"
#include "kernels/opencl/routine.h"
#include "kernels/order/quantile_routine.h"

extern const char cl_quantile_value[], cl_quantile_task[], cl_quantile[], cl_quantile_parts[];

/* So many neighbouring lines make a GPU's reads whole, and so many elements keep an item busy. */
enum { MOST_ITEMS = 256, COALESCED_LINES = 32, ELEMENTS_PER_ITEM = 8 };

/* A group of so many elements is shared among work-groups, of which so many fill a GPU. */
enum { LONG_GROUP = 1 << 15, ENOUGH_PARTS = 1024, MOST_PARTS = 256, PART_ELEMENTS = 4096 };
/* The searches that run at once, and the room for each; see cl/quantile_parts.cl. */
enum {
    MOST_SEARCHES = 512,
    DIGIT_BITS = 4,
    TALLY_BYTES = (MOST_PARTS + 1) * 8 + (64 / DIGIT_BITS * 4 << DIGIT_BITS)
};
enum { CLEAR_TALLIES, COUNT_DIGITS, FIND_NEXT, GIVE_QUANTILES };

/* As in cl/quantile_task.cl. */
typedef struct {
    KeyRule rule;
    int64_t lines, length, inner, width;
    int64_t fractions, groups, has_members;
    int64_t skips_nan, is_median, is_single;
} QuantileTask;

bool quantile_suits_parts(const QuantileRoutine *routine)
{
    return routine->longest_group >= LONG_GROUP &&
           routine->groups * routine->quantiles.fractions <= MOST_SEARCHES;
}

int64_t quantile_device_workspace(const QuantileRoutine *routine, int64_t lines)
{
    int64_t searches = lines * routine->groups * routine->quantiles.fractions;
    return routine->has_parts ? min64(searches, MOST_SEARCHES) * TALLY_BYTES : 0;
}

bool quantile_build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    static const char *const WHOLE[] = {"quantiles", NULL};
    static const char *const PARTS[] = {"clear_tallies", "count_digits", "find_next",
                                        "give_quantiles", NULL};
    const QuantileRoutine *self = (const QuantileRoutine *)routine;
    int bits = 8 * (int)self->quantiles.rule.bytes;
    Text source = {0};
    text_printf(&source,
                "#define Key u%d\n#define KEY_OF order_key_u%d\n#define IS_NAN is_nan_u%d\n"
                "#define MOST_ITEMS %d\n#define MOST_PARTS %d\n#define DIGIT_BITS %d\n%s%s%s%s",
                bits, bits, bits, MOST_ITEMS, MOST_PARTS, DIGIT_BITS, cl_order_keys,
                cl_quantile_value, cl_quantile_task,
                self->has_parts ? cl_quantile_parts : cl_quantile);
    return device_routine_build(device, &source, self->has_parts ? PARTS : WHOLE, MOST_ITEMS,
                                error);
}

/* The arguments that the kernels of cl/quantile_parts.cl share. */
typedef struct {
    const DeviceCall *call;
    const QuantileTask *task;
    u32 first, searches, parts;
} Batch;

static bool queue_step(const Batch *batch, int kernel, u32 level, bool is_followed, Error *error)
{
    const DeviceCall *call = batch->call;
    int array = kernel == GIVE_QUANTILES ? QUANTILE_RESULTS : QUANTILE_BLOCK;
    const Argument arguments[] = {ARGUMENT(*batch->task),
                                  BUFFER_ARGUMENT(call->device->table),
                                  ARRAY_ARGUMENTS(call, array),
                                  ARRAY_ARGUMENTS(call, QUANTILE_WORKSPACE),
                                  ARGUMENT(batch->first),
                                  ARGUMENT(batch->searches),
                                  ARGUMENT(batch->parts),
                                  ARGUMENT(level),
                                  {0}};
    int64_t each = kernel == GIVE_QUANTILES ? 1 : call->device->group_items;
    each *= kernel == COUNT_DIGITS || kernel == FIND_NEXT ? batch->parts : 1;
    return device_call_queue(call, kernel, batch->searches * each, is_followed, arguments, error);
}

static bool queue_parts(const DeviceCall *call, const QuantileTask *task, int64_t longest,
                        Error *error)
{
    int64_t all = task->lines * task->groups * task->fractions;
    bool done = true;
    for (int64_t first = 0; done && first < all; first += MOST_SEARCHES) {
        int64_t searches = min64(all - first, MOST_SEARCHES);
        int64_t parts =
            clamp64(min64(ENOUGH_PARTS / searches, longest / PART_ELEMENTS), 2, MOST_PARTS);
        Batch batch = {call, task, (u32)first, (u32)searches, (u32)parts};
        done = queue_step(&batch, CLEAR_TALLIES, 0, true, error);
        for (u32 level = 0; done && level < 8 * task->rule.bytes / DIGIT_BITS; level++)
            done = queue_step(&batch, COUNT_DIGITS, level, true, error);
        done = done && queue_step(&batch, FIND_NEXT, 0, true, error) &&
               queue_step(&batch, GIVE_QUANTILES, 0, first + searches < all, error);
    }
    return done;
}

bool quantile_queue(const Routine *routine, const DeviceCall *call, Error *error)
{
    const QuantileRoutine *self = (const QuantileRoutine *)routine;
    const Quantiles *quantiles = &self->quantiles;
    const Shape *block = &call->launch->array[QUANTILE_BLOCK].box.size;
    int64_t items = call->device->group_items;
    QuantileTask task = {quantiles->rule,
                         shape_depth(block, self->outer_axes | self->inner_axes),
                         self->length,
                         shape_depth(block, self->inner_axes),
                         1,
                         quantiles->fractions,
                         self->groups,
                         self->member != NULL,
                         quantiles->skips_nan,
                         quantiles->is_median,
                         quantiles->is_single};
    if (self->has_parts)
        return queue_parts(call, &task, self->longest_group, error);
    while (task.width < items && (task.width < min64(task.inner, COALESCED_LINES) ||
                                  items / task.width * ELEMENTS_PER_ITEM > self->longest_group))
        task.width *= 2;
    const Argument arguments[] = {ARGUMENT(task),
                                  BUFFER_ARGUMENT(call->device->table),
                                  ARRAY_ARGUMENTS(call, QUANTILE_RESULTS),
                                  ARRAY_ARGUMENTS(call, QUANTILE_BLOCK),
                                  {0}};
    int64_t groups = divide_up(task.lines, task.width) * task.groups * task.fractions;
    return device_call_queue(call, 0, groups * items, false, arguments, error);
}
