#include "pipeline/pass/state_export.h"

#include "core/strided.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void export_name(PartArray *array, int reduction, const char *name)
{
    snprintf(array->name, sizeof array->name, "%s_%d", name, reduction);
}

PartArray export_array(const Shapes *shapes, int reduction, const StatesForm *form)
{
    const Shape *argument = reduced_shape(shapes, reduction);
    PartArray array = {.word = form->word,
                       .words = form->words,
                       .place.size = shape_collapsed(argument, shapes->folded[reduction]),
                       .covered = (uint64_t)shape_elements(argument)};
    export_name(&array, reduction, form->name);
    snprintf(array.meaning, sizeof array.meaning, "%.100s for %s over %#" PRIx32, form->meaning,
             stored_reducer_name(shapes->formula->reduction[reduction].rule.reducer),
             shapes->folded[reduction]);
    return array;
}

static bool add_arrays(const Context *context, const ReductionState *state, const Program *folding,
                       int reduction, Sink *part, Error *error)
{
    const Shapes *shapes = context->shapes;
    const Box *place = &shapes->place[reduced_term(shapes, reduction)];
    StatesForm form[MOST_STATE_ARRAYS];
    for (int i = 0, count = states_forms(state, folding, form); i < count; i++) {
        PartArray array = export_array(shapes, reduction, &form[i]);
        for (int axis = 0; axis < place->size.rank; axis++)
            array.place.start[axis] =
                shapes->folded[reduction] >> axis & 1 ? 0 : place->start[axis];
        if (!(context->state_export->array[reduction][i] =
                  part_add_array(part, &array, NULL, error)))
            return false;
    }
    return true;
}

bool export_begin(const Context *context, const PassCode *code, Sink *part, Error *error)
{
    for (int i = 0; i < code->pass->groups; i++)
        FOR_EACH_BIT (reduction, code->pass->group[i].exported)
            if (!add_arrays(context, &code->group[i].state[reduction],
                            &code->program[code->group[i].folding], reduction, part, error))
                return false;
    return true;
}

/* A shard counts the positions in its own share of the folded axes. */
static void count_positions_in_whole(const Context *context, int reduction, uint64_t *state,
                                     int64_t count)
{
    const Shapes *shapes = context->shapes;
    uint32_t folded = shapes->folded[reduction];
    Box share = shapes->place[reduced_term(shapes, reduction)];
    share.size = shape_collapsed(&share.size, ~folded);
    Shape whole = shape_collapsed(reduced_shape(context->state_export->whole, reduction), ~folded);
    FOR_EACH_BIT (axis, ~folded)
        share.start[axis] = 0;
    for (; count > 0 && shape_elements(&share.size) > 0; count--, state += 2) {
        Box element = box_element(&share, states_position(state));
        states_set_position(state, box_offset(&element, &whole));
    }
}

/* A tile's states, as planes of words along the axes of a pass. */
typedef struct {
    const Context *context;
    const IndexMap *frame;
    const Program *folding;
    const Box *results;
    const char *states;
    int copies;
} Planes;

static bool write_array(const Planes *planes, int reduction, int number, const StatesForm *form,
                        Error *error)
{
    const Output *output = &planes->folding->output[form->output];
    int64_t count = shape_elements(&planes->results->size);
    int64_t along_pass[MAX_RANK];
    int64_t stride[2][MAX_RANK];
    shape_strides(&planes->results->size, along_pass);
    IndexMap to_terms = index_map_inverse(planes->frame);
    Box box = index_map_box(&to_terms, planes->results);
    for (int own = 0; own < box.size.rank; own++)
        stride[1][own] =
            planes->frame->axis[own] == NO_AXIS ? 0 : along_pass[planes->frame->axis[own]];
    stride[1][box.size.rank] = count;
    Shape words = part_box_with_words(&box, output->words).size;
    shape_strides(&words, stride[0]);
    char *stored = allocate((size_t)(count * form->words * dtype_size(form->word)), error);
    if (!stored)
        return false;
    int64_t offset = program_output_offset(planes->folding, form->output, count * planes->copies);
    int size = kind_size(output->word);
    strided_copy(&(Strided){stored, &words, stride[0], size},
                 &(Strided){(char *)planes->states + offset, &words, stride[1], size});
    states_make_storable(output, stored, count);
    const Context *context = planes->context;
    if (reducer_seeks_position(context->shapes->formula->reduction[reduction].rule.reducer))
        count_positions_in_whole(context, reduction, (void *)stored, count);
    bool written = sink_write(context->state_export->array[reduction][number],
                              &(WriteRequest){.box = &box, .data = stored}, error);
    free(stored);
    return written;
}

bool export_write(const Context *context, const PassCode *code, int group, const Box *results,
                  const char *states, int copies, Error *error)
{
    const Group *own = &code->pass->group[group];
    Planes planes = {context, &own->frame, &code->program[code->group[group].folding],
                     results, states,      copies};
    FOR_EACH_BIT (reduction, own->exported) {
        StatesForm form[MOST_STATE_ARRAYS];
        int count = states_forms(&code->group[group].state[reduction], planes.folding, form);
        for (int i = 0; i < count; i++)
            if (!write_array(&planes, reduction, i, &form[i], error))
                return false;
    }
    return true;
}

bool export_end(StateExport *state_export, bool done, Error *error)
{
    for (int reduction = 0; reduction < MAX_REDUCTIONS; reduction++) {
        for (int i = 0; i < MOST_STATE_ARRAYS; i++) {
            Sink **array = &state_export->array[reduction][i];
            done = done && (!*array || sink_commit(*array, error));
            sink_close(*array);
            *array = NULL;
        }
    }
    return done;
}
