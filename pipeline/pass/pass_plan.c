#include "pipeline/pass/pass_plan.h"

#include "core/sizes.h"
#include "formats/internal/sink_bundle.h"
#include "kernels/reduction_finish.h"
#include "pipeline/pass/pass_lines.h"

bool input_can_stream(const Pass *pass, const PassInput *input)
{
    for (int axis = 0; axis < pass->space.rank && !spans_last_axes(pass); axis++)
        if (pass->spanned >> axis & 1 && input->map.axis[axis] != NO_AXIS)
            return false;
    Shape walked = shape_collapsed(&pass->space, pass->spanned);
    return index_map_is_in_order(&input->map, &walked) && shape_elements(&pass->space) != 0;
}

Box pass_input_region(const PassPlan *self, int input, const Box *region)
{
    const Pass *pass = self->code->pass;
    const int *stored = self->code->input[input].map.axis;
    Box own = *region;
    for (int axis = 0; axis < own.size.rank; axis++)
        if (pass->spanned >> axis & 1 && stored[axis] != NO_AXIS)
            own.size.dim[axis] = self->input[input].source->shape.dim[stored[axis]];
    return own;
}

void pass_add_reads(const PassPlan *self, Tile *tile)
{
    for (int i = 0; i < self->code->inputs; i++) {
        if (self->input[i].resident)
            continue;
        Box region = pass_input_region(self, i, &tile->region);
        Box box = index_map_box(&self->code->input[i].map, &region);
        tile_add_read(tile, &self->base, self->input[i].number, &box);
        if (self->input[i].slab.memory)
            tile->read[tile->reads - 1].slab = &self->input[i].slab;
    }
}

/* A view of what lies dense along the axes that are not folded. */
static View kept_view(const Box *region, uint32_t folded, BufferId buffer, int64_t offset)
{
    View view = {.buffer = buffer, .offset = offset};
    Shape kept = shape_collapsed(&region->size, folded);
    shape_strides(&kept, view.stride);
    for (int axis = 0; axis < kept.rank; axis++)
        view.stride[axis] = folded >> axis & 1 ? 0 : view.stride[axis];
    return view;
}

static View input_view(const PassPlan *self, const Tile *tile, int number)
{
    const InputPlace *place = &self->input[number];
    const IndexMap *map = &self->code->input[number].map;
    if (place->resident)
        return tile_view_within(map, &tile->region, &place->source->shape, BUFFER_OPERANDS,
                                place->offset, source_element_size(place->source));
    int read = 0;
    for (int i = 0; i < number; i++)
        read += !self->input[i].resident;
    if (self->has_device_slab)
        return device_slab_view(&self->device_slab, read, map, &tile->region,
                                source_element_size(place->source));
    Box region = pass_input_region(self, number, &tile->region);
    return tile_view(map, &region, BUFFER_INPUT, tile->read[read].offset);
}

/* Counts along the folded axes in the order of the reduction's own argument. */
static View position_view(const Pass *pass, const Group *group, const Box *region)
{
    const Shape *shape = group->local ? &group->shape : &pass->space;
    View view = {0};
    int64_t step = 1;
    for (int own = group->frame.rank - 1; own >= 0; own--) {
        int axis = group->frame.axis[own];
        if (axis == NO_AXIS || !(group->folded >> axis & 1))
            continue;
        view.stride[axis] = step;
        view.offset += region->start[axis] * step * (int64_t)sizeof(int64_t);
        step *= shape->dim[axis];
    }
    return view;
}

View pass_bound_view(const PassPlan *self, const Tile *tile, int tag)
{
    const PassCode *code = self->code;
    const Binding *binding = &code->binding[tag];
    if (binding->kind == BOUND_TO_INPUT)
        return input_view(self, tile, binding->number);
    if (binding->kind == BOUND_TO_LINES)
        return lines_result(self, binding->number, &tile->region);
    const Group *group = &code->pass->group[binding->number];
    if (binding->kind == BOUND_TO_POSITION)
        return position_view(code->pass, group, &tile->region);
    const Program *finishing = &code->program[code->group[binding->number].finishing];
    Box region = group_region(code->pass, group, &tile->region);
    int64_t results = shape_depth(&region.size, ~group->folded);
    View view = kept_view(&region, group->folded, BUFFER_INPUT,
                          self->group[binding->number].results +
                              program_output_offset(finishing, binding->output, results));
    /* Its user may be longer along a spanned axis. */
    for (int axis = 0; axis < region.size.rank; axis++)
        view.stride[axis] *= region.size.dim[axis] > 1;
    return view;
}

ProgramLaunch *pass_add_launch(const PassPlan *self, Tile *tile, int program, const Shape *size,
                               View output)
{
    ProgramLaunch *launch = step_add_program(&tile->step, program);
    launch->size = *size;
    launch->output = output;
    const Program *own = &self->code->program[program];
    for (int i = 0; i < own->inputs; i++)
        launch->input[i] = pass_bound_view(self, tile, own->input[i].tag);
    launch_simplify(launch, own->inputs);
    return launch;
}

static void add_reducing_launches(const PassPlan *self, int number, Tile *tile)
{
    const Group *group = &self->code->pass->group[number];
    const GroupCode *code = &self->code->group[number];
    const GroupPlace *place = &self->group[number];
    const Program *folding = &self->code->program[code->folding];
    Box region = group_region(self->code->pass, group, &tile->region);
    View states = kept_view(&region, group->folded, group->local ? BUFFER_INPUT : BUFFER_OUTPUT,
                            place->states);
    Shape size = shape_collapsed(&region.size, index_map_unpaired(&group->frame));
    ProgramLaunch *launch = pass_add_launch(self, tile, code->folding, &size, states);
    launch->copies = place->copies;
    launch->merges_copies = place->merges_copies;
    launch_order_for_folding(launch, folding->inputs, place->kept_inside);
    if (!group->local) {
        tile->step.output_bytes = launch_output_offset(launch, folding, folding->outputs);
        return;
    }
    launch = step_add_program(&tile->step, code->finishing);
    launch->output = (View){.buffer = BUFFER_INPUT, .offset = place->results};
    finishing_launch(launch, &self->code->program[launch->program], folding, &states,
                     shape_depth(&region.size, ~group->folded), place->copies);
}

void pass_add_launches(const PassPlan *self, Tile *tile)
{
    const Pass *pass = self->code->pass;
    bool is_stored = false;
    for (int i = 0; i < pass->groups; i++) {
        (pass->group[i].spanning ? lines_add_launches : add_reducing_launches)(self, i, tile);
        is_stored |= self->group[i].skips_store;
    }
    if (pass->root == NO_TERM)
        return;
    IndexMap map = index_map_inverse(&pass->root_frame);
    Shape size = shape_collapsed(&tile->region.size, index_map_unpaired(&pass->root_frame));
    const PassCode *code = self->code;
    tile->box = index_map_box(&map, &tile->region);
    int64_t elements = shape_elements(&tile->box.size);
    for (int i = 0; !is_stored && i < code->stores; i++)
        pass_add_launch(self, tile, code->launches - code->stores + i, &size,
                        tile_view(&map, &tile->region, BUFFER_OUTPUT,
                                  elements * sink_bundle_offset(code->dtype, code->stores, i)));
    tile->step.output_bytes =
        elements * sink_bundle_offset(code->dtype, code->stores, code->stores);
}

static bool next_resident_piece(PassPlan *self, Tile *tile)
{
    for (InputPlace *place = self->input; place < self->input + self->code->inputs; place++) {
        Box piece;
        if (!place->resident || !tile_walk_next(&place->pieces, &piece))
            continue;
        tile_add_read(tile, &self->base, place->number, &piece);
        tile->step.keeps_input = true;
        tile->step.kept_offset = place->offset + box_offset(&piece, &place->source->shape) *
                                                     source_element_size(place->source);
        tile->progress = 0;
        return true;
    }
    return false;
}

static bool next_slab_piece(PassPlan *self, Tile *tile)
{
    for (InputPlace *place = self->input; place < self->input + self->code->inputs; place++) {
        Read *read = tile->read;
        if (!place->slab.memory || !tile_walk_next(&place->pieces, &read->box))
            continue;
        *read = (Read){place->number, read->box, .slab = &place->slab, .fills = true};
        tile->reads = 1;
        tile->progress = 0;
        return true;
    }
    return false;
}

/* Each turn of the slabs waits for all of the one before. */
static void take_turn(PassPlan *self, Tile *tile, bool fills)
{
    if (fills != self->fills)
        self->before_turn = self->issued;
    self->fills = fills;
    tile->reads_after = self->before_turn;
}

static bool start_slab(PassPlan *self, Tile *tile)
{
    const Shape *space = &self->code->pass->space;
    Box slab;
    while (!tile_walk_next(&self->slabs, &slab)) {
        Box band = {.size = *space};
        bool banded = !shape_equal(&self->walk.band, space);
        if (self->bands.done || (banded && !tile_walk_next(&self->bands, &band)))
            return false;
        self->bands.done |= !banded;
        self->slabs = tile_walk(&band, &self->walk.slab);
    }
    self->tiles = tile_walk(&slab, &self->walk.tile);
    if (self->has_device_slab) {
        tile->region = slab;
        pass_add_reads(self, tile);
        device_slab_take_reads(&self->device_slab, tile);
    }
    for (int i = 0; i < self->code->inputs; i++) {
        InputPlace *place = &self->input[i];
        if (!place->slab.memory)
            continue;
        Box region = pass_input_region(self, i, &slab);
        Box stored = index_map_box(&self->code->input[i].map, &region);
        place->pieces = tile_walk(&stored, &place->slab.piece);
    }
    return true;
}

static bool next_tile(PassPlan *self, Tile *tile)
{
    const Pass *pass = self->code->pass;
    if (self->tiles.done && !start_slab(self, tile))
        return false;
    if (self->has_device_slab && device_slab_next(&self->device_slab, tile))
        return true;
    take_turn(self, tile, next_slab_piece(self, tile));
    if (self->fills)
        return true;
    tile_walk_next(&self->tiles, &tile->region);
    tile->after = self->resident_tiles;
    /* By the time of pass_complete, the slab may stand for the next one. */
    (self->has_device_slab ? pass_add_launches : pass_add_reads)(self, tile);
    for (int i = 0; i < pass->groups; i++)
        if (self->group[i].carry)
            tile->turn[i] = carry_admit(self->group[i].carry, &tile->region);
    self->elements_done += shape_elements(&tile->region.size);
    tile->progress = (double)self->elements_done / (double)shape_elements(&pass->space);
    return true;
}

static bool pass_next(Plan *plan, Tile *tile)
{
    PassPlan *self = (PassPlan *)plan;
    tile_clear(tile);
    bool found = next_resident_piece(self, tile) || next_tile(self, tile);
    self->issued += found;
    return found;
}

static bool pass_complete(const Plan *plan, Tile *tile, Error *error)
{
    PassPlan *self = (PassPlan *)plan;
    if (self->has_device_slab && !tile->step.keeps_input)
        device_slab_learn(&self->device_slab, tile);
    if (self->has_device_slab || tile->step.keeps_input || (tile->reads > 0 && tile->read[0].fills))
        return true;
    const Source *first = NULL;
    for (int i = 0; i < tile->reads; i++) {
        const Source *source = plan->source[tile->read[i].source];
        int64_t rows = tile->read[i].box.size.dim[0];
        if (!has_unknown_length(&source->shape))
            continue;
        if (first && rows != tile->region.size.dim[0])
            return fail(error, ERROR_DATA, "%s and %s differ in length", first->label,
                        source->label);
        first = source;
        tile->region.size.dim[0] = rows;
    }
    if (shape_elements(&tile->region.size) > 0)
        pass_add_launches(self, tile);
    else
        tile_clear(tile);
    return true;
}

static bool pass_absorb(Plan *plan, const Tile *tile, char *output, Error *error)
{
    PassPlan *self = (PassPlan *)plan;
    bool done = true;
    /* Other threads wait for this tile's turn in every group. */
    for (int i = 0; i < self->code->pass->groups; i++)
        if (self->group[i].carry)
            done &= carry_merge(self->group[i].carry, &tile->region, tile->turn[i],
                                output + self->group[i].states, error);
    return done;
}

static Box pass_locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    const PassPlan *self = (const PassPlan *)plan;
    const Pass *pass = self->code->pass;
    const Shapes *shapes = self->context->shapes;
    int program = tile->step.launch[outcome->fault_launch].program.program;
    IndexMap frame = pass->root_frame;
    Box region = tile->region;
    int term = pass->root;
    for (int i = 0; i < pass->groups; i++) {
        const Group *group = &pass->group[i];
        const GroupCode *code = &self->code->group[i];
        if (program == code->folding && group->spanning) {
            frame = group->frame;
            region = lines_loaded(pass, i, &tile->region);
            term = shapes->formula->term[group->spanning->term].argument[0];
        } else if (program == code->folding) {
            frame = group->frame;
            region = group_region(pass, group, &tile->region);
            term = reduced_term(shapes, __builtin_ctz(group->reductions));
        } else if (group->local && !group->spanning && program == code->finishing) {
            frame = result_frame(shapes, __builtin_ctz(group->reductions), &group->frame);
            region = group_region(pass, group, &tile->region);
            term = shapes->formula->reduction[__builtin_ctz(group->reductions)].term;
        }
    }
    return element_in_whole(shapes, term, frame_element(&frame, &region, outcome->fault_position));
}

void pass_plan_open(PassPlan *self, Context *context, PassCode *code, Source *const *array,
                    int64_t carried_bytes)
{
    static const PlanOps OPS = {pass_arrange, pass_next, pass_complete, pass_absorb,
                                .locate = pass_locate};
    const Pass *pass = code->pass;
    *self = (PassPlan){
        .context = context, .code = code, .array = array, .carried_bytes = carried_bytes};
    Plan *plan = &self->base;
    /* A spanning term adds a clear and a kernel to its program, and needs working memory. */
    *plan = (Plan){&OPS, .work = {code->program, code->launches, .rank = 1},
                   .most_launches = code->launches + 2 * __builtin_popcount(pass->spannings),
                   .ring_share = pass->spannings ? 2 : 1};
    for (int i = 0; i < code->inputs; i++) {
        const PassInput *input = &code->input[i];
        Source *source = (input->is_reduction ? array : context->shapes->operand)[input->number];
        self->input[i] = (InputPlace){source, plan_add_source(plan, source), .resident = false};
        /* Half of the memory is then left for what may be resident. */
        if (!input_can_stream(pass, input))
            plan->ring_share = 2;
    }
}

void pass_plan_close(PassPlan *self)
{
    for (int i = 0; i < COUNT_OF(self->group); i++)
        carry_close(self->group[i].carry);
    for (int i = 0; i < COUNT_OF(self->input); i++)
        slab_close(&self->input[i].slab);
}
