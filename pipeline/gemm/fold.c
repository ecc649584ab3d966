#include "pipeline/gemm/fold.h"

#include "core/sizes.h"
#include "kernels/host/launch.h"
#include "pipeline/gemm/schedule.h"
#include "pipeline/run/faults.h"

#include <stdlib.h>

/* Blocks are halved to make room for their states, but not below this many bytes. */
enum { SMALLEST_BLOCKS_BYTES = 2048 };

/* The product's plan, whose slots' outputs also hold the pass's inputs and then its states. */
typedef struct {
    Plan base;
    Plan *product;
    const Source *result;
    PassPlan *pass;
    int64_t states; /* bytes into a slot's output */
    int64_t register_bytes;
    HostProgram folding[]; /* by group */
} FoldPlan;

/* Whether some order of the blocks finishes results a few at a time. */
static bool finishes_early(const GemmLayout *layout, uint32_t folded)
{
    int rank = layout->store.shape.rank;
    return (folded && folded == axes_from_first(folded, rank)) ||
           (rank == layout->stack.rank + 2 && folded == 1U << layout->stack.rank);
}

bool gemm_can_fold(const Plan *product, const Pass *pass, int64_t carried_bytes)
{
    const GemmLayout *layout = &gemm_plan_schedule(product)->layout;
    if (pass->root != NO_TERM || !shape_equal(&pass->space, &layout->store.shape) ||
        pass->space.rank == 0 || shape_elements(&pass->space) == 0 ||
        layout->store.edge.sources > 0 ||
        product->sources + __builtin_popcount(pass->operands) + MAX_REDUCTIONS > MAX_SOURCES)
        return false;
    for (const Group *group = pass->group; group < pass->group + pass->groups; group++) {
        /* Twice, for complex numbers. */
        int64_t bytes = (int64_t)2 * MOST_STATE_BYTES * __builtin_popcount(group->reductions);
        bool fits = shape_depth(&pass->space, ~group->folded) <= carried_bytes / bytes;
        bool is_mirrored = !index_map_is_identity(&group->frame);
        if (is_mirrored || !(fits || finishes_early(layout, group->folded)))
            return false;
    }
    return true;
}

/* The schedule's order in a pass's words: its blocks are slabs, and their pieces are tiles. */
static Walk walk_of(const GemmSchedule *schedule)
{
    const GemmLayout *layout = &schedule->layout;
    const Blocks *blocks = &schedule->blocks;
    const IndexMap *map = &layout->store.map;
    Box stack = {.size = schedule->stack_block};
    Box block = box_with_matrix(&stack, 0, blocks->rows, 0, blocks->columns);
    Box columns = box_with_matrix(&stack, 0, layout->rows, 0, blocks->columns);
    Shape band =
        blocks->columns_outermost ? index_map_box(map, &columns).size : layout->store.shape;
    return (Walk){index_map_box(map, &(Box){.size = schedule->panel[PROGRAM_EMIT].piece}).size,
                  index_map_box(map, &block).size, band};
}

static bool arrange_product(FoldPlan *self, const Budget *budget, BlockOrder order, Error *error)
{
    Plan *product = self->product;
    Sink sink = {.dtype = self->result->dtype, .shape = self->result->shape, .is_temporary = true};
    gemm_plan_set_order(product, order);
    if (!product->ops->arrange(product, &sink, budget, error))
        return false;
    self->pass->walk = walk_of(gemm_plan_schedule(product));
    return true;
}

static bool states_fit(const PassPlan *pass)
{
    return pass_carry_bytes(pass) <= (double)pass->carried_bytes;
}

/* Takes the best order of the blocks, unless only the other one leaves few enough states open. */
static bool choose_order(FoldPlan *self, const Budget *budget, Error *error)
{
    if (!arrange_product(self, budget, BLOCKS_IN_ANY_ORDER, error))
        return false;
    if (states_fit(self->pass))
        return true;
    bool by_columns = gemm_plan_schedule(self->product)->blocks.columns_outermost;
    return arrange_product(self, budget, by_columns ? BLOCKS_BY_ROWS : BLOCKS_BY_COLUMNS, error);
}

/* Shrinks the blocks until their states fit, and the pieces until a slot does. */
static bool fit_blocks(FoldPlan *self, Budget budget, Error *error)
{
    PassPlan *pass = self->pass;
    budget.fold_copies = 1;
    for (;;) {
        if (!choose_order(self, &budget, error) || !pass_place_walk(pass, &budget, error))
            return false;
        const RingSize *slot = &pass->base.slot;
        self->states = round_up(slot->input_bytes, READ_ALIGNMENT);
        int64_t bytes = self->product->slot.input_bytes + self->states + slot->output_bytes;
        if (!states_fit(pass) && budget.resident >= 2 * SMALLEST_BLOCKS_BYTES)
            budget.resident /= 2;
        else if (bytes > budget.largest_tile && budget.chunk_bytes > READ_ALIGNMENT)
            budget.chunk_bytes /= 2;
        else
            return true;
    }
}

static void adopt_product(FoldPlan *self)
{
    Plan *plan = &self->base;
    const PlanOps *ops = plan->ops;
    const Plan *pass = &self->pass->base;
    *plan = *self->product;
    plan->ops = ops;
    for (int i = 0; i < pass->sources; i++)
        if (pass->source[i] != self->result)
            plan_add_source(plan, pass->source[i]);
}

static bool arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    (void)sink;
    FoldPlan *self = (FoldPlan *)plan;
    if (!fit_blocks(self, *budget, error))
        return false;
    adopt_product(self);
    plan->slot.output_bytes = self->states + self->pass->base.slot.output_bytes;
    return pass_open_carries(self->pass, error);
}

static bool next(Plan *plan, Tile *tile)
{
    Plan *product = ((FoldPlan *)plan)->product;
    return product->ops->next(product, tile);
}

static void admit(Plan *plan, Tile *tile)
{
    const PassPlan *pass = ((FoldPlan *)plan)->pass;
    for (int i = 0; i < pass->code->pass->groups; i++)
        tile->turn[i] = carry_admit(pass->group[i].carry, &tile->box);
}

/* The piece of the product lies at the start of `input`, and first moves to its place. */
static bool gather_inputs(const FoldPlan *self, Tile *tile, char *input, Error *error)
{
    Source *const *source = self->pass->base.source;
    for (const Read *read = tile->read; read < tile->read + tile->reads; read++)
        if (source[read->source] == self->result && read->offset > 0)
            memmove(input + read->offset, input,
                    (size_t)(shape_elements(&read->box.size) * dtype_size(self->result->dtype)));
    for (Read *read = tile->read; read < tile->read + tile->reads; read++)
        if (source[read->source] != self->result &&
            !source_read(source[read->source], &read->box, input + read->offset, error))
            return false;
    return true;
}

static bool run_launches(const FoldPlan *self, const Tile *tile, char *const *buffer,
                         void *registers, Error *error)
{
    const Plan *pass = &self->pass->base;
    for (int i = 0; i < tile->step.launches; i++) {
        const HostProgram *folding = &self->folding[i];
        Outcome outcome = host_launch(folding, &tile->step.launch[i].program, buffer, registers);
        if (!outcome.fault)
            continue;
        outcome.fault_launch = i;
        Box element = pass->ops->locate(pass, tile, &outcome);
        return fail_for_fault(&(Fault){outcome.fault, folding->program, pass, &element, 0}, error);
    }
    return true;
}

static bool fold_piece(const FoldPlan *self, const Box *piece, char *output, Error *error)
{
    Tile *tile = allocate(sizeof *tile, error);
    Launch *launch = allocate((size_t)self->pass->base.most_launches * sizeof *launch, error);
    void *registers = malloc((size_t)self->register_bytes);
    bool done = tile && launch && (registers || fail_no_memory(error));
    if (done) {
        char *buffer[BUFFER_COUNT] = {
            [BUFFER_INPUT] = output, [BUFFER_OUTPUT] = output + self->states};
        tile->step.launch = launch;
        tile->region = *piece;
        pass_add_reads(self->pass, tile);
        pass_add_launches(self->pass, tile);
        memset(buffer[BUFFER_OUTPUT], 0, (size_t)tile->step.output_bytes);
        done = gather_inputs(self, tile, output, error) &&
               run_launches(self, tile, buffer, registers, error);
    }
    free(registers);
    free(launch);
    free(tile);
    return done;
}

static bool absorb(Plan *plan, const Tile *tile, char *output, Error *error)
{
    const FoldPlan *self = (FoldPlan *)plan;
    const PassPlan *pass = self->pass;
    bool done = fold_piece(self, &tile->box, output, error);
    if (!done)
        memset(output + self->states, 0, (size_t)pass->base.slot.output_bytes);
    /* Even after a failure, since other threads wait for this tile's turn in every group. */
    for (int i = 0; i < pass->code->pass->groups; i++)
        done &=
            carry_merge(pass->group[i].carry, &tile->box, tile->turn[i],
                        output + self->states + pass->group[i].states, done ? error : &(Error){0});
    return done;
}

static Box locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    const Plan *product = ((const FoldPlan *)plan)->product;
    return product->ops->locate(product, tile, outcome);
}

static bool estimate(const Plan *plan, Engine *device, double *seconds, Error *error)
{
    const Plan *product = ((const FoldPlan *)plan)->product;
    return product->ops->estimate(product, device, seconds, error);
}

bool gemm_fold(Job *job, Plan *product, const Source *result, PassPlan *pass, Error *error)
{
    static const PlanOps OPS = {arrange,          next,           .absorb = absorb,
                                .locate = locate, .admit = admit, .estimate = estimate};
    const PassCode *code = pass->code;
    FoldPlan *self =
        allocate(sizeof *self + (size_t)code->pass->groups * sizeof(HostProgram), error);
    if (!self)
        return false;
    self->base.ops = &OPS;
    self->product = product;
    self->result = result;
    self->pass = pass;
    adopt_product(self);
    for (int i = 0; i < code->pass->groups; i++) {
        host_compile(&self->folding[i], &code->program[code->group[i].folding]);
        self->register_bytes = max64(self->register_bytes, self->folding[i].register_bytes);
    }
    bool done = job_run(job, &self->base, NULL, error);
    free(self);
    return done;
}
