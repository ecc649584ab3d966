#include "formats/hdf5/tree.h"

#include "core/io.h"
#include "core/signals.h"
#include "core/spelling.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/types.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LISTED = 12 };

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

static hid_t open_with(const char *path, const char *label, bool locks, Error *error)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    h5_limit_metadata(access, H5_METADATA_BYTES);
#if H5_HAS_LOCKING_CHOICE
    H5Pset_file_locking(access, locks, true);
#else
    (void)locks;
#endif
    hid_t file = H5Fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, H5F_ACC_RDONLY, access);
    if (file < 0)
        h5_fail(error, ERROR_DATA, label, "open as HDF5");
    h5_release(access);
    return file;
}

hid_t h5_open_path(const char *path, const char *label, Error *error)
{
    h5_suspect(path);
    hid_t file = open_with(path, label, true, error);
    /* HDF5 forgives only one of the ways in which a file system may lack locks. */
    return file < 0 && error->kind == ERROR_UNAVAILABLE ? open_with(path, label, false, error)
                                                        : file;
}

hid_t h5_open_file(const ArrayName *name, const Input *input, Error *error)
{
    Extent extent;
    if (!input_extent(input, &extent) || extent.offset != 0) {
        error_set(error, ERROR_DATA,
                  "%s: HDF5 cannot be read from a pipe or through gzip; save it as a plain file",
                  name->label);
        return H5I_INVALID_HID;
    }
    return h5_open_path(name->path, name->label, error);
}

hid_t h5_reopen(const Metadata *metadata, int file, Error *error)
{
    const char *path = metadata->files.items[file];
    signals_blame_file(path);
    hid_t opened = h5_open_path(path, path, error);
    if (opened < 0)
        return opened;
    hid_t dataset = H5Dopen2(opened, metadata->datasets.items[file], H5P_DEFAULT);
    if (dataset < 0)
        h5_fail(error, ERROR_DATA, path, "open its dataset again");
    h5_release(opened);
    return dataset;
}

typedef struct {
    const char *prefix;
    StringList *paths;
} Search;

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_info2_t ObjectInfo;
#define visit_objects H5Ovisit3
#define describe_object H5Oget_info3
#else
typedef H5O_info_t ObjectInfo;
#define visit_objects H5Ovisit2
#define describe_object H5Oget_info2
#endif

static herr_t note_dataset(hid_t group, const char *name, const ObjectInfo *info, void *context)
{
    (void)group;
    const Search *search = context;
    if (info->type != H5O_TYPE_DATASET)
        return 0;
    const char *prefix = search->prefix + strspn(search->prefix, "/");
    bool inside = strcmp(name, ".") != 0;
    bool needs_slash = inside && *prefix && prefix[strlen(prefix) - 1] != '/';
    Text path = {0};
    text_printf(&path, "/%s%s%s", prefix, needs_slash ? "/" : "", inside ? name : "");
    bool added = !path.failed && string_list_add(search->paths, path.data);
    text_free(&path);
    return added ? 0 : -1;
}

bool h5_find_datasets(hid_t group, const char *prefix, StringList *paths)
{
    return visit_objects(group, H5_INDEX_NAME, H5_ITER_INC, note_dataset, &(Search){prefix, paths},
                         H5O_INFO_BASIC) >= 0;
}

typedef struct {
    hobj_ref_t target;
    Text *name;
} LinkSearch;

static herr_t match_link(hid_t group, const char *path, const H5L_info_t *link, void *context)
{
    const LinkSearch *search = context;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    haddr_t address = HADDR_UNDEF;
#if H5_VERSION_GE(1, 12, 0)
    H5VLnative_token_to_addr(group, link->u.token, &address);
#else
    (void)group;
    address = link->u.address;
#endif
    if (address != search->target)
        return 0;
    text_add(search->name, basename(path));
    return 1;
}

bool h5_may_be_linked(hid_t object, hobj_ref_t target, Text *name)
{
    return H5Lvisit_by_name(object, "/", H5_INDEX_NAME, H5_ITER_NATIVE, match_link,
                            &(LinkSearch){target, name}, H5P_DEFAULT) != 0;
}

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

/* HDF5 does not say why it could not follow a link to another file. False if there is none. */
static bool explain_crossing(hid_t file, const ArrayName *name, Error *error)
{
    Crossing crossing = {"", ""};
    hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    H5Pset_elink_cb(access, note_crossing, &crossing);
    h5_release(H5Oopen(file, name->dataset, access));
    h5_release(access);
    if (!crossing.target[0])
        return false;
    hid_t opened = crossing.path[0] ? h5_open_referred(crossing.path, error) : H5I_INVALID_HID;
    if (!crossing.path[0] || opened >= 0)
        error_set(error, ERROR_NOT_FOUND, "%s: is a link whose target in %s is missing",
                  name->label, crossing.target);
    h5_release(opened);
    return true;
}

hid_t h5_open_object(hid_t file, const ArrayName *name, Error *error)
{
    hid_t object = H5Oopen(file, name->dataset[0] ? name->dataset : "/", H5P_DEFAULT);
    if (object >= 0)
        return object;
    h5_fail(error, ERROR_DATA, name->label, "open");
    if (H5Oexists_by_name(file, name->dataset, H5P_DEFAULT) > 0 ||
        explain_crossing(file, name, error) || error->kind != ERROR_DATA)
        return object;
    StringList paths = {0};
    Spelling spelling = {.word = name->dataset};
    /* A group that cannot be read may well hold it. */
    if (!h5_find_datasets(file, "", &paths) && H5Lexists(file, name->dataset, H5P_DEFAULT) < 0) {
        string_list_free(&paths);
        return object;
    }
    for (int i = 0; i < paths.count; i++)
        spelling_offer(&spelling, paths.items[i] + (name->dataset[0] != '/'));
    if (H5Lexists(file, name->dataset, H5P_DEFAULT) > 0)
        error_set(error, ERROR_NOT_FOUND, "%s: is a link whose target is missing", name->label);
    else if (spelling.nearest)
        error_set(error, ERROR_NOT_FOUND, "%s: no such dataset; did you mean %s?", name->label,
                  spelling.nearest);
    else
        error_set(error, ERROR_NOT_FOUND, "%s: no such dataset; 'gpuproc info %s' lists them",
                  name->label, name->path);
    string_list_free(&paths);
    return object;
}

/* One that cannot be opened may well be, so it must not be passed over. */
static bool is_numeric_data(hid_t file, const char *path)
{
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset);
    bool numeric = dataset < 0 || (h5_dtype(type) != DTYPE_NONE && !h5_is_dimension_scale(dataset));
    h5_release(type);
    h5_release(dataset);
    return numeric;
}

static bool choose_among(hid_t file, const StringList *paths, ArrayName *name, Error *error)
{
    Text listed = {0};
    int count = 0;
    for (int i = 0; i < paths->count; i++) {
        /* A lone dataset is meant whatever it is, and opening it will say what is wrong. */
        if (paths->count > 1 && !is_numeric_data(file, paths->items[i]))
            continue;
        if (count == 0)
            snprintf(name->dataset, sizeof name->dataset, "%s", paths->items[i]);
        if (count++ < MOST_LISTED)
            text_printf(&listed, "%s%s", count > 1 ? ", " : "", paths->items[i]);
    }
    if (count == 0)
        error_set(error, ERROR_NOT_FOUND,
                  "%s: holds no numeric dataset; 'gpuproc info %s' lists what it has", name->label,
                  name->path);
    else if (count > 1)
        error_set(error, ERROR_USAGE, "%s: holds %d datasets (%s%s); name one, as in %s:%s",
                  name->label, count, text_string(&listed), count > MOST_LISTED ? ", ..." : "",
                  name->path, name->dataset);
    text_free(&listed);
    return count == 1;
}

void h5_find_namesake(hid_t file, char path[PATH_MAX])
{
    char hidden[2 * PATH_MAX];
    const char *last = basename(path);
    int length =
        snprintf(hidden, sizeof hidden, "%.*s_nc4_non_coord_%s", (int)(last - path), path, last);
    if (length < PATH_MAX && H5Lexists(file, hidden, H5P_DEFAULT) > 0)
        memcpy(path, hidden, (size_t)length + 1);
}

bool h5_choose_dataset(hid_t file, ArrayName *name, Error *error)
{
    hid_t object = h5_open_object(file, name, error);
    if (object < 0)
        return false;
    if (h5_is_bare_dimension(object))
        h5_find_namesake(file, name->dataset);
    StringList paths = {0};
    bool chosen = H5Iget_type(object) == H5I_DATASET ||
                  ((h5_find_datasets(object, name->dataset, &paths) ||
                    h5_fail(error, ERROR_DATA, name->label, "list its datasets")) &&
                   choose_among(file, &paths, name, error));
    string_list_free(&paths);
    h5_release(object);
    return chosen;
}

int h5_link_count(hid_t object)
{
    ObjectInfo info;
    return describe_object(object, &info, H5O_INFO_BASIC) >= 0 ? (int)info.rc : 0;
}
