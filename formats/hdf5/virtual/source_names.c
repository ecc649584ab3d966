#include "formats/hdf5/virtual/source_names.h"

#include "formats/hdf5/library/files.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_GAP = 100 };

bool h5_find_source_file(hid_t dataset, const char *name, char path[PATH_MAX])
{
    char referrer[PATH_MAX] = "";
    H5Fget_name(dataset, referrer, sizeof referrer);
    return h5_find_file(referrer, name, path);
}

bool h5_expand_source_name(const char *name, int block, char out[PATH_MAX])
{
    bool is_numbered = false;
    int length = 0;
    for (; *name && length < PATH_MAX - 16; name++) {
        if (*name == '%' && name[1] && *++name == 'b') {
            length += snprintf(out + length, 16, "%d", block);
            is_numbered = true;
        } else {
            out[length++] = *name;
        }
    }
    out[length] = '\0';
    return is_numbered;
}

/* Whether a numbered series has no such block: no file, or if all lie in one, no name in it. */
static bool lacks_block(hid_t dataset, const char *file_form, const char *name_form, int block)
{
    char name[PATH_MAX];
    char path[PATH_MAX];
    bool has_own_file = h5_expand_source_name(file_form, block, name);
    bool exists = h5_find_source_file(dataset, name, path);
    if (has_own_file || !exists)
        return has_own_file && !exists;
    h5_expand_source_name(name_form, block, name);
    hid_t file = h5_open_referred(path, &(Error){0});
    /* HDF5 fails, as for damage, if a group on the way is missing. */
    htri_t found = file < 0 ? -1 : 1;
    for (char *end = name; found > 0 && *end;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        found = H5Lexists(file, name, H5P_DEFAULT);
        *end = kept;
    }
    h5_release(file);
    return found == 0;
}

bool h5_series_ends(hid_t dataset, const char *file_form, const char *name_form, int block)
{
    for (int later = block; later <= block + LONGEST_GAP; later++)
        if (!lacks_block(dataset, file_form, name_form, later))
            return false;
    return true;
}
