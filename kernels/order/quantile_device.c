#include "core/sizes.h"
#include "kernels/opencl/routine.h"
#include "kernels/order/quantile_routine.h"

extern const char cl_quantile_value[], cl_quantile[];

/* So many neighbouring lines make a GPU's reads whole, and so many elements keep an item busy. */
enum { MOST_ITEMS = 256, COALESCED_LINES = 32, ELEMENTS_PER_ITEM = 8 };

/* As in cl/quantile.cl. */
typedef struct {
    KeyRule rule;
    int64_t lines, length, inner, width;
    int64_t fractions, groups, has_members;
    int64_t skips_nan, is_median, is_single;
} QuantileTask;

bool quantile_build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    int bits = 8 * (int)((const QuantileRoutine *)routine)->quantiles.rule.bytes;
    Text source = {0};
    text_printf(&source,
                "#define Key u%d\n#define KEY_OF order_key_u%d\n#define IS_NAN is_nan_u%d\n"
                "#define MOST_ITEMS %d\n%s%s%s",
                bits, bits, bits, MOST_ITEMS, cl_order_keys, cl_quantile_value, cl_quantile);
    return device_routine_build(device, &source, (const char *[]){"quantiles", NULL}, MOST_ITEMS,
                                error);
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
