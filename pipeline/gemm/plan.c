#include "pipeline/gemm/plan.h"

#include "core/sizes.h"
#include "pipeline/gemm/branch.h"
#include "pipeline/gemm/sums.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Seconds for a multiply-add on one core, roughly; they only steer the choice of engine. */
#define SECONDS_PER_FLOAT32_TERM 2.5e-11
#define SECONDS_PER_INTEGER_TERM 2e-9

/* The share of the engine's memory that its kernels get for working copies. */
enum { SCRATCH_SHARE = 8 };

/* A tile loads a piece of a panel, in two launches if that is complex, emits a piece of the
 * result, and multiplies. */
enum { LAUNCHES_PER_TILE = 4, RING_SHARE = 8 };

/* More would balance unequal devices better, but load the panels more often. */
enum { BLOCKS_PER_DEVICE = 4 };

typedef struct {
    Plan base;
    GemmSchedule schedule;
    BlockQueue queue; /* if it branches */
    Source *addend;
    Program program[GEMM_PROGRAMS];
} Gemm;

static bool is_signed(const Source *source)
{
    return dtype_kind(source->dtype) == 'i';
}

static bool build_programs(Gemm *self, const GemmJob *job, DType *stored, Error *error)
{
    Plan *plan = &self->base;
    const GemmLayout *layout = &self->schedule.layout;
    GemmSums sums = gemm_sums(job, max64(job->whole_depth, layout->depth));
    Kind panel = sums.panel;
    Expression emit = expression_begin(&self->program[PROGRAM_EMIT], job->dtype, job->overflow);
    emit.fill = job->keeps_sums ? NULL : &job->fill;
    *stored = gemm_store_result(&emit, job, sums);
    gemm_build_load(&self->program[PROGRAM_LEFT], &layout->left, panel);
    gemm_build_load(&self->program[PROGRAM_RIGHT], &layout->right, panel);
    plan->work = (Work){
        .program = self->program,
        .programs = GEMM_PROGRAMS,
        .rank = layout->stack.rank + 2,
        .has_products = true,
        .products = {.element = panel,
                     .is_signed = {is_signed(job->a), is_signed(job->b)},
                     .whole_elements = layout->rows * layout->columns * layout->right.line_parts,
                     .whole_depth = layout->depth * layout->right.depth_parts,
                     .precision = job->precision,
                     .from_float16 =
                         job->a->dtype == DTYPE_FLOAT16 && job->b->dtype == DTYPE_FLOAT16},
    };
    return expression_check(&emit, error);
}

/* Along the last axis of a map's space or the one before it; 0 if there are no chunks. */
static int64_t matrix_chunk(const AxisMap *map, const Shape *chunks, bool last)
{
    Shape mapped = axis_map_chunks(map, chunks);
    return mapped.rank ? mapped.dim[mapped.rank - 2 + last] : 0;
}

static BlockSide block_side(const GemmSide *side)
{
    const Shape *chunks = &side->source->storage.chunks;
    return (BlockSide){dtype_size(side->source->dtype), side->along_depth, side->source->sequential,
                       matrix_chunk(&side->map, chunks, !side->along_depth),
                       matrix_chunk(&side->map, chunks, side->along_depth)};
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

static bool find_blocks(Gemm *self, const Sink *sink, const Budget *budget, int64_t memory)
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
        .output_in_order = sink->sequential || (self->addend && self->addend->sequential),
        .output_chunk_rows = matrix_chunk(&layout->result_map, &sink->chunks, false),
        .output_chunk_columns = matrix_chunk(&layout->result_map, &sink->chunks, true),
        .element_size = (int64_t)kind_size(element) * layout->left.depth_parts,
        .sum_size = sum_size(self),
        .memory = memory,
        .largest_buffer = budget->largest_buffer,
        .spare_host = shape_elements(&layout->stack) == 1 ? budget->spare_host : 0,
        .doubles_right = layout->right.line_parts == 2,
    };
    /* Cutting a symmetric product doubles its work, which two devices would not make up for. */
    if (!layout->symmetric || budget->devices > 2)
        problem.wanted_blocks = divide_up(wanted_blocks(budget), shape_elements(&layout->stack));
    return choose_blocks(&problem, &self->schedule.blocks);
}

/* Spools the streams one by one, B first, until some blocks fit. */
static bool settle_blocks(Gemm *self, const Sink *sink, const Budget *budget, int64_t memory,
                          Error *error)
{
    const GemmLayout *layout = &self->schedule.layout;
    Source *streams[] = {layout->right.source, layout->left.source, self->addend};
    for (int i = 0; !find_blocks(self, sink, budget, memory); i++) {
        if (i == COUNT_OF(streams))
            return fail(error, ERROR_UNAVAILABLE,
                        "no block of the product fits; raise --memory or --device-memory");
        if (streams[i] && !source_spool(streams[i], error))
            return false;
    }
    return true;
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
    count = min64(count, divide_up(shape_elements(&layout->stack), wanted_blocks(budget)));
    return choose_tile(&layout->stack, &(TileConstraints){.target = count, .limit = count});
}

/* Sizes the pieces of a panel that holds `box`, and returns the elements of one. */
static int64_t choose_piece(Panel *panel, const Box *box, TileConstraints constraints,
                            int64_t element_bytes, const Budget *budget)
{
    assert(element_bytes > 0);
    /* A tile may carry a piece of a panel, one of the addend and one of the result. */
    constraints.target = max64(budget->chunk_bytes / element_bytes, 1);
    constraints.limit = clamp64((budget->largest_tile / 3 - READ_ALIGNMENT) / element_bytes, 1,
                                MAX_LAUNCH_ELEMENTS);
    panel->piece = choose_tile(&box->size, &constraints);
    panel->cluster = panel->piece;
    for (int axis = 0; !constraints.in_order && axis < constraints.grain[0].rank; axis++)
        panel->cluster.dim[axis] = round_up(panel->piece.dim[axis], constraints.grain[0].dim[axis]);
    return shape_elements(&panel->piece);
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
    TileConstraints constraints = {0};
    constrain_to_source(&constraints, side->source, &side->map);
    int64_t size = dtype_size(side->source->dtype);
    panel->source = plan_add_source(plan, side->source);
    Spread spread = gemm_spread(side);
    panel->element_size = (int64_t)kind_size(plan->work.products.element) * spread.fast;
    plan->work.resident_bytes[program] =
        shape_elements(&box.size) * panel->element_size * spread.slow;
    plan->slot.input_bytes =
        max64(plan->slot.input_bytes, choose_piece(panel, &box, constraints, size, budget) * size);
    plan->cuts_chunks |= schedule->blocks.rereads;
    if (program == PROGRAM_LEFT ? schedule->blocks.keeps_left : schedule->blocks.keeps_right)
        plan->kept_bytes += shape_elements(&side->source->shape) * size;
}

static void arrange_emit(Gemm *self, const Sink *sink, const Budget *budget)
{
    Plan *plan = &self->base;
    GemmSchedule *schedule = &self->schedule;
    Panel *panel = &schedule->panel[PROGRAM_EMIT];
    Box box = box_with_matrix(&(Box){.size = schedule->stack_block}, 0, schedule->blocks.rows, 0,
                              schedule->blocks.columns);
    TileConstraints constraints = {.in_order = sink->sequential};
    constrain_to_chunks(&constraints, axis_map_chunks(&schedule->layout.result_map, &sink->chunks));
    int64_t addend_size = self->addend ? dtype_size(self->addend->dtype) : 0;
    if (self->addend)
        constrain_to_source(&constraints, self->addend, &schedule->layout.addend_map);
    int64_t size = program_output_bytes(&self->program[PROGRAM_EMIT]);
    int64_t widest = max64(size + sink->encoded_bytes, addend_size);
    int64_t elements = choose_piece(panel, &box, constraints, widest, budget);
    panel->source = self->addend ? plan_add_source(plan, self->addend) : -1;
    panel->element_size = sum_size(self);
    plan->work.resident_bytes[BUFFER_PRODUCT] = shape_elements(&box.size) * panel->element_size;
    plan->slot.input_bytes =
        round_up(plan->slot.input_bytes, READ_ALIGNMENT) + elements * addend_size;
    plan->slot.output_bytes = elements * size;
}

/* Enough tiles to tell a small job, which needs few slots, from a large one. */
static int count_first_tiles(const Gemm *self)
{
    enum { MANY = 128 };
    GemmSchedule rehearsal = self->schedule;
    gemm_schedule_start(&rehearsal);
    Launch launches[LAUNCHES_PER_TILE] = {0};
    Tile tile = {.step.launch = launches};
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
    if (shape_elements(&schedule->layout.result) == 0)
        return true;
    int64_t memory = budget->resident - budget->resident / SCRATCH_SHARE;
    if (!settle_blocks(self, sink, budget, memory, error))
        return false;
    schedule->stack_block = choose_stack_block(schedule, budget, memory);
    arrange_side(self, PROGRAM_LEFT, blocks->rows, budget);
    if (!blocks->shares_panel)
        arrange_side(self, PROGRAM_RIGHT, blocks->columns, budget);
    arrange_emit(self, sink, budget);

    ProductWork *products = &plan->work.products;
    products->largest = gemm_product(schedule, &(Box){.size = schedule->stack_block}, blocks->rows,
                                     blocks->columns, blocks->depth);
    products->scratch_bytes = budget->resident;
    for (int i = 0; i < RESIDENT_BUFFERS; i++)
        products->scratch_bytes -= plan->work.resident_bytes[i];
    plan->parts = gemm_schedule_blocks(schedule);
    plan->slot.slots = count_first_tiles(self);
    snprintf(
        plan->notes, sizeof plan->notes,
        "blocks of %" PRId64 "x%" PRId64 ", %" PRId64 " deep; passes over A: %" PRId64
        ", over B: %" PRId64 "%s",
        blocks->rows, blocks->columns, blocks->depth, blocks->keeps_left ? 1 : blocks->left_passes,
        blocks->keeps_right ? 1 : blocks->right_passes, blocks->shares_panel ? " (symmetric)" : "");
    return true;
}

static bool gemm_next(Plan *plan, Tile *tile)
{
    GemmSchedule *schedule = &((Gemm *)plan)->schedule;
    /* Not sooner, since branches copy it and start their own. */
    if (schedule->work_total == 0)
        gemm_schedule_start(schedule);
    return gemm_schedule_next(schedule, plan, tile);
}

static bool branch(Plan *plan, Engine *team, Plan **branches, Error *error)
{
    Gemm *self = (Gemm *)plan;
    return gemm_branch(plan, &self->schedule, &self->queue, team, branches, error);
}

static void abandon(Plan *plan, bool at_once)
{
    block_queue_abandon(&((Gemm *)plan)->queue, at_once);
}

/* Whether a stream could be read once and in order, given suitable blocks. */
static bool may_stream(const Gemm *self, const Source *source, const AxisMap *map, int64_t outer,
                       int64_t inner)
{
    const GemmLayout *layout = &self->schedule.layout;
    int uses = (source == layout->left.source) +
               (source == layout->right.source && !layout->symmetric) + (source == self->addend);
    Box space = box_with_matrix(&(Box){.size = layout->stack}, 0, outer, 0, inner);
    return uses <= 1 && shape_elements(&layout->result) > 0 &&
           axis_map_is_in_order(map, &space.size);
}

static bool spool_side(const Gemm *self, const GemmSide *side, int64_t lines, Error *error)
{
    int64_t depth = self->schedule.layout.depth;
    return may_stream(self, side->source, &side->map, side->along_depth ? lines : depth,
                      side->along_depth ? depth : lines) ||
           source_spool(side->source, error);
}

static bool settle_sources(Gemm *self, const GemmJob *job, Error *error)
{
    GemmLayout *layout = &self->schedule.layout;
    Source *sources[] = {job->a, job->b, job->c};
    for (int i = 0; i < COUNT_OF(sources) && sources[i]; i++)
        plan_add_source(&self->base, sources[i]);
    gemm_layout(job, layout);
    return spool_side(self, &layout->left, layout->rows, error) &&
           spool_side(self, &layout->right, layout->columns, error) &&
           (!job->c ||
            may_stream(self, job->c, &layout->addend_map, layout->rows, layout->columns) ||
            source_spool(job->c, error));
}

static Demand demand_of(const Gemm *self, const Result *result)
{
    const Plan *plan = &self->base;
    const GemmLayout *layout = &self->schedule.layout;
    Kind sum = product_sum_kind(plan->work.products.element);
    double elements = (double)shape_elements(&layout->result);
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
    work_add_needs(&plan->work, &demand.needs);
    return demand;
}

Plan *gemm_plan(const GemmJob *job, Result *result, Demand *demand, Error *error)
{
    static const PlanOps OPS = {
        .arrange = gemm_arrange, .next = gemm_next, .branch = branch, .abandon = abandon};
    Gemm *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Plan *plan = &self->base;
    *plan = (Plan){&OPS, .most_launches = LAUNCHES_PER_TILE, .ring_share = RING_SHARE};
    self->addend = job->c;
    plan->origin = job->origin;
    if (!settle_sources(self, job, error) || !build_programs(self, job, &result->dtype, error)) {
        free(self);
        return NULL;
    }
    result->shape = self->schedule.layout.result;
    result->inherited = inherited_storage(plan->source, plan->sources, &result->shape);
    *demand = demand_of(self, result);
    return plan;
}
