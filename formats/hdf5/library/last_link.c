#include "formats/hdf5/library/last_link.h"

#include "core/io.h"
#include "formats/hdf5/library/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As many as HDF5 follows. */
enum { MOST_LINKS = 16 };

static bool tell_of_crossing(hid_t access, const char *parent, const char *target)
{
    H5L_elink_traverse_t callback = NULL;
    void *context = NULL;
    return access == H5P_DEFAULT ||
           (H5Pget_elink_cb(access, &callback, &context) >= 0 &&
            (!callback || callback(parent, NULL, target, NULL, NULL, H5P_DEFAULT, context) >= 0));
}

/* Negative if it fails, or if HDF5 might look elsewhere. */
static hid_t open_target(hid_t group, const char *target, hid_t access)
{
    char parent[PATH_MAX];
    char path[PATH_MAX];
    bool is_found = !getenv("HDF5_EXT_PREFIX") && H5Fget_name(group, parent, sizeof parent) > 0 &&
                    h5_find_file(parent, target, path) && tell_of_crossing(access, parent, target);
    return is_found ? h5_open_referred(path, &(Error){0}) : H5I_INVALID_HID;
}

static bool pass_link(H5Place *place, hid_t access)
{
    H5L_info_t link;
    char value[PATH_MAX];
    char folder[PATH_MAX];
    const char *target = NULL;
    const char *object = value;
    const char *name = basename(place->path);
    if (!*name || strcmp(name, ".") == 0 ||
        H5Lget_info(place->location, place->path, &link, H5P_DEFAULT) < 0 ||
        link.type == H5L_TYPE_HARD || link.u.val_size > sizeof value ||
        H5Lget_val(place->location, place->path, value, sizeof value, H5P_DEFAULT) < 0 ||
        (link.type != H5L_TYPE_SOFT &&
         (link.type != H5L_TYPE_EXTERNAL ||
          H5Lunpack_elink_val(value, link.u.val_size, NULL, &target, &object) < 0)) ||
        !path_beside(folder, place->path, "."))
        return false;
    hid_t next = H5Oopen(place->location, folder, access);
    if (next >= 0 && target) {
        hid_t group = next;
        next = open_target(group, target, access);
        h5_release(group);
    }
    if (next < 0)
        return false;
    h5_release(place->location);
    place->location = next;
    snprintf(place->path, sizeof place->path, "%s", object);
    return true;
}

H5Place h5_pass_last_links(hid_t location, const char *path, hid_t access)
{
    H5Place place;
    bool fits = snprintf(place.path, sizeof place.path, "%s", path) < PATH_MAX;
    place.location = fits && H5Iinc_ref(location) >= 0 ? location : H5I_INVALID_HID;
    for (int passed = 0; passed < MOST_LINKS && pass_link(&place, access);)
        passed++;
    return place;
}
