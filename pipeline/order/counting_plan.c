#include "pipeline/order/counting_plan.h"

#include "core/sizes.h"

#include <stdio.h>

static int element_size(const CountingPlan *self)
{
    return (int)program_output_bytes(&self->program);
}

/* Each line's part of a tile is made contiguous. */
static void add_launch(const CountingPlan *self, Tile *tile)
{
    const Shape *size = &tile->box.size;
    View source[MAX_EDGE_SOURCES] = {0};
    edge_add_reads(&self->load, &self->base, tile, &tile->box, source);
    View output = {.buffer = BUFFER_OUTPUT};
    int64_t along = 1;
    int64_t across = shape_depth(size, self->folded);
    for (int axis = size->rank - 1; axis >= 0; axis--) {
        int64_t *stride = self->folded >> axis & 1 ? &along : &across;
        output.stride[axis] = *stride;
        *stride *= size->dim[axis];
    }
    edge_add_launch(&self->base, tile, 0, size, source, NULL, &output);
    tile->step.output_bytes = shape_elements(size) * element_size(self);
}

static bool arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    (void)sink, (void)error;
    CountingPlan *self = (CountingPlan *)plan;
    const Shape *space = &self->band.size;
    TileConstraints constraints = {.target = max64(budget->chunk_bytes / element_size(self), 1),
                                   .deep = self->folded};
    int64_t bytes = element_size(self);
    for (int i = 0; i < self->load.sources; i++) {
        const Source *source = self->load.source[i];
        IndexMap map = index_map_broadcast(&source->shape, source->reversed, space->rank);
        constrain_to_source(&constraints, source, &map);
        bytes += source_element_size(source);
    }
    constraints.limit = clamp64(budget->largest_tile / bytes, 1, MAX_LAUNCH_ELEMENTS);
    Launch launch;
    Tile largest = {.box.size = choose_tile(space, &constraints), .step.launch = &launch};
    add_launch(self, &largest);
    plan->parts = tile_count(space, &largest.box.size);
    plan->slot = (RingSize){(int)min64(plan->parts, INT32_MAX), largest.step.input_bytes,
                            largest.step.output_bytes};
    self->walk = tile_walk(&self->band, &largest.box.size);
    self->tiles_done = 0;
    snprintf(plan->notes, sizeof plan->notes, "narrowing quantiles down, tiles of %.100s",
             shape_text(&largest.box.size).text);
    return true;
}

static bool next(Plan *plan, Tile *tile)
{
    CountingPlan *self = (CountingPlan *)plan;
    if (!tile_walk_next(&self->walk, &tile->box))
        return false;
    tile_clear(tile);
    add_launch(self, tile);
    tile->progress = (double)++self->tiles_done / (double)plan->parts;
    return true;
}

/* Takes a line's part of a tile, one stretch of equal labels at a time. Its groups are the search's
 * lines from `first` on, `step` apart. */
static void add_labelled(const CountingPlan *self, char *counters, const Runs *runs, int64_t first,
                         int64_t step, const char *values)
{
    int size = element_size(self);
    for (int64_t run = 0; run < runs->count; run++, values += runs->length * size) {
        const int32_t *label = self->label + runs_offset(runs, run);
        for (int64_t start = 0, end = 0; start < runs->length; start = end) {
            while (end < runs->length && label[end] == label[start])
                end++;
            if (counting_plan_wants(self, label[start]))
                radix_search_add(self->search, counters,
                                 first + (label[start] - self->first_group) * step,
                                 values + start * size, end - start);
        }
    }
}

static bool absorb(Plan *plan, const Tile *tile, char *output, Error *error)
{
    (void)error;
    const CountingPlan *self = (CountingPlan *)plan;
    Box lines = box_counted_from(&tile->box, &self->band);
    Box part = tile->box;
    for (int axis = 0; axis < part.size.rank; axis++) {
        Box *collapsed = self->folded >> axis & 1 ? &lines : &part;
        collapsed->start[axis] = 0;
        collapsed->size.dim[axis] = 1;
    }
    Shape numbered = shape_collapsed(&self->band.size, self->folded);
    int group_axis = __builtin_ctz(self->folded);
    numbered.dim[group_axis] = self->groups;
    int64_t stride[MAX_RANK];
    shape_strides(&numbered, stride);
    Runs numbers = box_runs(&lines, &numbered);
    Runs labels = box_runs(&part, &self->line);
    int64_t count = shape_elements(&part.size);
    char *counters = radix_search_borrow(self->search);
    for (int64_t run = 0; run < numbers.count; run++) {
        int64_t first = runs_offset(&numbers, run);
        for (int64_t line = first; line < first + numbers.length; line++) {
            if (self->label)
                add_labelled(self, counters, &labels, line, stride[group_axis], output);
            else
                radix_search_add(self->search, counters, line, output, count);
            output += count * element_size(self);
        }
    }
    radix_search_return(self->search, counters);
    return true;
}

void counting_plan_init(CountingPlan *plan)
{
    static const PlanOps OPS = {arrange, next, .absorb = absorb};
    plan->base = (Plan){&OPS, .work = {&plan->program, 1, .rank = plan->line.rank},
                        .most_launches = 1, .ring_share = 1};
    for (int i = 0; i < plan->load.sources; i++)
        plan_add_source(&plan->base, plan->load.source[i]);
}
