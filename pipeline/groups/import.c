#include "core/sizes.h"
#include "formats/internal/scratch_array.h"
#include "kernels/host/launch.h"
#include "kernels/reduction_finish.h"
#include "pipeline/groups/parts.h"
#include "pipeline/pass/state_import.h"
#include "pipeline/run/faults.h"

#include <stdlib.h>

struct GroupImport {
    const Parts *parts;
    Source *results;
    GroupArrays arrays;
    GroupPrograms code;
    HostProgram finishing;
};

static bool recall(GroupImport *self, const char *meaning, const Shape *shape)
{
    GroupPrograms *code = &self->code;
    GroupJob job = {0};
    int64_t depth = 0;
    if (!group_arrays_recall(meaning, &job, &depth) || shape->rank == 0 || shape->rank == MAX_RANK)
        return false;
    Expression expression = expression_begin(&code->folding, job.dtype, OVERFLOW_ERROR);
    if (!states_recall(&expression, meaning, job.rule, depth, false, &code->state) ||
        !group_code_finish(code, &job, depth, &(Error){0}))
        return false;
    group_arrays_describe(&self->arrays, &job, code, &(Box){.size = *shape}, depth);
    for (int i = 0; i < self->arrays.count; i++)
        self->arrays.array[i].covered = (uint64_t)shape_elements(shape) * (uint64_t)depth;
    return true;
}

GroupImport *group_import_open(const Parts *parts, const Shape *shape, Source **source,
                               Error *error)
{
    const char *path = parts->paths.items[0];
    PartArray first = {.name = GROUPS_OPERAND "_" FIRST_STATES};
    GroupImport *self = part_find_array(path, &first, error) ? allocate(sizeof *self, error) : NULL;
    if (!self)
        return NULL;
    self->parts = parts;
    if (first.word != DTYPE_NONE && recall(self, first.meaning, shape)) {
        int size = dtype_size(self->code.result);
        self->results = part_states_open_totals(shape, size, error);
    } else {
        part_fail_damaged(path, error);
    }
    if (!self->results) {
        free(self);
        return NULL;
    }
    self->results->dtype = self->code.result;
    self->results->nominal = self->code.nominal;
    host_compile(&self->finishing, &self->code.finishing);
    *source = self->results;
    return self;
}

static bool check_members(const Box *band, const int64_t *members, Error *error)
{
    for (int64_t i = 0, count = shape_elements(&band->size); i < count; i++)
        if (members[i] == 0)
            return fail(error, ERROR_DATA,
                        "the result at index %s is that of a group with no "
                        "elements, which no integer stands for",
                        box_index_text(band, i).text);
    return true;
}

/* The states lie as a folding program leaves them, with the counts of members after them. */
static bool finish_band(const GroupImport *self, const PartStates *held, const Box *band,
                        Error *error)
{
    static const Output MEMBERS = {FOLD_count, .word = KIND_i64, .words = 1};
    const GroupPrograms *code = &self->code;
    const Program *folding = &code->folding;
    int64_t count = shape_elements(&band->size);
    int64_t members = program_output_offset(folding, folding->outputs, count);
    int64_t bytes = members + round_up(count * (int64_t)sizeof(Pair), READ_ALIGNMENT);
    char *room = allocate((size_t)(2 * bytes + self->finishing.register_bytes), error);
    bool done = room != NULL;
    for (int i = 0; done && i < self->arrays.count; i++) {
        int fold = self->arrays.fold[i];
        char *total = room + program_output_offset(folding, fold, count);
        const Output *output = fold < folding->outputs ? &folding->output[fold] : &MEMBERS;
        done = import_add_up(&held[i], band, output, total, room + bytes, error);
    }
    if (done && code->refuses_empty)
        done = check_members(band, (const void *)(room + members), error);
    if (done) {
        ProgramLaunch launch = {.output.buffer = BUFFER_OUTPUT};
        finishing_launch(&launch, &code->finishing, folding, &(View){.buffer = BUFFER_INPUT}, count,
                         1);
        char *buffer[BUFFER_COUNT] = {[BUFFER_INPUT] = room, [BUFFER_OUTPUT] = room + bytes};
        Outcome outcome = host_launch(&self->finishing, &launch, buffer, room + 2 * bytes);
        done = outcome.fault ? fail_for_fault(&(Fault){outcome.fault, &code->finishing, NULL, band,
                                                       outcome.fault_position},
                                              error)
                             : scratch_array_write(self->results, band, room + bytes, error);
    }
    free(room);
    return done;
}

bool group_import_run(const GroupImport *import, Error *error)
{
    PartStates held[MOST_GROUP_FOLDS + 1] = {0};
    bool done = true;
    for (int i = 0; done && i < import->arrays.count; i++)
        done = part_states_open(&held[i], import->parts, &import->arrays.array[i], error);
    TileWalk bands = part_states_bands(&import->results->shape);
    for (Box band; done && tile_walk_next(&bands, &band);)
        done = finish_band(import, held, &band, error);
    for (int i = 0; i < import->arrays.count; i++)
        part_states_close(&held[i]);
    return done;
}
