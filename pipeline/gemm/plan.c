#include "pipeline/gemm/plan.h"

#include "core/sizes.h"
#include "pipeline/gemm/buffers.h"
#include "pipeline/gemm/demand.h"
#include "pipeline/gemm/fit.h"
#include "pipeline/gemm/speed.h"
#include "pipeline/gemm/sums.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A tile may load a piece of each panel, in two launches if that is complex, multiply, and emit a
 * piece of the result. */
enum { LAUNCHES_PER_TILE = 6, RING_SHARE = 8 };

static bool build_loads(Gemm *self, Kind panel, Error *error)
{
    const GemmLayout *layout = &self->schedule.layout;
    ProductWork *products = &self->base.work.products;
    products->element = panel;
    for (int i = PROGRAM_LEFT; i <= PROGRAM_RIGHT; i++) {
        if (!gemm_build_load(&self->program[i], i == PROGRAM_LEFT ? &layout->left : &layout->right,
                             panel, products->is_signed[i], self->wanted, self->overflow, error))
            return false;
        self->program[i].subject =
            i == PROGRAM_LEFT ? "the left side of a product" : "the right side of a product";
    }
    gemm_build_fill(&self->program[PROGRAM_FILL], panel);
    return true;
}

/* No more significant ones than float16 has. */
static bool has_few_bits(const Edge *side, DType held)
{
    const Source *source = side->source[0];
    return held == DTYPE_FLOAT16 || dtype_size(held) == 1 ||
           (side->formula->terms == 1 && source->is_widened && !source->is_unpacked);
}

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
        .products = {.is_signed = {dtype_kind(held[0]) == 'i', dtype_kind(held[1]) == 'i'},
                     .whole_elements = layout->rows * layout->columns * layout->right.line_parts,
                     .whole_depth = layout->depth * layout->right.depth_parts,
                     .precision = job->precision,
                     .is_complex = layout->left.depth_parts == 2,
                     .term_bits = gemm_term_bits(job),
                     .from_float16 =
                         has_few_bits(&job->a, held[0]) && has_few_bits(&job->b, held[1])},
    };
    self->wanted = job->dtype;
    self->overflow = job->overflow;
    self->host_panel = sums.panel;
    self->device_panel = gemm_device_panel(job, sums);
    return build_loads(self, sums.panel, error) &&
           gemm_build_store(&self->program[PROGRAM_EMIT], job, sums, stored, nominal, error);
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

void gemm_start(Gemm *self, const Budget *budget)
{
    Plan *plan = &self->base;
    GemmSchedule *schedule = &self->schedule;
    const Blocks *blocks = &schedule->blocks;
    ProductWork *products = &plan->work.products;
    plan->cuts_chunks = blocks->rereads;
    schedule->devices = budget->devices;
    plan->work.programs = budget->devices > 1 ? GEMM_PROGRAMS : GEMM_PANELS;
    products->largest = gemm_product(schedule, &(Box){.size = schedule->stack_block}, blocks->rows,
                                     blocks->columns, blocks->depth);
    gemm_allow_working_memory(self, budget);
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
}

static bool gemm_arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    Gemm *self = (Gemm *)plan;
    if (shape_elements(&self->schedule.layout.store.shape) == 0)
        return true;
    Kind panel = budget->on_device ? self->device_panel : self->host_panel;
    if ((panel != plan->work.products.element && !build_loads(self, panel, error)) ||
        !gemm_fit(self, sink, budget, error))
        return false;
    if (!plan->wants_seekable_sink)
        gemm_start(self, budget);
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
    return gemm_block_seconds(&((const Gemm *)plan)->schedule, &plan->work.products, device,
                              seconds, error);
}

static int count_uses(const GemmLayout *layout, const Source *source)
{
    int uses = 0;
    for (int program = 0; program < GEMM_PANELS; program++) {
        const Edge *edge = &gemm_edge(layout, program)->edge;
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
    *demand = gemm_demand(self, result);
    return plan;
}
