#include "formats/hdf5/library/links.h"

#include "formats/hdf5/library/files.h"

#include <stdio.h>
#include <unistd.h>

/* The last link to another file that was followed. */
typedef struct {
    char target[PATH_MAX];
    char path[PATH_MAX];
} Crossing;

/* NOLINTBEGIN(readability-non-const-parameter) */
static herr_t note_crossing(const char *parent, const char *group, const char *target,
                            const char *object, unsigned *flags, hid_t access, void *context)
{
    (void)group, (void)object, (void)flags, (void)access;
    Crossing *crossing = context;
    snprintf(crossing->target, PATH_MAX, "%s", target);
    if (!h5_find_file(parent, target, crossing->path))
        crossing->path[0] = '\0';
    return 0;
}
/* NOLINTEND(readability-non-const-parameter) */

static void follow(hid_t location, const char *path, Crossing *crossing)
{
    crossing->target[0] = crossing->path[0] = '\0';
    hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    H5Pset_elink_cb(access, note_crossing, crossing);
    h5_release(H5Oopen(location, path, access));
    h5_release(access);
}

bool h5_explain_crossing(hid_t location, const char *path, const char *label, Error *error)
{
    Crossing crossing;
    follow(location, path, &crossing);
    if (!crossing.target[0])
        return false;
    hid_t opened = crossing.path[0] ? h5_open_referred(crossing.path, error) : H5I_INVALID_HID;
    if (!crossing.path[0] || opened >= 0)
        error_set(error, ERROR_NOT_FOUND, "%s: is a link whose target in %s is missing", label,
                  crossing.target);
    h5_release(opened);
    return true;
}

bool h5_link_is_dangling(hid_t location, const char *path)
{
    Crossing crossing;
    follow(location, path, &crossing);
    /* A symbolic link that leads nowhere is found, but is no file. */
    if (crossing.path[0] && access(crossing.path, F_OK) == 0) {
        hid_t opened = h5_open_referred(crossing.path, &(Error){0});
        h5_release(opened);
        if (opened < 0)
            return false;
    }
    return H5Oexists_by_name(location, path, H5P_DEFAULT) <= 0;
}
