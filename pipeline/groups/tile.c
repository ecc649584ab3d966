#include "pipeline/groups/tile.h"

#include "core/sizes.h"
#include "pipeline/groups/walk.h"
#include "pipeline/pass/shapes.h"
#include "pipeline/plan/tile_view.h"

/* Where a tile has a box of an edge's source, which it reads if it does not yet. */
static View view_of(const GroupTileLayout *self, Tile *tile, const Source *source, const Box *box)
{
    const Plan *plan = self->plan;
    IndexMap map = index_map_broadcast(&source->shape, source->reversed, box->size.rank);
    Box stored = index_map_box(&map, box);
    for (const Read *read = tile->read; read < tile->read + tile->reads; read++)
        if (plan->source[read->source] == source && box_equal(&read->box, &stored))
            return tile_view(&map, box, self->read, read->offset);
    int number = 0;
    while (plan->source[number] != source)
        number++;
    return tile_view(&map, box, self->read, tile_add_read(tile, plan, number, &stored));
}

/* Dense, along the kept axes that come before the last reduced one, then the reduced axes, and then
 * the rest. */
static void set_folding_strides(const GroupJob *job, const Shape *size, int64_t *stride)
{
    uint32_t inner = UINT32_MAX << (31 - __builtin_clz(job->reduced)) << 1;
    const uint32_t runs[] = {inner, job->reduced, ~(inner | job->reduced)};
    int64_t step = 1;
    for (int run = 0; run < COUNT_OF(runs); run++) {
        for (int axis = size->rank - 1; axis >= 0; axis--) {
            if (runs[run] >> axis & 1) {
                stride[axis] = step;
                step *= size->dim[axis];
            }
        }
    }
}

/* Counts along the reduced axes. */
static View position_view(const GroupJob *job, const Box *box)
{
    View view = {0};
    Shape along = shape_collapsed(&job->whole, ~job->reduced);
    shape_strides(&along, view.stride);
    for (int axis = 0; axis < along.rank; axis++) {
        view.stride[axis] *= job->reduced >> axis & 1;
        view.offset += (job->values.origin[axis] + box->start[axis]) * view.stride[axis] *
                       (int64_t)sizeof(int64_t);
    }
    return view;
}

static void add_load(const GroupTileLayout *self, Tile *tile, int number, const Edge *edge,
                     const Box *box, View output)
{
    View source[MAX_EDGE_SOURCES] = {0};
    for (int i = 0; i < edge->sources; i++)
        source[i] = view_of(self, tile, edge->source[i], box);
    if (number == NO_LOAD)
        return;
    const Program *program = &self->code->load[number];
    ProgramLaunch *launch = step_add_program(&tile->step, number);
    launch->size = box->size;
    launch->output = output;
    for (int i = 0; i < program->inputs; i++) {
        int tag = program->input[i].tag;
        launch->input[i] = tag == TAG_POSITION ? position_view(self->job, box) : source[tag];
    }
    launch_simplify(launch, program->inputs);
}

static BufferPlace read_place(const GroupTileLayout *self, const Tile *tile, const Source *source)
{
    const Read *read = tile->read;
    while (self->plan->source[read->source] != source)
        read++;
    return (BufferPlace){self->read, read->offset};
}

BufferPlace group_values_place(const GroupTileLayout *self, const Tile *tile, Folded folded)
{
    if (folded.is_read)
        return read_place(self, tile, self->job->values.source[folded.number]);
    return (BufferPlace){self->stored, program_output_offset(self->code->load, folded.number,
                                                             shape_elements(&tile->region.size))};
}

BufferPlace group_labels_place(const GroupTileLayout *self, const Tile *tile)
{
    Folded folded = self->code->label;
    return folded.is_read ? read_place(self, tile, self->job->labels.source[folded.number])
                          : (BufferPlace){self->stored, self->labels_at};
}

static void add_folds(const GroupTileLayout *self, Tile *tile)
{
    const GroupJob *job = self->job;
    const GroupPrograms *code = self->code;
    FoldExtents extents = group_extents(job, &tile->region.size);
    int64_t length = extents.outer * extents.inner;
    int folds = code->folding.outputs;
    for (int i = 0; i < folds + (code->needs_members && !job->known); i++) {
        RoutineLaunch *launch = &step_add(&tile->step, LAUNCH_ROUTINE)->routine;
        *launch = (RoutineLaunch){.arrays = i < folds ? GROUP_SECOND_VALUES + 1 : GROUP_VALUES,
                                  .argument = {i < folds ? i : COUNT_MEMBERS, extents.outer,
                                               extents.depth, extents.inner}};
        launch->array[GROUP_STATES].place =
            (BufferPlace){BUFFER_OUTPUT, group_states_offset(code, i, job->groups, length)};
        launch->array[GROUP_WORKSPACE].place = (BufferPlace){BUFFER_SCRATCH, self->workspace_at};
        launch->array[GROUP_LABELS].place = group_labels_place(self, tile);
        for (int k = 0; i < folds && k < 2; k++)
            launch->array[GROUP_VALUES + k].place =
                group_values_place(self, tile, code->value[i][k]);
    }
    tile->step.output_bytes = group_states_bytes(code, job, job->groups, length);
}

void group_describe_tile(const GroupTileLayout *self, Tile *tile)
{
    const GroupJob *job = self->job;
    tile_clear(tile);
    /* The labels are read first, so that a source of both edges is found with the labels' box. */
    Box labels = group_labels_box(job->reduced, &tile->region);
    View output = {self->stored, .offset = self->labels_at};
    shape_strides(&labels.size, output.stride);
    add_load(self, tile, self->code->loads_labels, &job->labels, &labels, output);
    output.offset = 0;
    set_folding_strides(job, &tile->region.size, output.stride);
    add_load(self, tile, self->code->loads_values, &job->values, &tile->region, output);
    /* Only a tile that has some output is absorbed. */
    tile->step.output_bytes = max64(self->workspace_at, 1);
    if (self->folds)
        add_folds(self, tile);
}
