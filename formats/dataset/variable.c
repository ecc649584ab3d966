#include "formats/dataset/variable.h"

#include "core/byte_order.h"
#include "core/io.h"
#include "core/sizes.h"
#include "formats/dataset/verbatim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *variable_create(Dataset *dataset, const char *path, size_t bytes, Error *error)
{
    Variable *variable = allocate(bytes, error);
    char *copy = variable ? allocate(strlen(path) + 1, error) : NULL;
    if (!copy) {
        free(variable);
        return NULL;
    }
    variable->path = memcpy(copy, path, strlen(path) + 1);
    variable->dataset = dataset_share(dataset);
    return variable;
}

Variable *variable_share(Variable *variable)
{
    variable->sharers++;
    return variable;
}

void variable_close(Variable *variable)
{
    if (!variable || variable->sharers-- > 0)
        return;
    source_close(variable->source);
    if (variable->dataset->format->close_variable)
        variable->dataset->format->close_variable(variable);
    attributes_free(&variable->attributes);
    string_list_free(&variable->dimensions);
    string_list_free(&variable->filters);
    dataset_close(variable->dataset);
    free(variable->path);
    free(variable);
}

Variable *variable_revisit(const Metadata *input, int file, Error *error)
{
    const DatasetFormat *format = input->formats[file];
    const char *path = input->files.items[file];
    dataset_enter(format, path);
    Dataset *dataset = input->in_memory ? dataset_share(input->in_memory)
                                        : dataset_open(format, path, path, NULL, error);
    Variable *variable = NULL;
    if (dataset && dataset_find(dataset, input->datasets.items[file], &variable, error) &&
        !variable)
        error_set(error, ERROR_DATA, "%s: cannot open its dataset again: it is gone", path);
    dataset_close(dataset);
    if (!variable)
        dataset_leave(format, false, "read its metadata", error);
    if (variable && !input->coordinate_names_vary) {
        variable->skips_group = !input->has_auxiliaries;
        variable->known_coordinates = input->coordinate_names.data;
    }
    if (variable && input->lifted.count > 0 && variable->shape.rank < MAX_RANK) {
        variable->stack = input;
        variable->shape.dim[variable->shape.rank] = 1;
    }
    return variable;
}

bool variable_leave(Variable *variable, bool done, const char *action, Error *error)
{
    const DatasetFormat *format = variable->dataset->format;
    variable_close(variable);
    return dataset_leave(format, done, action, error);
}

bool variable_explain(const Variable *variable, Error *error, ErrorKind kind, const char *label,
                      const char *action)
{
    const DatasetFormat *format = variable->dataset->format;
    return format->explain ? format->explain(error, kind, label, action)
                           : fail(error, kind, "%s: cannot %s", label, action);
}

/* Finds the array that `name` means beside `path`. False if it is damaged. */
static bool find_array(Dataset *dataset, const char *path, const char *name, Variable **found)
{
    char own[PATH_MAX];
    Error error;
    *found = NULL;
    bool looked = !path_beside(own, path, name) || dataset_find(dataset, own, found, &error);
    if (!looked && error.kind != ERROR_DATA)
        dataset_note(&error);
    if (*found && (*found)->is_group) {
        variable_close(*found);
        *found = NULL;
    }
    return looked;
}

static Variable *open_stored_beside(Variable *variable, const char *name)
{
    Dataset *dataset = variable->dataset;
    if (dataset->format->open_beside)
        return dataset->format->open_beside(variable, name);
    Variable *found;
    if (find_array(dataset, variable->path, name, &found) && !found)
        find_array(dataset, "/", name, &found);
    return found;
}

static void set_lifted(Variable *variable, bool is_lifted)
{
    Shape own = variable->shape;
    variable->is_lifted = is_lifted;
    variable->shape = (Shape){own.rank + (is_lifted ? 1 : -1), {1}};
    memcpy(variable->shape.dim + is_lifted, own.dim + !is_lifted,
           (size_t)(own.rank - !is_lifted) * sizeof *own.dim);
}

Variable *variable_open_beside(Variable *variable, const char *name)
{
    Variable *found = open_stored_beside(variable, name);
    const Metadata *stack = variable->stack;
    if (found && stack && found->shape.rank <= 1 && string_list_has(&stack->lifted, name)) {
        const char *axis = metadata_joined_dimension(stack)->name;
        set_lifted(found, true);
        found->is_coordinates = axis && strcmp(axis, name) == 0;
    }
    return found;
}

bool variable_read_lifted(Variable *variable, const Selection *selection, VariableReader *read,
                          void *values, Error *error)
{
    const Box *box = &selection->box;
    Selection own = {{{box->start[1]}, {box->size.rank - 1, {box->size.dim[1]}}},
                     {selection->step[1]}};
    set_lifted(variable, false);
    bool done = read(variable, &own, values, error);
    set_lifted(variable, true);
    return done;
}

/* `data` is NULL for a lifted variable. */
static void examine_new_axis(Variable *data, Text *name, VariableAxis *found)
{
    const char *own = data ? metadata_joined_dimension(data->stack)->name : NULL;
    if (name && own)
        text_add(name, own);
    if (found)
        *found = (VariableAxis){own ? variable_open_beside(data, own) : NULL, .key = UINT64_MAX};
}

/* Of characters, which labels.h has not taken. */
static bool has_rows_along(Variable *variable, const char *name)
{
    return variable->dimensions.count == 2 && strcmp(variable->dimensions.items[0], name) == 0 &&
           verbatim_kind(variable) == VERBATIM_CHARACTERS;
}

static void find_coordinates(Variable *variable, const char *name, VariableAxis *found)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", variable->path);
    for (char *end; !found->coordinates && !found->is_damaged && (end = strrchr(path, '/'));
         *end = '\0')
        found->is_damaged = !find_array(variable->dataset, path, name, &found->coordinates);
    if (found->coordinates && !found->coordinates->is_coordinates &&
        !has_rows_along(found->coordinates, name)) {
        variable_close(found->coordinates);
        found->coordinates = NULL;
    }
}

void variable_axis(Variable *variable, int axis, Text *name, VariableAxis *found)
{
    if (found)
        *found = (VariableAxis){0};
    if (variable->is_lifted ? axis == 0 : variable->stack && axis == variable->shape.rank) {
        examine_new_axis(variable->stack ? variable : NULL, name, found);
        return;
    }
    axis -= variable->is_lifted;
    if (variable->dataset->format->axis) {
        variable->dataset->format->axis(variable, axis, name, found);
        return;
    }
    const char *own = axis < variable->dimensions.count ? variable->dimensions.items[axis] : "";
    if (name)
        text_add(name, own);
    if (found && *own) {
        found->key = string_hash(own) | 1;
        found->unlimited = variable->unlimited >> axis & 1;
        find_coordinates(variable, own, found);
    }
}

bool variable_is_real(const Variable *variable)
{
    return variable->dtype != DTYPE_NONE && !dtype_is_complex(variable->dtype);
}

bool variable_is_companion(Variable *variable)
{
    const DatasetFormat *format = variable->dataset->format;
    return format->is_companion && format->is_companion(variable);
}

bool variable_can_be_coordinates(const Variable *variable)
{
    return variable && variable->shape.rank == 1 && !variable->is_placeholder &&
           (variable->is_text || variable_is_real(variable));
}

bool variable_footprint(Variable *variable, Footprint *footprint, Error *error)
{
    const Dataset *dataset = variable->dataset;
    *footprint = (Footprint){0};
    if (variable->is_lifted) {
        set_lifted(variable, false);
        bool sound = variable_footprint(variable, footprint, error);
        set_lifted(variable, true);
        return sound;
    }
    if (dataset->format->footprint)
        return dataset->format->footprint(variable, footprint, error);
    if (variable->chunks.rank > 0 && variable->dtype != DTYPE_NONE) {
        footprint->chunk_length = shape_elements(&variable->chunks);
        footprint->chunk_bytes = footprint->chunk_length * dtype_size(variable->dtype);
    }
    char whole[PATH_MAX];
    digest_add_string(&footprint->identity, realpath(dataset->path, whole) ? whole : dataset->path);
    digest_add_string(&footprint->identity, variable->path);
    return true;
}

/* Reverses the order of `count` items of that size. */
static void reverse(char *items, int64_t count, int size)
{
    for (char *low = items, *high = items + (count - 1) * size; low < high;
         low += size, high -= size) {
        for (int i = 0; i < size; i++) {
            char byte = low[i];
            low[i] = high[i];
            high[i] = byte;
        }
    }
}

static Source *open_stored(Variable *variable, Error *error)
{
    const Dataset *dataset = variable->dataset;
    Source layout = {.label = dataset->label, .dtype = variable->dtype, .shape = variable->shape};
    StringList holders = {0};
    Source *source = dataset->format->open_source(variable, &layout, &holders, error);
    string_list_free(&holders);
    return source;
}

bool variable_read(Variable *variable, const Selection *selection, void *elements, Error *error)
{
    if (variable->is_lifted)
        return variable_read_lifted(variable, selection, variable_read, elements, error);
    if (variable->dataset->format->read)
        return variable->dataset->format->read(variable, selection, elements, error);
    Source *source = variable->source ? variable->source : open_stored(variable, error);
    if (!(variable->source = source) ||
        !source->ops->read_every(source, &selection->box, selection->step, elements, error))
        return false;
    if (source->swapped)
        swap_bytes(elements, shape_elements(&selection->box.size), source->dtype);
    return true;
}

static bool read_one_string(Variable *variable, const Selection *all, void *values, Error *error)
{
    (void)all;
    return variable_read_stretch(variable, &(Stretch){0, 1, 1}, values, error);
}

bool variable_read_stretch(Variable *variable, Stretch *stretch, Text *values, Error *error)
{
    text_clear(values);
    if (variable->is_text && variable->is_lifted)
        return variable_read_lifted(variable, &(Selection){.box.size = variable->shape},
                                    read_one_string, values, error);
    if (variable->is_text)
        return variable->dataset->format->read_strings(variable, stretch, values, error) &&
               (!values->failed || fail_no_memory(error));
    int size = dtype_size(variable->dtype);
    int64_t count = stretch->count = min64(stretch->count, MIB / size);
    int64_t lowest = min64(stretch->first, stretch->first + (count - 1) * stretch->step);
    Selection rising = {{.start = {lowest}, .size = {1, {count}}}, {llabs(stretch->step)}};
    char *elements = text_reserve(values, (size_t)(count * size));
    if (!elements)
        return fail_no_memory(error);
    if (!variable_read(variable, &rising, elements, error))
        return false;
    text_advance(values, (size_t)(count * size));
    if (stretch->step < 0)
        reverse(elements, count, size);
    return true;
}
