#include "formats/hdf5/library/files.h"

#include "core/io.h"
#include "core/signals.h"
#include "formats/files/locks.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library/last_link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool hdf5_recognise(const Input *input, const char *head, bool *found, Error *error)
{
    static const char SIGNATURE[8] = {'\x89', 'H', 'D', 'F', '\r', '\n', '\x1a', '\n'};
    *found = memcmp(head, SIGNATURE, sizeof SIGNATURE) == 0;
    Extent extent;
    bool seekable = input_extent(input, &extent);
    for (int64_t offset = 512; seekable && !*found && offset < extent.length; offset *= 2) {
        char bytes[sizeof SIGNATURE] = {0};
        if (read_at(extent.fd, bytes, sizeof bytes, offset) < 0)
            return input_fail_reading(input, error);
        *found = memcmp(bytes, SIGNATURE, sizeof bytes) == 0;
    }
    return true;
}

/* A SWMR writer marks its file in place of locking it, and HDF5 then admits only SWMR readers.
 * Files behind links and virtual datasets are opened as the first one was, so any file needs that
 * mode. */
static unsigned swmr_mode(hid_t access)
{
    /* Metadata that is being rewritten is read again after a pause that doubles from 1 ns. The
     * default of 100 attempts would never give up on a damaged file. */
    enum { READ_ATTEMPTS = 24 };
    H5Pset_metadata_read_attempts(access, READ_ATTEMPTS);
    return H5F_ACC_RDONLY | H5F_ACC_SWMR_READ;
}

static hid_t open_with(const char *path, const char *label, bool admits_swmr, bool locks,
                       Error *error)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    h5_limit_metadata(access, H5_METADATA_BYTES);
#if H5_HAS_LOCKING_CHOICE
    H5Pset_file_locking(access, locks, true);
#else
    (void)locks;
#endif
    unsigned mode = admits_swmr ? swmr_mode(access) : H5F_ACC_RDONLY;
    hid_t file = H5Fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, mode, access);
    if (file < 0)
        h5_fail(error, ERROR_DATA, label, "open as HDF5");
    h5_release(access);
    return file;
}

static hid_t open_path(const char *path, const char *label, bool admits_swmr, Error *error)
{
    h5_suspect(path);
    hid_t file = open_with(path, label, admits_swmr, true, error);
    /* HDF5 forgives only one of the ways in which a file system may lack locks. */
    return file < 0 && error->kind == ERROR_UNAVAILABLE
               ? open_with(path, label, admits_swmr, false, error)
               : file;
}

hid_t h5_open_path(const char *path, const char *label, Error *error)
{
    return open_path(path, label, locks_are_ignored(), error);
}

hid_t h5_open_idle(const char *path, Error *error)
{
    return open_path(path, path, false, error);
}

hid_t h5_open_dataset_again(const char *path, const char *name, Error *error)
{
    hid_t file = h5_open_path(path, path, error);
    hid_t dataset = file < 0 ? file : H5Dopen2(file, name, H5P_DEFAULT);
    if (file >= 0 && dataset < 0)
        h5_fail(error, ERROR_DATA, path, "open its dataset again");
    h5_release(file);
    return dataset;
}

static bool may_exist(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || is_io_failure(errno);
}

bool h5_find_file(const char *referrer, const char *name, char path[PATH_MAX])
{
    bool is_absolute = name[0] == '/';
    snprintf(path, PATH_MAX, "%s", strcmp(name, ".") == 0 ? referrer : name);
    if (strcmp(name, ".") == 0 || (is_absolute && may_exist(path)))
        return true;
    bool is_barred = is_absolute && errno == EACCES;
    const char *relative = is_absolute ? strrchr(name, '/') + 1 : name;
    if (path_beside(path, referrer, relative) && (may_exist(path) || errno == EACCES))
        return true;
    snprintf(path, PATH_MAX, "%s", relative);
    char target[PATH_MAX];
    if (may_exist(path) ||
        (realpath(referrer, target) && path_beside(path, target, relative) && may_exist(path)))
        return true;
    snprintf(path, PATH_MAX, "%s", name);
    return is_barred;
}

hid_t h5_open_referred(const char *path, Error *error)
{
    if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 || is_io_failure(errno))
        return h5_open_path(path, path, error);
    error_set(error, ERROR_NOT_FOUND, "%s: cannot open: %s", path, strerror(errno));
    return H5I_INVALID_HID;
}

typedef struct {
    StringList *paths;
    bool is_complete;
} LinkingFiles;

/* NOLINTBEGIN(readability-non-const-parameter) */
static herr_t note_linking_file(const char *parent, const char *group, const char *target,
                                const char *object, unsigned *flags, hid_t access, void *context)
{
    (void)group, (void)target, (void)object, (void)flags, (void)access;
    LinkingFiles *found = context;
    StringList *paths = found->paths;
    if (paths->count == 0 || strcmp(paths->items[paths->count - 1], parent) != 0)
        found->is_complete &= string_list_add(paths, parent);
    return 0;
}
/* NOLINTEND(readability-non-const-parameter) */

bool h5_list_linking_files(hid_t file, const char *name, StringList *paths, Error *error)
{
    LinkingFiles found = {paths, true};
    char label[PATH_MAX] = "";
    H5Fget_name(file, label, sizeof label);
    hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    bool listens = H5Pset_elink_cb(access, note_linking_file, &found) >= 0;
    H5Place place = h5_pass_last_links(file, name, access);
    bool followed = (listens && H5Oexists_by_name(place.location, place.path, access) > 0) ||
                    h5_fail(error, ERROR_DATA, label, "follow its links");
    h5_release(place.location);
    h5_release(access);
    return followed && (found.is_complete || fail_no_memory(error));
}

int h5_descriptor(hid_t object)
{
    hid_t file = H5Iget_file_id(object);
    hid_t access = H5Fget_access_plist(file);
    void *handle;
    bool has_one =
        H5Pget_driver(access) == H5FD_SEC2 && H5Fget_vfd_handle(file, access, &handle) >= 0;
    int fd = has_one ? *(const int *)handle : -1;
    h5_release(access);
    h5_release(file);
    return fd;
}
