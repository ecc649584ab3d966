#include "formats/dataset/verbatim.h"

#include "core/sizes.h"
#include "formats/dataset/variable.h"

#include <stdlib.h>
#include <string.h>

VerbatimKind verbatim_kind(Variable *variable)
{
    const DatasetFormat *format = variable->dataset->format;
    if (variable->dtype != DTYPE_NONE || variable->is_group)
        return VERBATIM_NONE;
    if (format->verbatim_kind && variable->label_width == 0)
        return format->verbatim_kind(variable);
    if (variable->is_text)
        return variable->shape.rank <= 1 ? VERBATIM_STRINGS : VERBATIM_NONE;
    return variable->type_name && strcmp(variable->type_name, "char") == 0 ? VERBATIM_CHARACTERS
                                                                           : VERBATIM_NONE;
}

/* The next run from the element at `index`, and its file. Runs go along the last dimension. */
static int locate(const Metadata *input, int dimensions, const int64_t *index, Selection *run)
{
    const Dimension *all = metadata_all_dimensions(input);
    int file = 0;
    for (int i = 0; i < dimensions; i++) {
        const Dimension *own = &all[i];
        Stretch taken = own->taken;
        bool may_run = i == dimensions - 1 && taken.step > 0 && !own->joined;
        taken = wrap_first_run(
            &own->wrap,
            (Stretch){taken.first + index[i] * taken.step, llabs(taken.step),
                      may_run ? min64(taken.count - index[i], VERBATIM_LONGEST_RUN) : 1});
        if (own->joined)
            file = metadata_locate(input, &taken);
        if (own->joined && input->is_stacked)
            continue;
        run->box.start[own->stored_axis] = taken.first;
        run->box.size.dim[own->stored_axis] = taken.count;
        run->step[own->stored_axis] = taken.step;
    }
    return file;
}

bool verbatim_walk(const Metadata *input, int rank, RunVisitor *visit, void *context, Error *error)
{
    const Dimension *all = metadata_all_dimensions(input);
    int dimensions = rank + input->is_stacked;
    int64_t index[MAX_RANK] = {0};
    bool is_left = true;
    for (int i = 0; i < dimensions; i++)
        is_left &= all[i].taken.count > 0;
    Variable *from = NULL;
    bool done = true;
    for (int open = -1; done && is_left;) {
        Selection run = {.box.size.rank = rank};
        int file = locate(input, dimensions, index, &run);
        if (file != open) {
            done = !from || variable_leave(from, true, "be copied", error);
            from = done ? variable_revisit(input, open = file, error) : NULL;
            done = from && variable_footprint(from, &(Footprint){0}, error);
        }
        done = done && visit(context, from, &run, error);
        int axis = dimensions - 1;
        for (int64_t step = shape_elements(&run.box.size);
             axis >= 0 && (index[axis] += step) == all[axis].taken.count; step = 1)
            index[axis--] = 0;
        is_left = axis >= 0;
    }
    done = from ? variable_leave(from, done, "be copied", error) : done;
    return done && metadata_check_unchanged(input, input->label, error);
}

static bool read_characters(Variable *from, const Selection *run, Text *strings, Error *error)
{
    char bytes[VERBATIM_LONGEST_RUN];
    from->dtype = DTYPE_UINT8;
    bool read = variable_read(from, run, bytes, error);
    from->dtype = DTYPE_NONE;
    for (int64_t i = 0; read && i < shape_elements(&run->box.size); i++)
        text_add_bytes(strings, (char[]){bytes[i], '\0'}, bytes[i] ? 2 : 1);
    return read;
}

static bool read_along_axis(Variable *from, const Selection *run, Text *strings, Error *error)
{
    int64_t count = shape_elements(&run->box.size);
    int64_t step = max64(run->step[0], 1);
    Text some = {0};
    bool read = true;
    for (int64_t done = 0; read && done < count;) {
        Stretch rest = {run->box.start[0] + done * step, step, count - done};
        read = variable_read_stretch(from, &rest, &some, error);
        text_add_bytes(strings, text_string(&some), some.length);
        done += rest.count;
    }
    text_free(&some);
    return read;
}

static bool read_stored_text(Variable *from, const Selection *run, void *strings, Error *error)
{
    return verbatim_read_text(from, run, strings, error);
}

bool verbatim_read_text(Variable *from, const Selection *run, Text *strings, Error *error)
{
    if (from->is_lifted)
        return variable_read_lifted(from, run, read_stored_text, strings, error);
    const DatasetFormat *format = from->dataset->format;
    VerbatimKind kind = verbatim_kind(from);
    if (kind != VERBATIM_STRINGS && kind != VERBATIM_CHARACTERS)
        return fail(error, ERROR_DATA, "%s: its %s is not text, as that of the first file is",
                    from->dataset->label, from->path);
    return (format->read_text && from->label_width == 0 ? format->read_text
            : from->is_text                             ? read_along_axis
                            : read_characters)(from, run, strings, error) &&
           (!strings->failed || fail_no_memory(error));
}
