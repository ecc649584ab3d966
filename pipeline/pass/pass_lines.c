#include "pipeline/pass/pass_lines.h"

#include "core/sizes.h"

static int64_t input_bytes(const PassCode *code, int group, const Shape *tile)
{
    const Group *own = &code->pass->group[group];
    Box region = group_region(code->pass, own, &(Box){.size = *tile});
    Shape input = spanning_input(own->spanning, &region.size);
    return shape_elements(&input) * dtype_size(code->group[group].kernel.input);
}

static Shape output_shape(const Pass *pass, int group, const Shape *tile)
{
    Box region = group_region(pass, &pass->group[group], &(Box){.size = *tile});
    return spanning_output(pass->group[group].spanning, &region.size);
}

static int64_t output_bytes(const PassCode *code, int group, const Shape *tile)
{
    Shape output = output_shape(code->pass, group, tile);
    return shape_elements(&output) * dtype_size(code->group[group].kernel.output);
}

static int64_t count_lines(const Pass *pass, int group, const Shape *tile)
{
    Shape output = output_shape(pass, group, tile);
    return shape_depth(&output, ~spanning_axes(pass->group[group].spanning));
}

int64_t lines_bytes(const PassCode *code, const Shape *tile)
{
    int64_t bytes = 0;
    for (int i = 0; i < code->pass->groups; i++)
        if (code->pass->group[i].spanning)
            bytes += input_bytes(code, i, tile) + output_bytes(code, i, tile);
    return bytes;
}

Box lines_loaded(const Pass *pass, int group, const Box *region)
{
    Box loaded = group_region(pass, &pass->group[group], region);
    Shape input = spanning_input(pass->group[group].spanning, &loaded.size);
    for (int axis = 0; axis < input.rank; axis++)
        loaded.size.dim[axis] = min64(loaded.size.dim[axis], input.dim[axis]);
    return loaded;
}

static bool lies_as_lines(const Spanning *spanning, const Shape *shape, const int64_t *stride)
{
    int64_t wanted[MAX_RANK];
    spanning_strides(spanning, shape, wanted);
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dim[axis] > 1 && stride[axis] != wanted[axis])
            return false;
    return true;
}

static bool is_loaded_already(const PassPlan *self, int group, const Tile *largest)
{
    const Pass *pass = self->code->pass;
    const Spanning *spanning = pass->group[group].spanning;
    const Program *loading = &self->code->program[self->code->group[group].folding];
    Box loaded = lines_loaded(pass, group, &largest->region);
    Shape input = spanning_input(spanning, &loaded.size);
    if (!program_only_copies(loading) || !shape_equal(&loaded.size, &input))
        return false;
    View view = pass_bound_view(self, largest, loading->input[0].tag);
    return view.buffer != BUFFER_OPERANDS && lies_as_lines(spanning, &input, view.stride) &&
           self->code->binding[loading->input[0].tag].kind != BOUND_TO_LOCAL;
}

static bool is_stored_already(const PassCode *code, int group, const Shape *tile)
{
    const Spanning *spanning = code->pass->group[group].spanning;
    int64_t stride[MAX_RANK];
    shape_strides(tile, stride);
    return code->stores == 1 && code->pass->root == spanning->term &&
           program_only_copies(&code->program[code->launches - 1]) &&
           lies_as_lines(spanning, tile, stride);
}

void lines_place(PassPlan *self, int group, const Tile *largest)
{
    GroupPlace *place = &self->group[group];
    const Shape *tile = &largest->region.size;
    int64_t *end = &self->base.work.resident_bytes[BUFFER_SCRATCH];
    place->skips_load = is_loaded_already(self, group, largest);
    place->skips_store = is_stored_already(self->code, group, tile);
    place->states = round_up(*end, READ_ALIGNMENT);
    *end = place->states + (place->skips_load ? 0 : input_bytes(self->code, group, tile));
    place->results = round_up(*end, READ_ALIGNMENT);
    *end = place->results + (place->skips_store ? 0 : output_bytes(self->code, group, tile));
}

void lines_add_work(PassPlan *self, const Budget *budget)
{
    const Pass *pass = self->code->pass;
    Work *work = &self->base.work;
    if (!pass->spannings)
        return;
    int64_t room = budget->resident - work->resident_bytes[BUFFER_OPERANDS];
    int64_t scratch = work->resident_bytes[BUFFER_SCRATCH];
    work->scratch_copies =
        budget->on_device ? 1 : (int)clamp64(room / 2 / max64(scratch, 1), 1, budget->threads);
    work->working_bytes = (work->scratch_copies - 1) * scratch;
    room = (room - work->scratch_copies * scratch) / __builtin_popcount(pass->spannings);
    work->transform = self->transform;
    for (int i = 0; i < pass->groups; i++) {
        if (!pass->group[i].spanning)
            continue;
        Transform *transform = &self->transform[self->group[i].kernel = work->transforms++];
        *transform = self->code->group[i].kernel.transform;
        transform->most_lines = count_lines(pass, i, &self->walk.tile);
        work->working_bytes +=
            plan_allow_transform(transform, count_lines(pass, i, &pass->space), room, budget);
    }
}

View lines_result(const PassPlan *self, int group, const Box *region)
{
    const GroupPlace *place = &self->group[group];
    View view = {place->skips_store ? BUFFER_OUTPUT : BUFFER_SCRATCH,
                 .offset = place->skips_store ? 0 : place->results};
    Shape output = output_shape(self->code->pass, group, &region->size);
    spanning_strides(self->code->pass->group[group].spanning, &output, view.stride);
    return view;
}

static BufferPlace add_load(const PassPlan *self, int group, Tile *tile)
{
    const Pass *pass = self->code->pass;
    int program = self->code->group[group].folding;
    if (self->group[group].skips_load) {
        View view = pass_bound_view(self, tile, self->code->program[program].input[0].tag);
        return (BufferPlace){view.buffer, view.offset};
    }
    BufferPlace place = {BUFFER_SCRATCH, self->group[group].states};
    Box loaded = lines_loaded(pass, group, &tile->region);
    Shape input = spanning_input(pass->group[group].spanning, &loaded.size);
    if (!shape_equal(&loaded.size, &input))
        step_add(&tile->step, LAUNCH_CLEAR)->clear =
            (Clear){place, input_bytes(self->code, group, &tile->region.size)};
    View lines = {place.buffer, .offset = place.offset};
    spanning_strides(pass->group[group].spanning, &input, lines.stride);
    pass_add_launch(self, tile, program, &loaded.size, lines);
    return place;
}

void lines_add_launches(const PassPlan *self, int group, Tile *tile)
{
    BufferPlace input = add_load(self, group, tile);
    View output = lines_result(self, group, &tile->region);
    step_add(&tile->step, LAUNCH_TRANSFORM)->transform = (TransformLaunch){
        self->group[group].kernel, count_lines(self->code->pass, group, &tile->region.size), input,
        (BufferPlace){output.buffer, output.offset}};
}
