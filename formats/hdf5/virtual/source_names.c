#include "formats/hdf5/virtual/source_names.h"

#include "formats/hdf5/library/files.h"
#include "formats/hdf5/read/lookup.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_GAP = 100 };

bool h5_find_source_file(hid_t dataset, const char *name, char path[PATH_MAX])
{
    char referrer[PATH_MAX] = "";
    H5Fget_name(dataset, referrer, sizeof referrer);
    return h5_find_file(referrer, name, path);
}

static void note_missing(const char *label, const char *file_name, const char *name, Error *error)
{
    error_set(error, ERROR_NOT_FOUND, "%s: is a virtual dataset, and its source %s:%s is missing",
              label, file_name, name);
}

hid_t h5_open_source_file(hid_t dataset, const MappingEntry *entry, const char *label,
                          char path[PATH_MAX], Error *error)
{
    if (h5_find_source_file(dataset, entry->file_name, path))
        return h5_open_referred(path, error);
    note_missing(label, entry->file_name, entry->name, error);
    return H5I_INVALID_HID;
}

hid_t h5_open_source_dataset(hid_t file, const char *path, const char *name, const char *label,
                             Error *error)
{
    char own_label[sizeof error->message];
    ArrayName source = {.label = own_label};
    snprintf(own_label, sizeof own_label, "%.1000s:%.2000s", path, name);
    snprintf(source.path, sizeof source.path, "%s", path);
    snprintf(source.dataset, sizeof source.dataset, "%s", name);
    hid_t object = h5_open_object(file, &source, error);
    if (object >= 0 && H5Iget_type(object) == H5I_DATASET)
        return object;
    if (object >= 0 || (error->kind == ERROR_NOT_FOUND && H5Lexists(file, name, H5P_DEFAULT) <= 0))
        note_missing(label, path, name, error);
    h5_release(object);
    return H5I_INVALID_HID;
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
