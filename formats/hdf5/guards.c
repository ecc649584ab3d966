#include "formats/hdf5/guards.h"

#include "core/io.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_VIRTUAL_DEPTH = 16 };

/* Looks where HDF5 does by default: beside the referring file, then from the working folder. */
static hid_t open_source_file(hid_t dataset, const char *name)
{
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(dataset);
    hid_t file = name[0] == '/' ? H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT) : H5I_INVALID_HID;
    if (name[0] == '/')
        name = strrchr(name, '/') + 1;
    char path[PATH_MAX];
    if (file < 0 && H5Fget_name(dataset, path, sizeof path) > 0 && path_beside(path, path, name))
        file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    return file < 0 ? H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT) : file;
}

/* A mapping's names write '%' as "%%". False if the name is a pattern, which has no one source. */
static bool unescape_name(char *name)
{
    char *out = name;
    for (; *name; *out++ = *name++)
        if (*name == '%' && *++name != '%')
            return false;
    *out = '\0';
    return true;
}

static bool check_sources(hid_t dataset, const char *label, int depth, Error *error)
{
    if (depth > MAX_VIRTUAL_DEPTH)
        return fail(error, ERROR_DATA, "%s: virtual datasets refer to each other in a loop", label);
    hid_t creation = H5Dget_create_plist(dataset);
    size_t count = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &count);
    bool present = true;
    for (size_t i = 0; i < count && present; i++) {
        char file_name[PATH_MAX] = "";
        char path[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file_name, sizeof file_name);
        H5Pget_virtual_dsetname(creation, i, path, sizeof path);
        if (!unescape_name(file_name) || !unescape_name(path))
            continue;
        hid_t file = open_source_file(dataset, file_name);
        hid_t source = H5Dopen2(file, path, H5P_DEFAULT);
        present = source >= 0 ? check_sources(source, label, depth + 1, error)
                              : fail(error, ERROR_NOT_FOUND,
                                     "%s: is a virtual dataset, and its source %s:%s is missing",
                                     label, file_name, path);
        h5_release(source);
        h5_release(file);
    }
    h5_release(creation);
    return present;
}

bool h5_check_virtual_sources(hid_t dataset, const char *label, Error *error)
{
    return check_sources(dataset, label, 0, error);
}

bool h5_check_external_storage(hid_t dataset, int64_t bytes, const char *label, Error *error)
{
    hid_t creation = H5Dget_create_plist(dataset);
    hid_t access = H5Dget_access_plist(dataset);
    char prefix[PATH_MAX] = "";
    H5Pget_efile_prefix(access, prefix, sizeof prefix);
    bool whole = true;
    for (int i = 0; whole && bytes > 0 && i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &size);
        bool prefixed = name[0] != '/' && prefix[0];
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", prefixed ? prefix : "", prefixed ? "/" : "", name);
        int64_t needed = size < (hsize_t)bytes ? (int64_t)size : bytes;
        bytes -= needed;
        struct stat status;
        if (stat(path, &status) != 0)
            whole = fail(error, ERROR_NOT_FOUND, "%s: keeps its data in %s, which is missing",
                         label, path);
        else if (S_ISREG(status.st_mode) && status.st_size - needed < offset)
            whole = fail(error, ERROR_DATA, "%s: keeps its data in %s, which is truncated", label,
                         path);
    }
    h5_release(access);
    h5_release(creation);
    return whole;
}
