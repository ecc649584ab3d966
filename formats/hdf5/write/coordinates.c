#include "formats/hdf5/write/coordinates.h"

#include "core/sizes.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/cf/output_coordinates.h"
#include "formats/dataset/labels.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/write/output_dataset.h"

enum { UNLIMITED_CHUNK = 4096 };

static bool is_plain_number(hid_t type)
{
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

hid_t h5_create_scale(const H5Output *output, int axis, hid_t type, const Number *fill)
{
    hsize_t length = (hsize_t)h5_dataset_shape(output->dataset).dim[axis];
    bool unlimited = output->is_netcdf && h5_is_unlimited(output->dataset, axis);
    hid_t space = H5Screate_simple(1, &length, &(hsize_t){unlimited ? H5S_UNLIMITED : length});
    hid_t creation = h5_dataset_creation();
    if (unlimited)
        H5Pset_chunk(creation, 1,
                     &(hsize_t){(hsize_t)clamp64((int64_t)length, 1, UNLIMITED_CHUNK)});
    if (unlimited && is_plain_number(type))
        h5_set_fill(creation, h5_dtype(type), fill);
    hid_t scale = H5Dcreate_anon(output->file, type, space, creation, H5P_DEFAULT);
    h5_release(creation);
    h5_release(space);
    return scale;
}

hid_t h5_type_like(const H5Output *output, const Variable *original)
{
    if (output->is_netcdf && !original->is_text)
        return h5_netcdf_type(original->dtype);
    if (h5_id(original) < 0 || original->label_width > 0)
        return original->is_text ? h5_string_type() : h5_type(original->dtype);
    /* A copy, since the type may have a name in the input's file. */
    hid_t stored = H5Dget_type(h5_id(original));
    hid_t type = H5Tcopy(stored);
    h5_release(stored);
    return type;
}

bool h5_admit_strings(const H5Output *output, hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    bool has_strings = H5Tis_variable_str(type) > 0;
    h5_release(type);
    return !has_strings || H5Aexists(output->file, "_nc3_strict") <= 0 ||
           H5Adelete(output->file, "_nc3_strict") >= 0;
}

typedef struct {
    const H5Output *output;
    int axis;
} Place;

static bool make_scale(const void *context, Variable *original, Variable **made, Error *error)
{
    const Place *place = context;
    const H5Output *output = place->output;
    hid_t type = h5_type_like(output, original);
    if (type < 0)
        return true;
    Number fill;
    bool has_fill = cf_read_fill_value(original, h5_dtype(type), &fill);
    hid_t scale = h5_create_scale(output, place->axis, type, has_fill ? &fill : NULL);
    /* If its header left the cache before it had a name, HDF5 would miscount its links and delete
     * it on closing. That also ends this setting. */
    if (scale >= 0) {
        H5Odisable_mdc_flushes(scale);
        *made = h5_output_variable(output, scale, error);
    } else {
        h5_fail(error, ERROR_IO, output->staged->label, "write");
    }
    h5_release(scale);
    h5_release(type);
    return *made != NULL;
}

bool h5_copy_coordinates(const H5Output *output, int axis, hid_t *scale, Error *error)
{
    Variable *copy;
    bool done =
        cf_copy_coordinates(&output->kept[axis], make_scale, &(Place){output, axis}, &copy, error);
    *scale = copy ? h5_id(copy) : H5I_INVALID_HID;
    if (copy)
        H5Iinc_ref(*scale);
    variable_close(copy);
    return done;
}

bool h5_same_coordinates(const H5Output *output, hid_t a, hid_t b)
{
    Error ignored;
    Variable *first = note_allocation(h5_output_variable(output, a, &ignored));
    Variable *second = note_allocation(h5_output_variable(output, b, &ignored));
    if (first && second) {
        variable_take_as_labels(first);
        variable_take_as_labels(second);
    }
    bool same = first && second && cf_same_coordinates(first, second);
    variable_close(second);
    variable_close(first);
    return same;
}
