/* The table of what HDF5 does as a format, and its simpler entries. */
#include "formats/hdf5/dataset/variable.h"
#include "core/io.h"
#include "formats/dataset/labels.h"
#include "formats/hdf5/dialects/netcdf_variables.h"
#include "formats/hdf5/dialects/nexus.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library/attribute_memory.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/outline/outline.h"
#include "formats/hdf5/scales/scales.h"
#include "formats/hdf5/write/output_file.h"

#include <stdlib.h>

hid_t h5_id(const Variable *variable)
{
    return variable->dataset->format == &HDF5_FORMAT ? ((const H5Variable *)variable)->id
                                                     : H5I_INVALID_HID;
}

hid_t h5_readable_id(Variable *variable)
{
    H5Variable *self = (H5Variable *)variable;
    hid_t whole = h5_open_whole(self->id);
    if (whole >= 0) {
        h5_release(self->id);
        self->id = whole;
    }
    return whole;
}

hid_t h5_file(const Dataset *dataset)
{
    return ((const H5Dataset *)dataset)->file;
}

/* Attributes are slow to read, so a dataset that is attached as a scale is not asked if it is one.
 */
static Variable *describe(Dataset *dataset, hid_t id, const char *path, bool is_scale, Error *error)
{
    H5Variable *self = variable_create(dataset, path, sizeof *self, error);
    if (!self) {
        h5_release(id);
        return NULL;
    }
    Variable *variable = &self->base;
    self->id = id;
    variable->is_group = H5Iget_type(id) != H5I_DATASET;
    if (variable->is_group)
        return variable;
    hid_t type = H5Dget_type(id);
    variable->dtype = h5_dtype(type);
    variable->is_text = H5Tget_class(type) == H5T_STRING;
    variable->type_name = h5_type_name(type);
    variable->type_details = h5_type_details(type);
    h5_release(type);
    variable->shape = h5_dataset_shape(id);
    variable->reversed = h5_is_reversed(id);
    variable->is_coordinates = is_scale || h5_is_dimension_scale(id);
    variable->is_placeholder = h5_is_bare_dimension(id);
    return variable;
}

Variable *h5_variable(Dataset *dataset, hid_t id, const char *path, Error *error)
{
    return describe(dataset, id, path, false, error);
}

/* For a caller without an Error. The want of memory shows when it leaves. */
static Variable *variable_or_none(Dataset *dataset, hid_t id, bool is_scale)
{
    Variable *variable = id < 0 ? NULL : describe(dataset, id, "", is_scale, &(Error){0});
    return id < 0 ? NULL : note_allocation(variable);
}

static Dataset *open_file(const Dataset *base, Error *error)
{
    H5Dataset *self = allocate(sizeof *self, error);
    if (self && (self->file = h5_open_path(base->path, base->label, error)) >= 0) {
        self->base = *base;
        return &self->base;
    }
    free(self);
    return NULL;
}

static void close_file(Dataset *dataset)
{
    h5_lock(dataset->label);
    scale_index_free(&((H5Dataset *)dataset)->index);
    h5_release(h5_file(dataset));
    h5_unlock();
}

static void close_variable(Variable *variable)
{
    H5Variable *self = (H5Variable *)variable;
    h5_lock(variable->dataset->label);
    survey_free(&self->survey);
    h5_release(self->id);
    h5_unlock();
    text_free(&self->named);
    text_free(&self->alias);
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    hid_t id = h5_open_outlined(h5_file(dataset), path);
    if (id < 0)
        return h5_fail(error, ERROR_DATA, dataset->label, "open one of its datasets") ||
               H5Lexists(h5_file(dataset), path, H5P_DEFAULT) == 0;
    /* What a variable's attributes name lies beside it in the file that holds it. */
    char held[PATH_MAX] = "";
    bool is_held = !((H5Dataset *)dataset)->is_listed && H5Iget_name(id, held, sizeof held) > 0;
    if ((*found = h5_variable(dataset, id, is_held ? held : path, error)))
        text_add(&((H5Variable *)*found)->named, path);
    return *found != NULL;
}

static Variable *open_beside(Variable *variable, const char *name)
{
    char path[PATH_MAX];
    hid_t location = h5_file_of(h5_id(variable));
    hid_t id = path_beside(path, variable->path, name) ? H5Dopen2(location, path, H5P_DEFAULT)
                                                       : H5I_INVALID_HID;
    if (id < 0 && path_beside(path, "/", name))
        id = H5Dopen2(location, path, H5P_DEFAULT);
    h5_release(location);
    return variable_or_none(variable->dataset, id, false);
}

static void examine_axis(Variable *variable, int axis, Text *name, VariableAxis *found)
{
    H5Dataset *dataset = (H5Dataset *)variable->dataset;
    bool is_damaged;
    hid_t scale = h5_examine_axis(h5_id(variable), axis,
                                  dataset->is_listed ? &dataset->index : NULL, name, &is_damaged);
    if (!found) {
        h5_release(scale);
        return;
    }
    hobj_ref_t address = 0;
    if (scale >= 0)
        H5Rcreate(&address, scale, ".", H5R_OBJECT, -1);
    *found = (VariableAxis){variable_or_none(&dataset->base, scale, true), address, is_damaged,
                            h5_is_unlimited(h5_id(variable), axis)};
    if (found->coordinates)
        variable_take_as_labels(found->coordinates);
}

static Variable *open_axis_values(Variable *variable, int axis, Text *name)
{
    const char *path = text_string(&((H5Variable *)variable)->named);
    return variable_or_none(variable->dataset,
                            nexus_open_axis(h5_file(variable->dataset), path, axis, name), false);
}

static bool read_scaling(Variable *variable, const ArrayName *name, Packing *packing, Error *error)
{
    return nexus_read_scaling(h5_file(variable->dataset), name, packing, error);
}

static bool uses_default_fill(Variable *variable, Number fill)
{
    return netcdf_uses_default_fill(h5_id(variable), fill);
}

static bool is_companion(Variable *variable)
{
    return h5_is_unasked(h5_id(variable));
}

static int64_t attribute_bytes(Variable *variable, int64_t limit)
{
    return h5_attribute_bytes(h5_id(variable), limit);
}

const DatasetFormat HDF5_FORMAT = {
    .name = "HDF5",
    .open = open_file,
    .find = find,
    .list = h5_list,
    .open_source = h5_open_source,
    .write_numbers = h5_write_numbers,
    .write_strings = h5_write_strings,
    .close = close_file,
    .close_variable = close_variable,
    .read_strings = h5_read_strings,
    .verbatim_kind = h5_verbatim_kind,
    .read_text = h5_read_text,
    .is_companion = is_companion,
    .uses_default_fill = uses_default_fill,
    .enter = h5_lock,
    .leave = h5_finish,
    .explain = h5_fail,
    .look_up = h5_look_up,
    .choose = h5_choose,
    .open_beside = open_beside,
    .axis = examine_axis,
    .footprint = h5_footprint,
    .read = h5_read_numbers,
    .attribute = h5_get_attribute,
    .list_attributes = h5_list_attributes,
    .attribute_bytes = attribute_bytes,
    .set_attribute = h5_set_attribute,
    .copy_attribute = h5_copy_attribute,
    .list_members = h5_list_members,
    .describe = h5_describe,
    .warn_of_storage = h5_warn_of_storage,
    .read_scaling = read_scaling,
    .open_axis_values = open_axis_values,
};
