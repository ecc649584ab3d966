#include "formats/cf/auxiliary_file.h"

#include "formats/cf/auxiliary_variables.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct AuxiliaryFile {
    const char *path;
    int count;
    Variable *variable[MOST_AUXILIARIES];
};

static bool lies_along_time(Variable *data, int axis)
{
    Text name = {0};
    VariableAxis found;
    CoordinateTraits traits = {0};
    variable_axis(data, axis, &name, &found);
    if (found.coordinates)
        cf_read_meaning(found.coordinates, &traits);
    bool is_time = found.key && coordinates_are_times(&traits, text_string(&name));
    variable_close(found.coordinates);
    text_free(&name);
    return is_time;
}

/* Adds a variable whose axes are known, if it is worth comparing. */
static void add(AuxiliaryFile *self, Auxiliaries *list, Variable *data, Variable *variable,
                const char *name, Auxiliary *placed)
{
    snprintf(placed->name, sizeof placed->name, "%s", name);
    cf_read_meaning(variable, &placed->traits);
    if (self->count == MOST_AUXILIARIES || !cf_is_measure(variable) || variable->is_coordinates ||
        coordinates_are_times(&placed->traits, name) ||
        (placed->rank == 1 && lies_along_time(data, placed->axis[0])))
        return;
    self->variable[self->count++] = variable_share(variable);
    list->item[list->count++] = *placed;
}

static void add_cf_coordinates(AuxiliaryFile *self, Auxiliaries *list, Variable *data)
{
    Text names = {0};
    cf_add_reference(data, REFERENCE_COORDINATES, &names);
    for (char *rest = names.data, *name; (name = strsep(&rest, " "));) {
        Variable *variable = *name ? variable_open_beside(data, name) : NULL;
        Auxiliary placed = {0};
        if (variable && cf_place_auxiliary(data, variable, &placed))
            add(self, list, data, variable, name, &placed);
        variable_close(variable);
    }
    text_free(&names);
}

static void add_axis_values(AuxiliaryFile *self, Auxiliaries *list, Variable *data)
{
    const DatasetFormat *format = data->dataset->format;
    for (int axis = 0; format->open_axis_values && axis < data->shape.rank; axis++) {
        Text name = {0};
        Variable *variable = format->open_axis_values(data, axis, &name);
        int64_t extent = data->shape.dim[axis];
        if (variable && variable->shape.rank == 1 && variable->shape.dim[0] == extent)
            add(self, list, data, variable, text_string(&name),
                &(Auxiliary){.rank = 1, .axis = {axis}, .extent = {extent}});
        variable_close(variable);
        text_free(&name);
    }
}

AuxiliaryFile *auxiliary_file_open(const Metadata *metadata, int file, Auxiliaries *list,
                                   Error *error)
{
    list->count = 0;
    AuxiliaryFile *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->path = metadata->files.items[file];
    Variable *data = variable_revisit(metadata, file, error);
    if (data) {
        add_cf_coordinates(self, list, data);
        add_axis_values(self, list, data);
    }
    if (data && variable_leave(data, true, "read its coordinates", error))
        return self;
    auxiliary_file_close(self);
    return NULL;
}

bool auxiliary_file_sample(AuxiliaryFile *file, int number, const Stretch *along, int64_t memory,
                           Sample *sample, Error *error)
{
    const DatasetFormat *format = file->variable[number]->dataset->format;
    dataset_enter(format, file->path);
    bool read = cf_read_sample(file->variable[number], along, file->path, memory, sample, error);
    return dataset_leave(format, read, "read its coordinates", error);
}

void auxiliary_file_close(AuxiliaryFile *file)
{
    if (!file)
        return;
    for (int i = 0; i < file->count; i++)
        variable_close(file->variable[i]);
    free(file);
}
