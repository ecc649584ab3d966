#include "pipeline/plan/plan.h"

#include "core/sizes.h"

#include <assert.h>

void demand_add_read(Demand *demand, const Source *source, bool spans_first_axis)
{
    double bytes = (double)max64(shape_elements(&source->shape), 0) * source_element_size(source);
    demand->bytes_read += bytes;
    demand->read_coded += source_is_coded(source) && !spans_first_axis ? bytes : 0;
}

int plan_add_source(Plan *plan, Source *source)
{
    for (int i = 0; i < plan->sources; i++)
        if (plan->source[i] == source)
            return i;
    assert(plan->sources < MAX_SOURCES);
    plan->source[plan->sources] = source;
    return plan->sources++;
}

void tile_clear(Tile *tile)
{
    tile->continues = tile->overlaps = false;
    tile->reads = 0;
    tile->after = tile->reads_after = 0;
    tile->step = (Step){.launch = tile->step.launch};
}

int64_t tile_add_read(Tile *tile, const Plan *plan, int source, const Box *box)
{
    assert(tile->reads < MAX_READS);
    int64_t offset = round_up(tile->step.input_bytes, READ_ALIGNMENT);
    tile->read[tile->reads++] = (Read){source, *box, .offset = offset};
    tile->step.input_bytes =
        offset + shape_elements(&box->size) * source_element_size(plan->source[source]);
    return offset;
}

int64_t plan_allow_transform(Transform *transform, int64_t lines, int64_t room,
                             const Budget *budget)
{
    TransformCost cost = budget->transform_cost(transform, budget->threads);
    int64_t fitting = min64((room - cost.tables) / cost.line, budget->largest_buffer / cost.piece);
    transform->at_once = clamp64(fitting, 1, min64(cost.useful_at_once, lines));
    return cost.tables + transform->at_once * cost.line;
}

Storage inherited_storage(Source *const *sources, int count, const Shape *shape)
{
    for (int i = 0; i < count; i++) {
        const Source *source = sources[i];
        Shape seen = source_shape(source);
        if (source->metadata && !source->storage.are_strips && shape_equal(&seen, shape)) {
            Storage storage = source->storage.is_virtual ? (Storage){0} : source->storage;
            if (source->reversed)
                storage.chunks = shape_reversed(&storage.chunks);
            return storage;
        }
    }
    return (Storage){0};
}
