#include "formats/hdf5/write/attribute_writer.h"

#include "core/sizes.h"
#include "formats/cf/netcdf_names.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/types.h"

#include <stdlib.h>
#include <string.h>

/* `values` has the type `memory`. */
static bool store(hid_t object, const char *name, hid_t type, hid_t space, hid_t memory,
                  const void *values)
{
    if (H5Aexists(object, name) > 0 && H5Adelete(object, name) < 0)
        return false;
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (attribute < 0)
        return false;
    bool written =
        H5Sget_simple_extent_npoints(space) == 0 || H5Awrite(attribute, memory, values) >= 0;
    return H5Aclose(attribute) >= 0 && written;
}

bool h5_attribute_set_text(hid_t object, const char *name, const char *value, bool for_netcdf)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, for_netcdf ? (size_t)max64((int64_t)strlen(value), 1) : H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    hid_t space = H5Screate(H5S_SCALAR);
    bool stored = store(object, name, type, space, type, for_netcdf ? value : (const void *)&value);
    h5_release(space);
    h5_release(type);
    return stored;
}

bool h5_attribute_set(hid_t object, const char *name, const Attribute *value, DType dtype,
                      bool for_netcdf)
{
    bool is_text = value->kind != ATTRIBUTE_NUMBERS;
    if (value->values.failed)
        return false;
    if (is_text && value->count == 1)
        return h5_attribute_set_text(object, name, value->values.data, for_netcdf);
    hid_t memory = is_text ? h5_string_type() : h5_type(value->dtype);
    hid_t type = is_text ? H5Tcopy(memory) : h5_type(dtype);
    hid_t space = value->count == 1 ? H5Screate(H5S_SCALAR)
                                    : H5Screate_simple(1, &(hsize_t){(hsize_t)value->count}, NULL);
    void *strings = is_text ? h5_lay_out_strings(type, value->values.data, value->count) : NULL;
    bool stored = (strings || !is_text) &&
                  store(object, name, type, space, memory, is_text ? strings : value->values.data);
    free(strings);
    h5_release(space);
    h5_release(type);
    h5_release(memory);
    return stored;
}

bool h5_attribute_set_number(hid_t object, const char *name, Number number, DType dtype)
{
    Attribute value = attribute_of_number(number, dtype);
    bool stored = h5_attribute_set(object, name, &value, dtype, false);
    attribute_free(&value);
    return stored;
}

bool h5_attribute_set_integers(hid_t object, const char *name, const int64_t *values, int count)
{
    hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
    bool stored = count == 0 || store(object, name, H5T_STD_I64LE, space, H5T_NATIVE_INT64, values);
    h5_release(space);
    return stored;
}

static bool copy_values(hid_t attribute, hid_t to, const char *name, hid_t type, hid_t space)
{
    size_t count = (size_t)max64(H5Sget_simple_extent_npoints(space), 0);
    void *values = note_allocation(calloc(count + 1, H5Tget_size(type)));
    if (!values)
        return false;
    bool copied = (count == 0 || h5_attribute_read(attribute, type, values)) &&
                  store(to, name, type, space, type, values);
    if (copied && count > 0)
        h5_reclaim(type, (int64_t)count, values);
    free(values);
    return copied;
}

static bool copy_as_text(hid_t from, const char *name, hid_t to, const char *new_name)
{
    Text value = {0};
    h5_attribute_string(from, name, 0, &value);
    bool copied = !value.failed && h5_attribute_set_text(to, new_name, text_string(&value), true);
    text_free(&value);
    return copied;
}

bool h5_attribute_copy(hid_t from, hid_t to, const char *name, bool for_netcdf)
{
    hid_t attribute = H5Aopen(from, name, H5P_DEFAULT);
    if (attribute < 0)
        return false;
    hid_t stored = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    bool is_text = H5Tget_class(stored) == H5T_STRING;
    /* A copy, since the type may have a name in the input's file. */
    hid_t type = for_netcdf && !is_text ? h5_netcdf_type(h5_dtype(stored)) : H5Tcopy(stored);
    if (for_netcdf && H5Sget_simple_extent_ndims(space) > 1)
        H5Sset_extent_simple(space, 1, &(hsize_t){(hsize_t)H5Sget_simple_extent_npoints(space)},
                             NULL);
    char mended[NETCDF_NAME_CAPACITY];
    netcdf_mend_name(mended, name, strlen(name));
    const char *new_name = for_netcdf ? mended : name;
    bool copied = true;
    if (for_netcdf && is_text && H5Sget_simple_extent_type(space) == H5S_SCALAR)
        copied = copy_as_text(from, name, to, new_name);
    else if (type >= 0 && H5Tdetect_class(stored, H5T_REFERENCE) == 0)
        copied = copy_values(attribute, to, new_name, type, space);
    h5_release(type);
    h5_release(space);
    h5_release(stored);
    h5_release(attribute);
    return copied;
}
