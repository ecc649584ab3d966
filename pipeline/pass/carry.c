#include "pipeline/pass/carry.h"

#include "core/sizes.h"
#include "formats/internal/scratch_array.h"
#include "kernels/host/fold.h"
#include "kernels/host/launch.h"
#include "kernels/reduction_finish.h"
#include "pipeline/pass/state_export.h"
#include "pipeline/plan/tiling.h"
#include "pipeline/plan/turns.h"
#include "pipeline/run/faults.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { NO_TURN = -1 };

/* Each tile's worth of results that is open has a block of states, which is used again once they
 * are finished. */
struct Carry {
    CarryJob job;
    const Group *group;
    const Program *folding;
    const Loops *loops;
    Shape period; /* blocks along each axis */
    int64_t block_bytes;
    bool defers; /* no tile can know that it is the last */
    char *blocks;
    HostProgram finishing;

    Turns *turns;
    _Atomic int64_t rows; /* the furthest that a tile has reached along the first axis */
};

static int64_t tiles_per_slab(const Walk *walk, int axis)
{
    return divide_up(walk->slab.dim[axis], walk->tile.dim[axis]);
}

static Shape period_of(const Pass *pass, const Group *group, const Walk *walk)
{
    const Shape *space = &pass->space;
    /* Bands that cut a folded axis come back to every result. */
    bool revisited = false;
    for (int axis = 0; axis < space->rank; axis++)
        revisited |= group->folded >> axis & 1 && walk->band.dim[axis] != space->dim[axis];
    Shape period = {.rank = space->rank};
    bool open = revisited;
    for (int axis = 0; axis < space->rank; axis++) {
        int64_t extent = revisited ? space->dim[axis] : walk->band.dim[axis];
        bool folded = group->folded >> axis & 1;
        int64_t slabs = open ? max64(divide_up(extent, walk->slab.dim[axis]), 1) : 1;
        period.dim[axis] = folded ? 1 : slabs * tiles_per_slab(walk, axis);
        open |= folded && (extent > walk->slab.dim[axis] || extent == LENGTH_UNKNOWN);
    }
    return period;
}

static int64_t block_bytes(const PassCode *code, int group, const Walk *walk)
{
    const Program *folding = &code->program[code->group[group].folding];
    return program_output_offset(folding, folding->outputs,
                                 shape_depth(&walk->tile, ~code->pass->group[group].folded));
}

double carry_bytes(const PassCode *code, int group, const Walk *walk)
{
    Shape period = period_of(code->pass, &code->pass->group[group], walk);
    return (double)shape_elements(&period) * (double)(block_bytes(code, group, walk) + TURN_BYTES);
}

static const Program *finishing_of(const Carry *self)
{
    return &self->job.code->program[self->job.code->group[self->job.group].finishing];
}

Carry *carry_open(const CarryJob *job, Error *error)
{
    const Pass *pass = job->code->pass;
    const Group *group = &pass->group[job->group];
    Shape period = period_of(pass, group, &job->walk);
    size_t blocks = (size_t)shape_elements(&period);
    Carry *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->job = *job;
    self->group = group;
    self->folding = &job->code->program[job->code->group[job->group].folding];
    self->loops = loops_for_this_machine();
    self->period = period;
    self->block_bytes = block_bytes(job->code, job->group, &job->walk);
    self->defers = group->whole || shape_elements(&pass->space) <= 0;
    if (!self->defers)
        host_compile(&self->finishing, finishing_of(self));
    self->blocks = allocate(blocks * (size_t)self->block_bytes, error);
    if (self->blocks && (self->turns = turns_open((int64_t)blocks, error)))
        return self;
    carry_close(self);
    return NULL;
}

static int64_t block_of(const Carry *self, const Box *tile)
{
    const Walk *walk = &self->job.walk;
    int64_t block = 0;
    for (int axis = 0; axis < tile->size.rank; axis++) {
        int64_t number = tile->start[axis] / walk->slab.dim[axis] * tiles_per_slab(walk, axis) +
                         tile->start[axis] % walk->slab.dim[axis] / walk->tile.dim[axis];
        block = block * self->period.dim[axis] + number % self->period.dim[axis];
    }
    return block;
}

/* Whether the tile lies at the start, or else at the end, of every folded axis. */
static bool lies_at(const Carry *self, const Box *tile, bool start)
{
    const Shape *space = &self->job.code->pass->space;
    for (int axis = 0; axis < space->rank; axis++)
        if (self->group->folded >> axis & 1 &&
            (start ? tile->start[axis] > 0
                   : tile->start[axis] + tile->size.dim[axis] < space->dim[axis]))
            return false;
    return !self->defers;
}

int64_t carry_admit(Carry *carry, const Box *tile)
{
    if (lies_at(carry, tile, true) && lies_at(carry, tile, false))
        return NO_TURN;
    return turns_issue(carry->turns, block_of(carry, tile));
}

static Box results_of(const Carry *self, const Box *tile)
{
    Box box = {.size = shape_collapsed(&tile->size, self->group->folded)};
    for (int axis = 0; axis < box.size.rank; axis++)
        box.start[axis] = self->group->folded >> axis & 1 ? 0 : tile->start[axis];
    return box;
}

static bool explain_fault(const Carry *self, const Box *box, Outcome outcome, Error *error)
{
    int reduction = __builtin_ctz(self->group->reductions);
    const Context *context = self->job.context;
    Box element = element_in_whole(
        context->shapes, context->shapes->formula->reduction[reduction].term,
        frame_element(&context->reduced[reduction].frame, box, outcome.fault_position));
    return fail_for_fault(&(Fault){outcome.fault, finishing_of(self), .box = &element}, error);
}

static bool run_finishing(const Carry *self, const Box *box, char *states, int copies, Error *error)
{
    const Program *finishing = finishing_of(self);
    int64_t results = shape_elements(&box->size);
    int64_t bytes = program_output_offset(finishing, finishing->outputs, results);
    char *room = malloc((size_t)(bytes + self->finishing.register_bytes));
    if (!room)
        return fail_no_memory(error);
    ProgramLaunch launch = {.output.buffer = BUFFER_OUTPUT};
    finishing_launch(&launch, finishing, self->folding, &(View){.buffer = BUFFER_INPUT}, results,
                     copies);
    char *buffer[BUFFER_COUNT] = {[BUFFER_INPUT] = states, [BUFFER_OUTPUT] = room};
    Outcome outcome = host_launch(&self->finishing, &launch, buffer, room + bytes);
    bool done = !outcome.fault || explain_fault(self, box, outcome, error);
    FOR_EACH_BIT (reduction, self->group->reductions) {
        int output = self->job.code->group[self->job.group].output[reduction];
        done = done &&
               scratch_array_write(self->job.array[reduction], box,
                                   room + program_output_offset(finishing, output, results), error);
    }
    free(room);
    return done;
}

static bool finish_results(const Carry *self, const Box *box, char *states, int copies,
                           Error *error)
{
    const CarryJob *job = &self->job;
    if (!export_write(job->context, job->code, job->group, box, states, copies, error))
        return false;
    if (self->group->unfinished)
        return true;
    return self->group->whole
               ? code_finish_whole(job->context, job->code, job->group, states, self->rows, error)
               : run_finishing(self, box, states, copies, error);
}

/* Merges copy number `copy` of a tile's states into the first of `target_copies` at `target`. */
static void merge_copy(const Carry *self, char *target, int target_copies, const char *states,
                       int copy, int64_t results)
{
    const Program *folding = self->folding;
    for (int i = 0; i < folding->outputs; i++) {
        const Output *output = &folding->output[i];
        const char *from = states + program_output_offset(folding, i, results * self->job.copies) +
                           copy * results * output->words * kind_size(output->word);
        fold_merge(self->loops, output,
                   target + program_output_offset(folding, i, results * target_copies), from,
                   results);
    }
}

static void note_rows(Carry *self, int64_t rows)
{
    int64_t known = self->rows;
    while (known < rows && !atomic_compare_exchange_weak(&self->rows, &known, rows)) {
    }
}

bool carry_merge(Carry *carry, const Box *tile, int64_t turn, char *states, Error *error)
{
    Box box = results_of(carry, tile);
    int64_t results = shape_elements(&box.size);
    int copies = carry->job.copies;
    for (int copy = 1; copy < copies; copy++)
        merge_copy(carry, states, copies, states, copy, results);
    if (turn == NO_TURN)
        return finish_results(carry, &box, states, copies, error);

    int64_t number = block_of(carry, tile);
    char *block = carry->blocks + number * carry->block_bytes;
    turns_begin(carry->turns, number, turn);
    /* Even on first use, since a fresh page that is read before it is written faults twice. */
    if (lies_at(carry, tile, true))
        memset(block, 0, (size_t)carry->block_bytes);
    merge_copy(carry, block, 1, states, 0, results);
    bool done = !lies_at(carry, tile, false) || finish_results(carry, &box, block, 1, error);
    turns_end(carry->turns, number);
    if (tile->size.rank > 0)
        note_rows(carry, tile->start[0] + tile->size.dim[0]);
    return done;
}

bool carry_finish(Carry *carry, Error *error)
{
    const CarryJob *job = &carry->job;
    Box all = {.size = shape_collapsed(&job->code->pass->space, carry->group->folded)};
    if (carry->group->whole)
        return finish_results(carry, &all, carry->blocks, 1, error);
    if (!carry->defers)
        return true;
    if (!code_set_length(job->context, job->code, job->group, carry->rows, error))
        return false;
    host_compile(&carry->finishing, finishing_of(carry));
    TileWalk walk = tile_walk(&all, &job->walk.tile);
    for (Box box; tile_walk_next(&walk, &box);)
        if (!finish_results(carry, &box, carry->blocks + block_of(carry, &box) * carry->block_bytes,
                            1, error))
            return false;
    return true;
}

const void *carry_whole_states(const Carry *carry)
{
    return carry->blocks;
}

void carry_close(Carry *carry)
{
    if (!carry)
        return;
    turns_close(carry->turns);
    free(carry->blocks);
    free(carry);
}
