/* The attributes of variables. */
#include "formats/hdf5/library/attributes.h"
#include "formats/cf/netcdf_names.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/write/attribute_writer.h"

#include <string.h>

int h5_get_attribute(Variable *variable, const char *name, Attribute *value)
{
    if (value)
        return h5_attribute_get(h5_id(variable), name, value);
    htri_t exists = H5Aexists(h5_id(variable), name);
    return exists < 0 ? -1 : exists > 0;
}

static herr_t add_name(hid_t object, const char *name, const H5A_info_t *about, void *names)
{
    (void)object, (void)about;
    return string_list_add(names, name) ? 0 : -1;
}

bool h5_list_attributes(Variable *variable, bool as_created, StringList *names, Error *error)
{
    hid_t id = h5_id(variable);
    unsigned order = 0;
    if (as_created) {
        hid_t creation = variable->is_group ? H5Gget_create_plist(id) : H5Dget_create_plist(id);
        H5Pget_attr_creation_order(creation, &order);
        h5_release(creation);
    }
    return H5Aiterate2(id, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL, add_name,
                       names) >= 0 ||
           h5_fail(error, ERROR_DATA, variable->dataset->label, "read its attributes");
}

bool h5_set_attribute(Variable *variable, const char *name, const Attribute *value)
{
    hid_t id = h5_id(variable);
    return value ? h5_attribute_set(id, name, value, value->dtype, variable->dataset->is_cf)
                 : H5Aexists(id, name) <= 0 || H5Adelete(id, name) >= 0;
}

bool h5_copy_attribute(Variable *to, Variable *from, const char *name)
{
    bool for_netcdf = to->dataset->is_cf;
    /* From its own kind it also takes tables, arrays of several axes, and types as they are stored.
     */
    if (h5_id(from) >= 0)
        return h5_attribute_copy(h5_id(from), h5_id(to), name, for_netcdf);
    char mended[NETCDF_NAME_CAPACITY];
    netcdf_mend_name(mended, name, strlen(name));
    Attribute value;
    bool copied =
        variable_attribute(from, name, &value) > 0 &&
        (value.kind == ATTRIBUTE_OTHER ||
         h5_attribute_set(h5_id(to), for_netcdf ? mended : name, &value,
                          for_netcdf ? netcdf_dtype(value.dtype) : value.dtype, for_netcdf));
    attribute_free(&value);
    return copied;
}
