#include "pipeline/pass/state_import.h"

#include "core/strided.h"
#include "kernels/host/fold.h"
#include "pipeline/pass/state_export.h"

#include <stdio.h>
#include <stdlib.h>

bool import_open(StateImport *state_import, const Parts *parts, const Formula *formula,
                 Error *error)
{
    state_import->parts = parts;
    for (int reduction = 0; reduction < formula->reductions; reduction++) {
        PartArray array = {0};
        export_name(&array, reduction, FIRST_STATES);
        if (!part_find_array(parts->paths.items[0], &array, error))
            return false;
        state_import->reductions |= (uint32_t)(array.word != DTYPE_NONE) << reduction;
        snprintf(state_import->meaning[reduction], MEANING_CAPACITY, "%s", array.meaning);
    }
    return true;
}

typedef struct {
    const Output *output;
    char *total;
    char *planes;
} Adding;

static void add_states(void *context, const void *states, int64_t count)
{
    const Adding *self = context;
    const Output *output = self->output;
    int size = kind_size(output->word);
    for (int word = 0; word < output->words; word++)
        copy_strided(self->planes + word * count * size, 1, (const char *)states + word * size,
                     output->words, count, size);
    fold_merge(loops_for_this_machine(), output, self->total, self->planes, count);
}

bool import_add_up(const PartStates *held, const Box *band, const Output *output, void *total,
                   void *spare, Error *error)
{
    /* Two of a reduction's arrays may come from one output. */
    memset(total, 0,
           (size_t)(shape_elements(&band->size) * output->words * kind_size(output->word)));
    return part_states_add_up(held, band, add_states, &(Adding){output, total, spare}, error);
}

typedef struct {
    const Program *folding;
    int arrays;
    StatesForm form[MOST_STATE_ARRAYS];
    PartStates held[MOST_STATE_ARRAYS];
} Taken;

/* The box of the reduction's argument that lies behind a band of its results. */
static Box behind(const Pass *pass, Box band)
{
    FOR_EACH_BIT (axis, pass->group[0].folded)
        band.size.dim[axis] = pass->space.dim[axis] > 0 ? pass->space.dim[axis] : 1;
    return band;
}

static bool finish_band(const Taken *taken, const Pass *pass, const Box *band, Carry *carry,
                        Error *error)
{
    const Program *folding = taken->folding;
    int64_t count = shape_elements(&band->size);
    int64_t bytes = program_output_offset(folding, folding->outputs, count);
    char *room = allocate(2 * (size_t)bytes, error);
    bool done = room != NULL;
    for (int i = 0; done && i < taken->arrays; i++) {
        int output = taken->form[i].output;
        done = import_add_up(&taken->held[i], band, &folding->output[output],
                             room + program_output_offset(folding, output, count), room + bytes,
                             error);
    }
    Box tile = behind(pass, *band);
    done = done && carry_merge(carry, &tile, carry_admit(carry, &tile), room, error);
    free(room);
    return done;
}

bool import_run(Context *context, PassCode *code, Source *const *array, Carry **carry, Error *error)
{
    const Pass *pass = code->pass;
    int reduction = __builtin_ctz(pass->group[0].reductions);
    Taken taken = {&code->program[code->group[0].folding], 0, .held = {{0}}};
    taken.arrays = states_forms(&code->group[0].state[reduction], taken.folding, taken.form);
    bool done = true;
    for (int i = 0; done && i < taken.arrays; i++) {
        PartArray whole = export_array(context->shapes, reduction, &taken.form[i]);
        done = part_states_open(&taken.held[i], context->state_import->parts, &whole, error);
    }
    Shape results = shape_collapsed(&pass->space, pass->group[0].folded);
    TileWalk bands = part_states_bands(&results);
    Shape tile = behind(pass, (Box){.size = bands.tile}).size;
    CarryJob job = {context, code, 0, array, {tile, tile, pass->space}, 1};
    done = done && (*carry = carry_open(&job, error));
    /* Without elements the states are zeros, which the carry starts with. */
    for (Box band; done && shape_elements(&pass->space) > 0 && tile_walk_next(&bands, &band);)
        done = finish_band(&taken, pass, &band, *carry, error);
    for (int i = 0; i < taken.arrays; i++)
        part_states_close(&taken.held[i]);
    return done;
}
