#include "pipeline/gemm/buffers.h"

#include "core/sizes.h"

/* Finds a panel or block of `bytes` its place: resident, or else in each thread's scratch. */
static void place_panel(Gemm *self, int program, bool is_owned, int64_t bytes)
{
    Panel *panel = &self->schedule.panel[program];
    BufferId buffer = is_owned ? BUFFER_SCRATCH : (BufferId)program;
    int64_t *end = &self->base.work.resident_bytes[buffer];
    panel->is_owned = is_owned;
    panel->place = (BufferPlace){buffer, round_up(*end, READ_ALIGNMENT)};
    *end = panel->place.offset + bytes;
}

/* Sizes the pieces of a panel that holds `box`, and returns the input that one takes in a slot.
 * `output_bytes` are those of an element that leaves the engine. */
static int64_t choose_piece(Gemm *self, int program, const Box *box, TileConstraints constraints,
                            int64_t output_bytes, const Budget *budget)
{
    Panel *panel = &self->schedule.panel[program];
    const MappedEdge *mapped = gemm_edge(&self->schedule.layout, program);
    for (int i = 0; i < mapped->edge.sources; i++) {
        constrain_to_source(&constraints, mapped->edge.source[i], &mapped->source_map[i]);
        panel->source[i] = plan_add_source(&self->base, mapped->edge.source[i]);
    }
    int64_t most = max64(max64(output_bytes, edge_element_bytes(mapped, false)), 1);
    int64_t usual = max64(output_bytes, edge_element_bytes(mapped, true));
    /* A tile may carry a piece of a panel, one of the store's sources and one of the result. */
    constraints.target = max64(budget->chunk_bytes / (usual > 0 ? usual : most), 1);
    constraints.limit =
        clamp64((budget->largest_tile / 3 - READ_ALIGNMENT) / most, 1, MAX_LAUNCH_ELEMENTS);
    panel->piece = panel->is_owned ? box->size : choose_tile(&box->size, &constraints);
    panel->cluster = panel->piece;
    for (int axis = 0; !constraints.in_order && axis < constraints.grain[0].rank; axis++)
        panel->cluster.dim[axis] = round_up(panel->piece.dim[axis], constraints.grain[0].dim[axis]);
    int64_t bytes = 0;
    for (int i = 0; i < mapped->edge.sources; i++) {
        Box read = index_map_box(&mapped->source_map[i], &(Box){.size = panel->piece});
        bytes = round_up(bytes, READ_ALIGNMENT) +
                shape_elements(&read.size) * dtype_size(mapped->edge.source[i]->dtype);
    }
    return bytes;
}

static void arrange_side(Gemm *self, int program, int64_t lines, const Budget *budget)
{
    Plan *plan = &self->base;
    GemmSchedule *schedule = &self->schedule;
    const GemmSide *side =
        program == PROGRAM_LEFT ? &schedule->layout.left : &schedule->layout.right;
    Panel *panel = &schedule->panel[program];
    Box box = gemm_panel_box(side, (Box){.size = schedule->stack_block}, 0, lines, 0,
                             schedule->blocks.depth);
    Spread spread = gemm_spread(side);
    panel->element_size = (int64_t)kind_size(plan->work.products.element) * spread.fast;
    place_panel(self, program,
                program == PROGRAM_LEFT ? schedule->blocks.owns_left : schedule->blocks.owns_right,
                shape_elements(&box.size) * panel->element_size * spread.slow);
    int64_t bytes = choose_piece(self, program, &box, (TileConstraints){0}, 0, budget);
    /* A tile loads one piece, or all that it owns. */
    if (schedule->blocks.owns_left && panel->is_owned)
        bytes += round_up(plan->slot.input_bytes, READ_ALIGNMENT);
    plan->slot.input_bytes = max64(plan->slot.input_bytes, bytes);
    if (program == PROGRAM_LEFT ? schedule->blocks.keeps_left : schedule->blocks.keeps_right)
        plan->kept_bytes +=
            shape_elements(&side->load.shape) * edge_element_bytes(&side->load, true);
}

static void arrange_emit(Gemm *self, const Sink *sink, const Budget *budget)
{
    Plan *plan = &self->base;
    GemmSchedule *schedule = &self->schedule;
    Panel *panel = &schedule->panel[PROGRAM_EMIT];
    Box box = box_with_matrix(&(Box){.size = schedule->stack_block}, 0, schedule->blocks.rows, 0,
                              schedule->blocks.columns);
    TileConstraints constraints = {.in_order = sink->sequential};
    constrain_to_chunks(&constraints, index_map_chunks(&schedule->layout.store.map, &sink->chunks));
    int64_t size = program_output_bytes(&self->program[PROGRAM_EMIT]);
    panel->element_size = gemm_sum_size(self);
    place_panel(self, PROGRAM_EMIT, schedule->blocks.owns_sums,
                shape_elements(&box.size) * panel->element_size);
    plan->slot.input_bytes =
        round_up(plan->slot.input_bytes, READ_ALIGNMENT) +
        choose_piece(self, PROGRAM_EMIT, &box, constraints, size + sink->encoded_bytes, budget);
    plan->slot.output_bytes = shape_elements(&panel->piece) * size;
    if (blocks_side_by_side(&schedule->blocks) && !panel->is_owned) {
        schedule->partial_offset = round_up(plan->slot.input_bytes, READ_ALIGNMENT);
        plan->slot.input_bytes =
            schedule->partial_offset + plan->work.resident_bytes[BUFFER_PRODUCT];
    }
}

void gemm_arrange_panels(Gemm *self, const Budget *budget)
{
    Plan *plan = &self->base;
    const Blocks *blocks = &self->schedule.blocks;
    /* It may have been arranged before. */
    memset(plan->work.resident_bytes, 0, sizeof plan->work.resident_bytes);
    plan->slot.input_bytes = plan->kept_bytes = 0;
    arrange_side(self, PROGRAM_LEFT, blocks->rows, budget);
    if (!blocks->shares_panel)
        arrange_side(self, PROGRAM_RIGHT, blocks->columns, budget);
}

void gemm_arrange_buffers(Gemm *self, const Sink *sink, const Budget *budget)
{
    gemm_arrange_panels(self, budget);
    arrange_emit(self, sink, budget);
}

void gemm_allow_working_memory(Gemm *self, const Budget *budget)
{
    Work *work = &self->base.work;
    int64_t room = budget->resident;
    for (int i = 0; i < RESIDENT_BUFFERS; i++)
        room -= work->resident_bytes[i];
    work->scratch_copies = 0;
    work->working_bytes = 0;
    if (work->products.side_by_side) {
        /* Each thread's BLAS packs about as much again as its tile owns. */
        int64_t scratch = work->resident_bytes[BUFFER_SCRATCH];
        work->scratch_copies = (int)clamp64(room / (2 * scratch), 1, budget->threads);
        work->working_bytes = (work->scratch_copies - 1) * scratch;
    }
    work->products.scratch_bytes = room - work->working_bytes;
}
