#include "pipeline/groups/blocks.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "kernels/host/fold.h"
#include "kernels/host/launch.h"
#include "pipeline/pass/shapes.h"
#include "pipeline/plan/turns.h"
#include "pipeline/run/faults.h"

#include <inttypes.h>
#include <stdlib.h>

struct GroupBlocks {
    const GroupWalk *walk;
    const GroupJob *job;
    const GroupPrograms *code;
    Sink *sink;
    const GroupArrays *exported;
    char *memory;
    int64_t pitch;    /* of the blocks there */
    int64_t *members; /* if they are needed, and the labels are known */
    HostProgram finishing;

    Turns *turns;
};

/* A block, as it is laid out for one column. */
typedef struct {
    const Box *tile;
    char *states;
    int64_t length; /* of a row */
    int64_t *members;
} OpenBlock;

GroupBlocks *group_blocks_open(const GroupWalk *walk, const GroupPrograms *code, Sink *sink,
                               const GroupArrays *exported, Error *error)
{
    const GroupJob *job = walk->job;
    GroupBlocks *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->walk = walk;
    self->job = job;
    self->code = code;
    self->sink = sink;
    self->exported = exported;
    self->pitch = round_up(walk->block_bytes, READ_ALIGNMENT);
    host_compile(&self->finishing, &code->finishing);
    self->memory = machine_buffer(walk->blocks * self->pitch);
    bool done =
        (self->memory || fail_no_memory(error)) && (self->turns = turns_open(walk->blocks, error));
    if (done && code->needs_members && job->known) {
        self->members = allocate((size_t)job->groups * sizeof *self->members, error);
        if ((done = self->members != NULL))
            group_count(self->members, job->known, shape_depth(&job->shape, job->reduced));
    }
    if (done)
        return self;
    group_blocks_close(self);
    return NULL;
}

int64_t group_blocks_admit(GroupBlocks *blocks, const GroupVisit *visit)
{
    return turns_issue(blocks->turns, visit->block);
}

static States states_of(const GroupBlocks *self, const OpenBlock *block, int fold)
{
    int64_t rows = self->walk->rows;
    return (States){block->states + group_states_offset(self->code, fold, rows, block->length),
                    rows * block->length};
}

static bool counts_members(const GroupBlocks *self)
{
    return self->code->needs_members && !self->job->known;
}

static void merge_states(const GroupBlocks *self, const OpenBlock *block, const char *own)
{
    const Program *folding = &self->code->folding;
    const Loops *loops = loops_for_this_machine();
    for (int i = 0; i < folding->outputs; i++) {
        States states = states_of(self, block, i);
        fold_merge(loops, &folding->output[i], states.first,
                   own + ((char *)states.first - block->states), states.plane);
    }
    if (!counts_members(self))
        return;
    const int64_t *members = (const void *)(own + ((char *)block->members - block->states));
    for (int64_t group = 0; group < self->job->groups; group++)
        block->members[group] += members[group];
}

static void add_elements(const GroupBlocks *self, const OpenBlock *block, const GroupTile *tile)
{
    const Program *folding = &self->code->folding;
    const int32_t *row = self->walk->schedule.row;
    FoldExtents extents = group_extents(self->job, &tile->box->size);
    if (counts_members(self))
        group_count(block->members, tile->label, extents.depth);
    for (int64_t i = 0; row && i < extents.depth; i++)
        tile->label[i] = tile->label[i] < 0 ? -1 : row[tile->label[i]];
    for (int i = 0; i < folding->outputs; i++)
        group_fold(&folding->output[i], states_of(self, block, i), extents, tile->label,
                   tile->value[i][0], tile->value[i][1]);
}

/* Some groups in a row, whose states are so too. */
typedef struct {
    int64_t group, row, count;
} Rows;

static bool check_members(const GroupBlocks *self, const OpenBlock *block, Rows rows, Error *error)
{
    for (int64_t i = rows.group; self->code->refuses_empty && i < rows.group + rows.count; i++)
        if (block->members[i] == 0)
            return fail(error, ERROR_DATA, "group %" PRId64 " has no elements, and so no %s", i,
                        reducer_seeks_position(self->job->rule.reducer)
                            ? "position of a minimum or maximum"
                            : "integer as its minimum or maximum; those of floats would be NaN");
    return true;
}

/* One word of a fold's states along a box of the results, in BUFFER_INPUT. After the last fold come
 * the counts of members, in BUFFER_OPERANDS. */
static View word_view(const GroupBlocks *self, const OpenBlock *block, Rows rows, const Shape *size,
                      int fold, int word)
{
    const Program *folding = &self->code->folding;
    int place = __builtin_ctz(self->job->reduced);
    if (fold == folding->outputs) {
        View members = {BUFFER_OPERANDS, .offset = rows.group * (int64_t)sizeof(int64_t)};
        members.stride[place] = 1;
        return members;
    }
    States own = states_of(self, block, fold);
    View view = {BUFFER_INPUT, .offset = (char *)own.first - block->states +
                                         (word * own.plane + rows.row * block->length) *
                                             kind_size(folding->output[fold].word)};
    Shape row = shape_collapsed(size, 1U << place);
    shape_strides(&row, view.stride);
    view.stride[place] = block->length;
    return view;
}

static bool export_rows(const GroupBlocks *self, const OpenBlock *block, Rows rows,
                        const Box *results, Error *error)
{
    for (int i = 0; i < self->exported->count; i++) {
        View view = word_view(self, block, rows, &results->size, self->exported->fold[i], 0);
        view.stride[results->size.rank] = self->walk->rows * block->length;
        const char *first = view.buffer == BUFFER_INPUT ? block->states : (char *)block->members;
        if (!group_export_write(self->exported, self->code, i, *results, first + view.offset,
                                view.stride, error))
            return false;
    }
    return true;
}

static bool explain_fault(const GroupBlocks *self, Box results, Outcome outcome, Error *error)
{
    Box origin = {.size = self->job->shape};
    memcpy(origin.start, self->job->values.origin, sizeof origin.start);
    origin = group_results_box(self->job->reduced, &origin, 0, 1);
    for (int axis = 0; axis < results.size.rank; axis++)
        results.start[axis] += origin.start[axis];
    return fail_for_fault(
        &(Fault){outcome.fault, &self->code->finishing, NULL, &results, outcome.fault_position},
        error);
}

static bool finish_rows(const GroupBlocks *self, const OpenBlock *block, Rows rows, Error *error)
{
    Box results = group_results_box(self->job->reduced, block->tile, rows.group, rows.count);
    if (self->exported)
        return export_rows(self, block, rows, &results, error);
    if (!check_members(self, block, rows, error))
        return false;
    const Program *finishing = &self->code->finishing;
    int64_t bytes = program_output_offset(finishing, 1, rows.count * block->length);
    char *room = malloc((size_t)(bytes + self->finishing.register_bytes));
    if (!room)
        return fail_no_memory(error);
    ProgramLaunch launch = {.copies = 1, .size = results.size, .output.buffer = BUFFER_OUTPUT};
    shape_strides(&launch.size, launch.output.stride);
    for (int i = 0; i < finishing->inputs; i++) {
        int tag = finishing->input[i].tag;
        launch.input[i] = word_view(self, block, rows, &results.size, tag / MOST_FOLD_WORDS,
                                    tag % MOST_FOLD_WORDS);
    }
    launch_simplify(&launch, finishing->inputs);
    char *buffer[BUFFER_COUNT] = {[BUFFER_INPUT] = block->states,
                                  [BUFFER_OPERANDS] = (char *)block->members,
                                  [BUFFER_OUTPUT] = room};
    Outcome outcome = host_launch(&self->finishing, &launch, buffer, room + bytes);
    bool done = outcome.fault
                    ? explain_fault(self, results, outcome, error)
                    : sink_write(self->sink, &(WriteRequest){.box = &results, .data = room}, error);
    free(room);
    return done;
}

static void clear_row(const GroupBlocks *self, const OpenBlock *block, int64_t row)
{
    const Program *folding = &self->code->folding;
    for (int i = 0; i < folding->outputs; i++) {
        States states = states_of(self, block, i);
        int size = kind_size(folding->output[i].word);
        for (int word = 0; word < folding->output[i].words; word++)
            memset((char *)states.first + (word * states.plane + row * block->length) * size, 0,
                   (size_t)(block->length * size));
    }
}

static bool finish_complete(const GroupBlocks *self, const OpenBlock *block, GroupVisit visit,
                            Error *error)
{
    const GroupWalk *walk = self->walk;
    const GroupSchedule *schedule = &walk->schedule;
    bool done = true;
    if (!schedule->step) {
        for (int64_t i = 0; done && visit.is_last && i < walk->rows; i += walk->finished_rows)
            done = finish_rows(self, block,
                               (Rows){i, i, min64(walk->finished_rows, walk->rows - i)}, error);
        return done;
    }
    const ScheduledStep *step = &schedule->step[visit.step];
    for (int64_t i = visit.step > 0 ? step[-1].closed : 0; done && i < step->closed; i++) {
        int64_t group = schedule->closing[i];
        done = finish_rows(self, block, (Rows){group, schedule->row[group], 1}, error);
        clear_row(self, block, schedule->row[group]);
    }
    return done;
}

bool group_blocks_add(GroupBlocks *blocks, const GroupTile *tile, Error *error)
{
    const GroupWalk *walk = blocks->walk;
    OpenBlock block = {tile->box, blocks->memory + tile->visit.block * blocks->pitch,
                       shape_depth(&tile->box->size, ~blocks->job->reduced), blocks->members};
    if (counts_members(blocks))
        block.members = states_of(blocks, &block, blocks->code->folding.outputs).first;
    turns_begin(blocks->turns, tile->visit.block, tile->turn);
    if (tile->visit.step == 0)
        memset(block.states, 0,
               (size_t)group_states_bytes(blocks->code, blocks->job, walk->rows, block.length));
    if (tile->states)
        merge_states(blocks, &block, tile->states);
    else if (tile->label)
        add_elements(blocks, &block, tile);
    bool done = finish_complete(blocks, &block, tile->visit, error);
    turns_end(blocks->turns, tile->visit.block);
    return done;
}

void group_blocks_close(GroupBlocks *blocks)
{
    if (!blocks)
        return;
    turns_close(blocks->turns);
    free(blocks->members);
    free(blocks->memory);
    free(blocks);
}
