#include "pipeline/gemm/fold.h"

#include "core/sizes.h"
#include "kernels/host/launch.h"
#include "pipeline/gemm/schedule.h"
#include "pipeline/run/faults.h"

#include <stdlib.h>

/* Blocks are halved to make room for their states, but not below this many bytes. */
enum { SMALLEST_BLOCKS_BYTES = 2048 };

/* The product's plan, with the pass's reads and launches added to each tile that emits a piece. */
typedef struct {
    Plan base;
    Plan *product;
    const Source *result;
    PassPlan *pass;
    int64_t piece; /* bytes into a slot's input */
    /* By group, if the host runs this product's steps one at a time. The pass's launches then lie
     * past the step's end, for the absorbing threads to run side by side. */
    HostProgram *deferred;
    Program program[]; /* the product's, and then the pass's */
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

/* Puts the piece after all that a tile may read, and returns the size of a slot. */
static RingSize place_piece(FoldPlan *self)
{
    const PassPlan *pass = self->pass;
    RingSize slot = self->product->slot;
    self->piece = round_up(slot.input_bytes, READ_ALIGNMENT);
    for (int i = 0; i < pass->code->inputs; i++) {
        const Source *source = pass->input[i].source;
        Box box = index_map_box(&pass->code->input[i].map, &(Box){.size = pass->walk.tile});
        if (source != self->result)
            self->piece +=
                round_up(shape_elements(&box.size) * source_element_size(source), READ_ALIGNMENT);
    }
    return (RingSize){slot.slots, self->piece + slot.output_bytes, pass->base.slot.output_bytes};
}

/* Shrinks the blocks until their states fit, and the pieces until a slot does. */
static bool fit_blocks(FoldPlan *self, Budget budget, Error *error)
{
    PassPlan *pass = self->pass;
    for (;;) {
        if (!choose_order(self, &budget, error) || !pass_place_walk(pass, &budget, error))
            return false;
        RingSize slot = place_piece(self);
        int64_t bytes = slot.input_bytes + slot.output_bytes;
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

static void join_programs(FoldPlan *self)
{
    const Work *own = &self->product->work;
    const Work *folding = &self->pass->base.work;
    memcpy(self->program, own->program, (size_t)own->programs * sizeof(Program));
    memcpy(self->program + own->programs, folding->program,
           (size_t)folding->programs * sizeof(Program));
    self->base.work.program = self->program;
    self->base.work.programs += folding->programs;
    self->base.most_launches += self->pass->base.most_launches;
}

static bool defer_folding(FoldPlan *self, Error *error)
{
    const PassCode *code = self->pass->code;
    self->deferred = allocate((size_t)code->pass->groups * sizeof(HostProgram), error);
    for (int i = 0; self->deferred && i < code->pass->groups; i++)
        host_compile(&self->deferred[i], &code->program[code->group[i].folding]);
    return self->deferred != NULL;
}

static bool arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    (void)sink;
    FoldPlan *self = (FoldPlan *)plan;
    if (!fit_blocks(self, *budget, error))
        return false;
    adopt_product(self);
    join_programs(self);
    plan->slot = place_piece(self);
    bool defers = !budget->on_device && !plan->work.products.side_by_side;
    return (!defers || defer_folding(self, error)) && pass_open_carries(self->pass, error);
}

/* Sends the step's output to the piece's place instead. Returns how many launches that takes. */
static int divert_output(const FoldPlan *self, Step *step)
{
    for (int count = step->launches;; count--) {
        Launch *launch = &step->launch[count - 1];
        if (launch->kind == LAUNCH_PROGRAM) {
            launch->program.output.buffer = BUFFER_INPUT;
            launch->program.output.offset = self->piece;
            return count;
        }
        if (launch->product.sums.buffer == BUFFER_OUTPUT) {
            launch->product.sums = (BufferPlace){BUFFER_INPUT, self->piece};
            return count;
        }
    }
}

/* The pass lays out a tile of its own, whose reads and launches then move to the product's. */
static void add_folding(FoldPlan *self, Tile *tile)
{
    const PassPlan *pass = self->pass;
    Step *step = &tile->step;
    int before = divert_output(self, step);
    before = self->deferred ? step->launches : before;
    Tile own = {.region = tile->box, .step.launch = step->launch + before};
    pass_add_reads(pass, &own);
    for (Read *read = own.read; read < own.read + own.reads; read++) {
        Source *source = pass->base.source[read->source];
        read->offset = source == self->result
                           ? self->piece
                           : tile_add_read(tile, &self->base, plan_add_source(&self->base, source),
                                           &read->box);
    }
    /* The next block's product stays last, so that the states need not wait for it. */
    int groups = pass->code->pass->groups;
    memmove(own.step.launch + groups, own.step.launch,
            (size_t)(step->launches - before) * sizeof(Launch));
    pass_add_launches(pass, &own);
    for (int i = 0; i < groups; i++)
        own.step.launch[i].program.program += self->product->work.programs;
    step->launches += self->deferred ? 0 : groups;
    step->output_bytes = own.step.output_bytes;
}

static bool next(Plan *plan, Tile *tile)
{
    FoldPlan *self = (FoldPlan *)plan;
    if (!self->product->ops->next(self->product, tile))
        return false;
    if (tile->step.output_bytes > 0)
        add_folding(self, tile);
    return true;
}

static void admit(Plan *plan, Tile *tile)
{
    const PassPlan *pass = ((FoldPlan *)plan)->pass;
    for (int i = 0; i < pass->code->pass->groups; i++)
        tile->turn[i] = carry_admit(pass->group[i].carry, &tile->box);
}

static Box locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    const Plan *product = ((const FoldPlan *)plan)->product;
    const Plan *pass = &((const FoldPlan *)plan)->pass->base;
    Launch launch = tile->step.launch[outcome->fault_launch];
    launch.program.program -= product->work.programs;
    if (launch.program.program < 0)
        return product->ops->locate(product, tile, outcome);
    return pass->ops->locate(pass, &(Tile){.region = tile->box, .step.launch = &launch},
                             &(Outcome){.fault_position = outcome->fault_position});
}

static bool run_deferred(const FoldPlan *self, const Tile *tile, int group, char *output,
                         Error *error)
{
    const HostProgram *folding = &self->deferred[group];
    void *registers = malloc((size_t)folding->register_bytes);
    if (!registers)
        return fail_no_memory(error);
    char *buffer[BUFFER_COUNT] = {[BUFFER_INPUT] = tile->input, [BUFFER_OUTPUT] = output};
    int number = tile->step.launches + group;
    Outcome outcome = host_launch(folding, &tile->step.launch[number].program, buffer, registers);
    free(registers);
    if (!outcome.fault)
        return true;
    outcome.fault_launch = number;
    Box element = locate(&self->base, tile, &outcome);
    return fail_for_fault(
        &(Fault){outcome.fault, folding->original.program, &self->base, &element, 0}, error);
}

static bool absorb(Plan *plan, const Tile *tile, char *output, Error *error)
{
    const FoldPlan *self = (FoldPlan *)plan;
    const PassPlan *pass = self->pass;
    bool done = true;
    for (int i = 0; self->deferred && done && i < pass->code->pass->groups; i++)
        done = run_deferred(self, tile, i, output, error);
    if (!done)
        memset(output, 0, (size_t)tile->step.output_bytes);
    /* Even after a failure, since other threads wait for this tile's turn in every group. */
    for (int i = 0; i < pass->code->pass->groups; i++)
        done &= carry_merge(pass->group[i].carry, &tile->box, tile->turn[i],
                            output + pass->group[i].states, done ? error : &(Error){0});
    return done;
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
    size_t programs = GEMM_PROGRAMS + (size_t)pass->base.work.programs;
    FoldPlan *self = allocate(sizeof *self + programs * sizeof(Program), error);
    if (!self)
        return false;
    self->base.ops = &OPS;
    self->product = product;
    self->result = result;
    self->pass = pass;
    adopt_product(self);
    bool done = job_run(job, &self->base, NULL, error);
    free(self->deferred);
    free(self);
    return done;
}
