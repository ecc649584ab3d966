#include "formats/hdf5/dialects/matlab.h"

#include "core/dtype.h"
#include "formats/hdf5/library/attributes.h"

#include <string.h>

bool matlab_is_logical(hid_t dataset)
{
    return h5_attribute_is(dataset, "MATLAB_class", "logical");
}

bool matlab_is_empty(hid_t dataset)
{
    return H5Aexists(dataset, "MATLAB_empty") > 0;
}

static bool is_plain_class(const char *class)
{
    static const char *const OTHERS[] = {"double", "single", "logical",         "char",
                                         "struct", "cell",   "canonical empty", NULL};
    for (const char *const *other = OTHERS; *other; other++)
        if (strcmp(class, *other) == 0)
            return true;
    for (DType dtype = DTYPE_INT8; dtype <= DTYPE_UINT64; dtype++)
        if (strcmp(class, dtype_name(dtype)) == 0)
            return true;
    return false;
}

bool matlab_is_encoded(hid_t object)
{
    Text class = {0};
    h5_attribute_string(object, "MATLAB_class", 0, &class);
    bool is_encoded = class.length > 0 && (!is_plain_class(class.data) ||
                                           H5Aexists(object, "MATLAB_object_decode") > 0 ||
                                           H5Aexists(object, "MATLAB_sparse") > 0);
    text_free(&class);
    return is_encoded;
}

bool matlab_check_plain(hid_t object, const char *label, Error *error)
{
    if (!matlab_is_encoded(object))
        return true;
    Text class = {0};
    h5_attribute_string(object, "MATLAB_class", 0, &class);
    if (H5Aexists(object, "MATLAB_sparse") > 0)
        error_set(error, ERROR_DATA, "%s: is a sparse MATLAB matrix; save full() of it", label);
    else
        error_set(error, ERROR_DATA,
                  "%s: is a MATLAB object of class %s, whose stored numbers are not its values; "
                  "save those as a numeric array",
                  label, text_string(&class));
    text_free(&class);
    return false;
}

bool matlab_is_private(const char *path)
{
    return strncmp(path, "/#refs#/", strlen("/#refs#/")) == 0 ||
           strncmp(path, "/#subsystem#/", strlen("/#subsystem#/")) == 0;
}
