#include "formats/cf/auxiliary_file.h"

#include "core/io.h"
#include "formats/cf/auxiliary_variables.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/scales/scales.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct AuxiliaryFile {
    const char *path;
    int count;
    hid_t variable[MOST_AUXILIARIES];
};

static bool lies_along_time(hid_t dataset, int axis)
{
    Text name = {0};
    h5_add_dimension_name(dataset, axis, NULL, &name);
    hid_t scale = h5_open_scale(dataset, axis);
    bool is_time = scale >= 0 && h5_holds_times(scale, text_string(&name));
    h5_release(scale);
    text_free(&name);
    return is_time;
}

/* Adds a variable whose axes are known, if it is worth comparing. */
static void add(AuxiliaryFile *self, Auxiliaries *list, hid_t dataset, hid_t variable,
                const char *name, Auxiliary *placed)
{
    hid_t type = H5Dget_type(variable);
    H5T_class_t class = H5Tget_class(type);
    h5_release(type);
    snprintf(placed->name, sizeof placed->name, "%s", name);
    h5_read_meaning(variable, &placed->traits);
    if (self->count == MOST_AUXILIARIES || (class != H5T_INTEGER && class != H5T_FLOAT) ||
        h5_is_dimension_scale(variable) || coordinates_are_times(&placed->traits, name) ||
        (placed->rank == 1 && lies_along_time(dataset, placed->axis[0])) ||
        H5Iinc_ref(variable) < 0)
        return;
    self->variable[self->count++] = variable;
    list->item[list->count++] = *placed;
}

static void add_cf_coordinates(AuxiliaryFile *self, Auxiliaries *list, hid_t dataset)
{
    char path[PATH_MAX] = "";
    Text names = {0};
    H5Iget_name(dataset, path, sizeof path);
    h5_attribute_string(dataset, "coordinates", 0, &names);
    for (char *rest = names.data, *name; (name = strsep(&rest, " "));) {
        hid_t variable = *name ? h5_open_beside(dataset, path, name) : H5I_INVALID_HID;
        Auxiliary placed = {0};
        if (variable >= 0 && h5_place_auxiliary(dataset, variable, &placed))
            add(self, list, dataset, variable, name, &placed);
        h5_release(variable);
    }
    text_free(&names);
}

/* The group is the one in which the dataset was named, though a link may lead out of it. Older
 * files have all the names in one string. */
static void add_nexus_axes(AuxiliaryFile *self, Auxiliaries *list, hid_t dataset, hid_t group)
{
    Shape shape = h5_dataset_shape(dataset);
    Text names = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        h5_attribute_string(group, "axes", axis, &names);
        text_add(&names, ":");
    }
    char *rest = names.data;
    for (int axis = 0; axis < shape.rank && rest; axis++) {
        const char *name = strsep(&rest, ":,");
        hid_t variable = *name ? H5Dopen2(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
        Shape own = variable < 0 ? (Shape){0} : h5_dataset_shape(variable);
        if (own.rank == 1 && own.dim[0] == shape.dim[axis])
            add(self, list, dataset, variable, name,
                &(Auxiliary){.rank = 1, .axis = {axis}, .extent = {own.dim[0]}});
        h5_release(variable);
    }
    text_free(&names);
}

static bool add_all(AuxiliaryFile *self, Auxiliaries *list, const char *name, Error *error)
{
    hid_t file = h5_open_path(self->path, self->path, error);
    hid_t dataset = file < 0 ? file : H5Dopen2(file, name, H5P_DEFAULT);
    if (file >= 0 && dataset < 0)
        h5_fail(error, ERROR_DATA, self->path, "open its dataset again");
    char path[PATH_MAX];
    hid_t group = dataset >= 0 && path_beside(path, name, ".") ? H5Gopen2(file, path, H5P_DEFAULT)
                                                               : H5I_INVALID_HID;
    if (dataset >= 0)
        add_cf_coordinates(self, list, dataset);
    if (group >= 0 && h5_attribute_is(group, "NX_class", "NXdata"))
        add_nexus_axes(self, list, dataset, group);
    h5_release(group);
    h5_release(dataset);
    h5_release(file);
    return dataset >= 0;
}

AuxiliaryFile *hdf5_open_auxiliaries(const Metadata *metadata, int file, Auxiliaries *list,
                                     Error *error)
{
    list->count = 0;
    AuxiliaryFile *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->path = metadata->files.items[file];
    h5_lock(self->path);
    h5_register_codecs();
    bool opened = add_all(self, list, metadata->datasets.items[file], error);
    if (h5_finish(opened, "read its coordinates", error))
        return self;
    hdf5_close_auxiliaries(self);
    return NULL;
}

bool hdf5_sample_auxiliary(AuxiliaryFile *file, int number, const Stretch *along, int64_t memory,
                           Sample *sample, Error *error)
{
    h5_lock(file->path);
    bool read = h5_read_sample(file->variable[number], along, file->path, memory, sample, error);
    return h5_finish(read, "read its coordinates", error);
}

void hdf5_close_auxiliaries(AuxiliaryFile *file)
{
    if (!file)
        return;
    h5_lock(file->path);
    for (int i = 0; i < file->count; i++)
        h5_release(file->variable[i]);
    h5_unlock();
    free(file);
}
