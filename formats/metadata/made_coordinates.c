#include "formats/metadata/made_coordinates.h"

#include "core/element.h"
#include "formats/cf/coordinate_file.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <stdio.h>
#include <string.h>

/* A dimension's name may be any text, so its variable has this one. */
#define VALUES "/values"

enum { NAME_CAPACITY = 320 };

/* It lies in an arena, which holds a share of it, so closing never frees it. */
typedef struct {
    Dataset base;
    MadeCoordinates made;
    Metadata metadata;
    const DatasetFormat *format;
    char path[sizeof VALUES], bounds_path[NAME_CAPACITY];
    char *strings[2]; /* for the metadata's lists */
} MadeDataset;

static const MadeCoordinates *made_of(const Variable *variable)
{
    return &((const MadeDataset *)variable->dataset)->made;
}

static bool take_attributes(Variable *variable, const Dimension *like, Error *error)
{
    Variable *data = variable_revisit(like->owner, metadata_first_file(like->owner), error);
    if (!data)
        return false;
    VariableAxis axis = cf_find_coordinates(data, like);
    bool done = !axis.coordinates || cf_inherit_meaning(variable, axis.coordinates, error);
    variable_close(axis.coordinates);
    return variable_leave(data, done, "read its coordinates", error);
}

static bool describe_values(Variable *variable, const MadeDataset *self, Error *error)
{
    const MadeCoordinates *made = &self->made;
    if (made->like && !take_attributes(variable, made->like, error))
        return false;
    bool done = !made->bounds ||
                variable_set_string(variable, made->is_climatology ? "climatology" : "bounds",
                                    self->bounds_path + 1);
    for (const char *const *pair = made->attributes; done && pair && *pair; pair += 2)
        done = variable_set_string(variable, pair[0], pair[1]);
    return done || fail_no_memory(error);
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    const MadeDataset *self = (const MadeDataset *)dataset;
    const MadeCoordinates *made = &self->made;
    bool is_bounds = made->bounds && strcmp(path, self->bounds_path) == 0;
    if (!is_bounds && strcmp(path, self->path) != 0)
        return true;
    Variable *variable = *found = variable_create(dataset, path, sizeof *variable, error);
    if (!variable)
        return false;
    variable->is_text = made->labels != NULL;
    variable->dtype = made->labels ? DTYPE_NONE : made->dtype;
    variable->shape = (Shape){1 + is_bounds, {made->count, 2}};
    if (!string_list_add(&variable->dimensions, self->path + 1) ||
        (is_bounds && !string_list_add(&variable->dimensions, "bnds")))
        return fail_no_memory(error);
    return is_bounds || describe_values(variable, self, error);
}

static bool read_numbers(Variable *variable, const Selection *selection, void *elements,
                         Error *error)
{
    (void)error;
    const Box *box = &selection->box;
    bool is_bounds = variable->shape.rank == 2;
    const double *values = is_bounds ? made_of(variable)->bounds : made_of(variable)->values;
    int64_t columns = is_bounds ? box->size.dim[1] : 1;
    for (int64_t i = 0; i < shape_elements(&box->size); i++) {
        int64_t index = box->start[0] + i / columns * selection->step[0];
        if (is_bounds)
            index = 2 * index + box->start[1] + i % columns * selection->step[1];
        element_convert((char *)elements + i * dtype_size(variable->dtype), variable->dtype,
                        &values[index], DTYPE_FLOAT64);
    }
    return true;
}

static bool read_strings(Variable *variable, Stretch *stretch, Text *strings, Error *error)
{
    (void)error;
    for (int64_t i = 0; i < stretch->count; i++) {
        const char *label = made_of(variable)->labels[stretch->first + i * stretch->step];
        text_add_bytes(strings, label, strlen(label) + 1);
    }
    return true;
}

static bool footprint(Variable *variable, Footprint *found, Error *error)
{
    (void)error;
    digest_add_integer(&found->identity, (int64_t)(intptr_t)variable->dataset);
    return true;
}

bool axis_make_coordinates(Axis *axis, const MadeCoordinates *made, Arena *arena, Error *error)
{
    static const DatasetFormat FORMAT = {"memory", .find = find, .read_strings = read_strings,
                                         .footprint = footprint, .read = read_numbers};
    MadeDataset *self = arena_allocate(arena, sizeof *self, error);
    if (!self)
        return false;
    self->made = *made;
    self->format = &FORMAT;
    self->base = (Dataset){&FORMAT, .label = self->base.path};
    snprintf(self->base.path, sizeof self->base.path, "the new axis %s", made->name);
    memcpy(self->path, VALUES, sizeof VALUES);
    snprintf(self->bounds_path, sizeof self->bounds_path, "/%.240s_bnds", made->name);
    for (char *slash = self->bounds_path + 1; (slash = strchr(slash, '/'));)
        *slash = '_';
    self->strings[0] = self->base.path;
    self->strings[1] = self->path;
    Metadata *metadata = &self->metadata;
    *metadata = (Metadata){self->base.path,
                           {&self->strings[0], 1},
                           {&self->strings[1], 1},
                           &self->format,
                           .in_memory = &self->base};
    metadata->dimension[0] =
        (Dimension){.name = made->name,
                    .owner = metadata,
                    .has_coordinates = true,
                    .unlimited = made->unlimited || (made->like && made->like->unlimited),
                    .extent = made->count,
                    .taken = {0, 1, made->count}};
    *axis = (Axis){.extent = made->count, .dimensions = 1, .dimension = {metadata->dimension}};
    return true;
}
