#include "pipeline/gemm/plan.h"

#include "core/sizes.h"
#include "kernels/host/launch.h"
#include "pipeline/gemm/speed.h"
#include "pipeline/gemm/sums.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Seconds for a multiply-add on one core, roughly; they only steer the choice of engine. */
#define SECONDS_PER_FLOAT32_TERM 2.5e-11
#define SECONDS_PER_INTEGER_TERM 2e-9

/* The share of the engine's memory that its kernels get for working copies. */
enum { SCRATCH_SHARE = 8 };

/* A tile may load a piece of each panel, in two launches if that is complex, multiply, and emit a
 * piece of the result. */
enum { LAUNCHES_PER_TILE = 6, RING_SHARE = 8 };

/* A tile that holds a whole product may take so many times the bytes of a transfer, and one part in
 * so many of the largest tile, which leaves slots for many threads. */
enum { OWNING_TILE_FACTOR = 16, OWNING_TILE_SHARE = 4 };
/* In elements: runs that are cheap to write to an output. */
enum { SHORTEST_WRITE = 4096 };

/* More would balance unequal devices better, but load the panels more often. */
enum { BLOCKS_PER_DEVICE = 4 };

typedef struct {
    Plan base;
    GemmSchedule schedule;
    BlockOrder order;
    Program program[GEMM_PROGRAMS];
} Gemm;

static bool build_programs(Gemm *self, const GemmJob *job, DType *stored, DType *nominal,
                           Error *error)
{
    const GemmLayout *layout = &self->schedule.layout;
    GemmSums sums = gemm_sums(job, max64(job->whole_depth, layout->depth));
    const DType held[] = {job->a_type.held, job->b_type.held};
    Work *work = &self->base.work;
    *work = (Work){
        .program = self->program,
        .programs = GEMM_PANELS,
        .rank = layout->stack.rank + 2,
        .has_products = true,
        .products = {.element = sums.panel,
                     .is_signed = {dtype_kind(held[0]) == 'i', dtype_kind(held[1]) == 'i'},
                     .whole_elements = layout->rows * layout->columns * layout->right.line_parts,
                     .whole_depth = layout->depth * layout->right.depth_parts,
                     .precision = job->precision,
                     .from_float16 = held[0] == DTYPE_FLOAT16 && held[1] == DTYPE_FLOAT16},
    };
    for (int i = PROGRAM_LEFT; i <= PROGRAM_RIGHT; i++) {
        if (!gemm_build_load(&self->program[i], i == PROGRAM_LEFT ? &layout->left : &layout->right,
                             sums.panel, work->products.is_signed[i], job->dtype, job->overflow,
                             error))
            return false;
        self->program[i].subject =
            i == PROGRAM_LEFT ? "the left side of a product" : "the right side of a product";
    }
    gemm_build_fill(&self->program[PROGRAM_FILL], sums.panel);
    return gemm_build_store(&self->program[PROGRAM_EMIT], job, sums, stored, nominal, error);
}

/* Of one element of each source, or of each that is full. */
static int64_t element_bytes(const MappedEdge *mapped, bool only_full)
{
    int64_t bytes = 0;
    for (int i = 0; i < mapped->edge.sources; i++)
        if (!only_full || edge_source_is_full(mapped, i))
            bytes += dtype_size(mapped->edge.source[i]->dtype);
    return bytes;
}

static bool has_stream(const MappedEdge *mapped)
{
    bool found = false;
    for (int i = 0; i < mapped->edge.sources; i++)
        found |= mapped->edge.source[i]->sequential;
    return found;
}

/* Along the last axis of a map's space or the one before it; 0 if there are no chunks. */
static int64_t matrix_chunk(const IndexMap *map, const Shape *chunks, bool last)
{
    Shape mapped = index_map_chunks(map, chunks);
    return mapped.rank ? mapped.dim[mapped.rank - 2 + last] : 0;
}

static BlockSide block_side(const GemmSide *side)
{
    const MappedEdge *load = &side->load;
    /* Cutting chunks costs the most, so a full source that has them decides. */
    int lead = side->largest;
    for (int i = 0; i < load->edge.sources && load->edge.source[lead]->storage.chunks.rank == 0;
         i++)
        lead = edge_source_is_full(load, i) ? i : lead;
    const Shape *chunks = &load->edge.source[lead]->storage.chunks;
    return (BlockSide){max64(element_bytes(load, true), 1), side->along_depth, has_stream(load),
                       matrix_chunk(&load->source_map[lead], chunks, !side->along_depth),
                       matrix_chunk(&load->source_map[lead], chunks, side->along_depth)};
}

static int64_t wanted_blocks(const Budget *budget)
{
    return budget->devices > 1 ? BLOCKS_PER_DEVICE * budget->devices : 1;
}

static int64_t sum_size(const Gemm *self)
{
    return (int64_t)kind_size(product_sum_kind(self->base.work.products.element)) *
           self->schedule.layout.right.line_parts;
}

static BlockProblem pose_blocks(const Gemm *self, const Sink *sink, const Budget *budget,
                                int64_t memory)
{
    const GemmLayout *layout = &self->schedule.layout;
    Kind element = self->base.work.products.element;
    BlockProblem problem = {
        .rows = layout->rows,
        .columns = layout->columns,
        .depth = max64(layout->depth, 1),
        .left = block_side(&layout->left),
        .right = block_side(&layout->right),
        .symmetric = layout->symmetric,
        .output_in_order = sink->sequential || has_stream(&layout->store),
        .output_chunk_rows = matrix_chunk(&layout->store.map, &sink->chunks, false),
        .output_chunk_columns = matrix_chunk(&layout->store.map, &sink->chunks, true),
        .element_size = (int64_t)kind_size(element) * layout->left.depth_parts,
        .sum_size = sum_size(self),
        .memory = memory,
        .largest_buffer = budget->largest_buffer,
        .spare_host = shape_elements(&layout->stack) == 1 ? budget->spare_host : 0,
        .doubles_right = layout->right.line_parts == 2,
        .order = self->order,
    };
    /* Cutting a symmetric product doubles its work, which two devices would not make up for. */
    if (!layout->symmetric || budget->devices > 2)
        problem.wanted_blocks = divide_up(wanted_blocks(budget), shape_elements(&layout->stack));
    return problem;
}

static bool spool_edge(const MappedEdge *mapped, Error *error)
{
    for (int i = 0; i < mapped->edge.sources; i++)
        if (!source_spool(mapped->edge.source[i], error))
            return false;
    return true;
}

/* Spools the streams edge by edge, B's first, until some blocks fit. */
static bool settle_blocks(Gemm *self, const Sink *sink, const Budget *budget, int64_t memory,
                          Error *error)
{
    static const int ORDER[] = {PROGRAM_RIGHT, PROGRAM_LEFT, PROGRAM_EMIT};
    for (int i = 0;; i++) {
        BlockProblem problem = pose_blocks(self, sink, budget, memory);
        if (choose_blocks(&problem, &self->schedule.blocks))
            return true;
        if (i == COUNT_OF(ORDER))
            return fail(error, ERROR_UNAVAILABLE,
                        "no block of the product fits; raise --memory or --device-memory");
        if (!spool_edge(gemm_edge(&self->schedule.layout, ORDER[i]), error))
            return false;
    }
}

static bool should_spool_result(const Gemm *self, const Sink *sink, const Budget *budget,
                                int64_t memory)
{
    BlockProblem problem = pose_blocks(self, sink, budget, memory);
    return sink->sequential && !has_stream(&self->schedule.layout.store) &&
           output_order_is_dear(&problem, dtype_size(sink->dtype));
}

static Shape stack_block_of(const GemmLayout *layout, int64_t count)
{
    return choose_tile(&layout->stack, &(TileConstraints){.target = count, .limit = count});
}

/* Small matrices go several at a time. */
static Shape choose_stack_block(const GemmSchedule *schedule, const Budget *budget, int64_t memory)
{
    const GemmLayout *layout = &schedule->layout;
    const Blocks *blocks = &schedule->blocks;
    bool whole = blocks->rows == layout->rows && blocks->columns == layout->columns &&
                 blocks->depth >= layout->depth;
    int64_t bytes = min64(min64(memory, budget->largest_buffer), 8 * budget->chunk_bytes);
    int64_t count = whole ? max64(bytes / blocks->bytes, 1) : 1;
    return stack_block_of(
        layout, min64(count, divide_up(shape_elements(&layout->stack), wanted_blocks(budget))));
}

static int64_t owning_tile_limit(const Budget *budget)
{
    return min64(
        min64(OWNING_TILE_FACTOR * budget->chunk_bytes, budget->largest_tile / OWNING_TILE_SHARE),
        MAX_LAUNCH_ELEMENTS);
}

static bool has_chunks(const Plan *plan, const Sink *sink)
{
    bool found = sink->chunks.rank > 0;
    for (int i = 0; i < plan->sources; i++)
        found |= plan->source[i]->storage.chunks.rank > 0;
    return found;
}

/* Gives each tile some whole matrices of a stack, or else a block of one long product. */
static bool settle_side_by_side(Gemm *self, const Sink *sink, const Budget *budget, int64_t memory)
{
    GemmSchedule *schedule = &self->schedule;
    const GemmLayout *layout = &schedule->layout;
    Blocks *blocks = &schedule->blocks;
    if (budget->on_device || layout->depth == 0)
        return false;
    BlockProblem problem = pose_blocks(self, sink, budget, memory);
    TileBytes bytes = {budget->chunk_bytes, owning_tile_limit(budget),
                       sink->is_temporary ? 1 : SHORTEST_WRITE};
    *blocks = whole_tile_block(&problem);
    schedule->stack_block =
        stack_block_of(layout, max64(min64(bytes.target, bytes.limit / 2) / blocks->bytes, 1));
    if (blocks->bytes <= bytes.limit && !has_chunks(&self->base, sink) &&
        tile_count(&layout->stack, &schedule->stack_block) >= FEWEST_TILES_SIDE_BY_SIDE) {
        blocks->owns_left &=
            shape_elements(&layout->left.load.shape) > layout->rows * layout->depth;
        blocks->owns_right &=
            shape_elements(&layout->right.load.shape) > layout->columns * layout->depth;
        return true;
    }
    schedule->stack_block = stack_block_of(layout, 1);
    return choose_tile_blocks(&problem, bytes, blocks);
}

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
    int64_t most = max64(max64(output_bytes, element_bytes(mapped, false)), 1);
    int64_t usual = max64(output_bytes, element_bytes(mapped, true));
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
        plan->kept_bytes += shape_elements(&side->load.shape) * element_bytes(&side->load, true);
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
    panel->element_size = sum_size(self);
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

static void arrange_panels(Gemm *self, const Sink *sink, const Budget *budget)
{
    Plan *plan = &self->base;
    const Blocks *blocks = &self->schedule.blocks;
    /* It may have been arranged before. */
    memset(plan->work.resident_bytes, 0, sizeof plan->work.resident_bytes);
    plan->slot.input_bytes = plan->kept_bytes = 0;
    arrange_side(self, PROGRAM_LEFT, blocks->rows, budget);
    if (!blocks->shares_panel)
        arrange_side(self, PROGRAM_RIGHT, blocks->columns, budget);
    arrange_emit(self, sink, budget);
}

/* The blocks were chosen by their panels, and a slot may need far more for the work around those.
 */
static bool arrange_side_by_side(Gemm *self, const Sink *sink, const Budget *budget, int64_t memory)
{
    if (!settle_side_by_side(self, sink, budget, memory))
        return false;
    arrange_panels(self, sink, budget);
    const RingSize *slot = &self->base.slot;
    int64_t encoded = slot->output_bytes / dtype_size(sink->dtype) * sink->encoded_bytes;
    return slot->input_bytes + slot->output_bytes + encoded <=
           min64(2 * owning_tile_limit(budget), budget->largest_tile);
}

/* Leaves the rest of the engine's memory to its kernels. */
static void allow_working_memory(Gemm *self, const Budget *budget)
{
    Work *work = &self->base.work;
    int64_t room = budget->resident;
    for (int i = 0; i < RESIDENT_BUFFERS; i++)
        room -= work->resident_bytes[i];
    work->scratch_copies = 0;
    work->transform_bytes = 0;
    if (work->products.side_by_side) {
        /* Each thread's BLAS packs about as much again as its tile owns. */
        int64_t scratch = work->resident_bytes[BUFFER_SCRATCH];
        work->scratch_copies = (int)clamp64(room / (2 * scratch), 1, budget->threads);
        work->transform_bytes = (work->scratch_copies - 1) * scratch;
    }
    work->products.scratch_bytes = room - work->transform_bytes;
}

/* Enough tiles to tell a small job, which needs few slots, from a large one. */
static int count_first_tiles(const Gemm *self)
{
    enum { MANY = 128 };
    GemmSchedule rehearsal = self->schedule;
    Launch launches[LAUNCHES_PER_TILE] = {0};
    Tile tile = {.begins = true, .step.launch = launches};
    int count = 0;
    while (count < MANY && gemm_schedule_next(&rehearsal, &self->base, &tile))
        count++;
    return count;
}

static bool gemm_arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    Gemm *self = (Gemm *)plan;
    GemmSchedule *schedule = &self->schedule;
    const Blocks *blocks = &schedule->blocks;
    if (shape_elements(&schedule->layout.store.shape) == 0)
        return true;
    int64_t memory = budget->resident - budget->resident / SCRATCH_SHARE;
    ProductWork *products = &plan->work.products;
    products->side_by_side = arrange_side_by_side(self, sink, budget, memory);
    if (!products->side_by_side) {
        if (!settle_blocks(self, sink, budget, memory, error))
            return false;
        plan->wants_seekable_sink = should_spool_result(self, sink, budget, memory);
        if (plan->wants_seekable_sink)
            return true;
        schedule->stack_block = choose_stack_block(schedule, budget, memory);
        arrange_panels(self, sink, budget);
    }
    plan->cuts_chunks = blocks->rereads;
    schedule->devices = budget->devices;
    plan->work.programs = budget->devices > 1 ? GEMM_PROGRAMS : GEMM_PANELS;
    products->largest = gemm_product(schedule, &(Box){.size = schedule->stack_block}, blocks->rows,
                                     blocks->columns, blocks->depth);
    allow_working_memory(self, budget);
    plan->parts = gemm_schedule_blocks(schedule);
    gemm_schedule_start(schedule);
    plan->slot.slots = count_first_tiles(self);
    snprintf(plan->notes, sizeof plan->notes,
             "blocks of %" PRId64 "x%" PRId64 ", %" PRId64 " deep%s; passes over A: %" PRId64
             ", over B: %" PRId64 "%s",
             blocks->rows, blocks->columns, blocks->depth,
             products->side_by_side ? ", one to a thread" : "",
             blocks->keeps_left ? 1 : blocks->left_passes,
             blocks->keeps_right ? 1 : blocks->right_passes,
             blocks->shares_panel ? " (symmetric)" : "");
    return true;
}

static bool gemm_next(Plan *plan, Tile *tile)
{
    return gemm_schedule_next(&((Gemm *)plan)->schedule, plan, tile);
}

static Box locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    return gemm_schedule_locate(&((const Gemm *)plan)->schedule, tile, outcome);
}

static bool estimate(const Plan *plan, Engine *device, double *seconds, Error *error)
{
    return gemm_block_seconds(&((const Gemm *)plan)->schedule, device, seconds, error);
}

static int count_uses(const GemmLayout *layout, const Source *source)
{
    int uses = 0;
    for (int program = 0; program < GEMM_PANELS; program++) {
        const GemmEdge *edge = &gemm_edge(layout, program)->edge;
        for (int i = 0; !(program == PROGRAM_RIGHT && layout->symmetric) && i < edge->sources; i++)
            uses += edge->source[i] == source;
    }
    return uses;
}

/* Lists an edge's sources, and spools the streams that no blocks could read once and in order. */
static bool settle_edge(Gemm *self, const MappedEdge *mapped, int64_t outer, int64_t inner,
                        Error *error)
{
    const GemmLayout *layout = &self->schedule.layout;
    Box space = box_with_matrix(&(Box){.size = layout->stack}, 0, outer, 0, inner);
    for (int i = 0; i < mapped->edge.sources; i++) {
        Source *source = mapped->edge.source[i];
        plan_add_source(&self->base, source);
        bool may_stream = count_uses(layout, source) == 1 &&
                          shape_elements(&layout->store.shape) > 0 &&
                          index_map_is_in_order(&mapped->source_map[i], &space.size);
        if (!may_stream && !source_spool(source, error))
            return false;
    }
    return true;
}

static bool settle_side(Gemm *self, const GemmSide *side, int64_t lines, Error *error)
{
    int64_t depth = self->schedule.layout.depth;
    return settle_edge(self, &side->load, side->along_depth ? lines : depth,
                       side->along_depth ? depth : lines, error);
}

static bool settle_sources(Gemm *self, const GemmJob *job, Error *error)
{
    GemmLayout *layout = &self->schedule.layout;
    gemm_layout(job, layout);
    return settle_side(self, &layout->left, layout->rows, error) &&
           settle_side(self, &layout->right, layout->columns, error) &&
           settle_edge(self, &layout->store, layout->rows, layout->columns, error);
}

static Demand demand_of(const Gemm *self, const Result *result)
{
    const Plan *plan = &self->base;
    const GemmLayout *layout = &self->schedule.layout;
    Kind sum = product_sum_kind(plan->work.products.element);
    double elements = (double)shape_elements(&layout->store.shape);
    double per_term = sum == KIND_Triple ? SECONDS_PER_INTEGER_TERM
                                         : SECONDS_PER_FLOAT32_TERM * kind_size(sum) / 4;
    per_term *= layout->right.line_parts * layout->right.depth_parts;
    Demand demand = {
        .passes = 1,
        .host_seconds = elements * (double)layout->depth / (layout->symmetric ? 2 : 1) * per_term,
        .bytes_written = elements * dtype_size(result->dtype),
        .source = plan->source,
        .sources = plan->sources,
    };
    for (int i = 0; i < plan->sources; i++)
        demand.bytes_read +=
            (double)shape_elements(&plan->source[i]->shape) * dtype_size(plan->source[i]->dtype);
    for (int program = 0; program < GEMM_PANELS; program++) {
        const MappedEdge *mapped = gemm_edge(layout, program);
        if (mapped->edge.formula->terms > 1 && !(program == PROGRAM_RIGHT && layout->symmetric))
            demand.host_seconds += host_seconds_per_element(&self->program[program]) *
                                   (double)shape_elements(&mapped->shape);
    }
    work_add_needs(&plan->work, &demand.needs);
    return demand;
}

const GemmSchedule *gemm_plan_schedule(const Plan *plan)
{
    return &((const Gemm *)plan)->schedule;
}

void gemm_plan_set_order(Plan *plan, BlockOrder order)
{
    ((Gemm *)plan)->order = order;
}

Plan *gemm_plan(const GemmJob *job, Result *result, DType *nominal, Demand *demand, Error *error)
{
    static const PlanOps OPS = {
        .arrange = gemm_arrange, .next = gemm_next, .locate = locate, .estimate = estimate};
    Gemm *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Plan *plan = &self->base;
    *plan = (Plan){&OPS, .most_launches = LAUNCHES_PER_TILE, .ring_share = RING_SHARE,
                   .has_long_parts = true};
    if (!settle_sources(self, job, error) ||
        !build_programs(self, job, &result->dtype, nominal, error)) {
        free(self);
        return NULL;
    }
    result->shape = self->schedule.layout.store.shape;
    result->inherited = inherited_storage(plan->source, plan->sources, &result->shape);
    *demand = demand_of(self, result);
    return plan;
}
