#include "formats/hdf5/write/output_file.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/cf/output_attributes.h"
#include "formats/flat/foreign.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/dialects/netcdf_ids.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/parts/part_file.h"
#include "formats/hdf5/read/lookup.h"
#include "formats/hdf5/write/edits.h"

#include <errno.h>
#include <string.h>

/* netCDF can only change a file that keeps these orders. */
enum { CREATION_ORDER = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED };

hid_t h5_dataset_creation(void)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    /* This also lifts the limit of 64 KiB on an attribute. */
    H5Pset_attr_creation_order(creation, CREATION_ORDER);
    return creation;
}

static hid_t group_creation(const H5Output *output, hid_t class)
{
    hid_t creation = H5Pcreate(class);
    H5Pset_obj_track_times(creation, false);
    if (output->is_netcdf) {
        H5Pset_link_creation_order(creation, CREATION_ORDER);
        H5Pset_attr_creation_order(creation, CREATION_ORDER);
    }
    return creation;
}

/* A file that cannot be read must not pass for one of another format, which --force replaces. */
static bool look_for_hdf5(const OutputName *name, bool *found, Error *error)
{
    const char *path = name->path;
    char head[INPUT_MAX_PEEK] = {0};
    Input *input = input_open(path, path, error);
    int64_t bytes = input ? input_peek(input, head, sizeof head, error) : -1;
    bool looked = bytes >= 0 && hdf5_recognise(input, head, found, error);
    if (!looked && error->kind == ERROR_NOT_FOUND)
        error->kind = ERROR_CANNOT_CREATE;
    input_close(input);
    if (looked && !*found && name->dataset[0] && foreign_file_has_variables(head, sizeof head))
        return fail(error, ERROR_CANNOT_CREATE, "%s: nothing can be added, since it %s", path,
                    foreign_file_advice(head, sizeof head));
    /* A part is replaced whole. Any other file may be HDF5 that has lost only its signature. */
    if (looked && !*found && name->dataset[0] && bytes > 0 && name->options->shard.count == 0)
        return fail(error, ERROR_CANNOT_CREATE,
                    "%s: is damaged or not HDF5, so nothing can be added; move or delete it", path);
    return looked;
}

/* Following an external link would change another file, and not all at once. */
static herr_t refuse_external_link(const char *parent_file, const char *parent_group,
                                   const char *file, const char *object, unsigned *flags,
                                   hid_t access, void *context)
{
    (void)parent_file, (void)parent_group, (void)file, (void)object, (void)access, (void)context;
    *flags = H5F_ACC_RDONLY;
    return -1;
}

static hid_t staged_access(void)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The default driver resolves the file's real path, which a nameless file lacks. */
    H5Pset_fapl_stdio(access);
    h5_limit_metadata(access, H5_METADATA_BYTES);
#if H5_HAS_LOCKING_CHOICE
    H5Pset_file_locking(access, false, true);
#endif
    return access;
}

hid_t h5_open_staged(const StagedFile *staged, bool for_writing, Error *error)
{
    hid_t access = staged_access();
    errno = 0;
    hid_t file = H5Fopen(staged->access_path, for_writing ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access);
    if (file < 0)
        h5_fail(error, ERROR_IO, staged->label, "read");
    h5_release(access);
    return file;
}

/* An object's comment, since netCDF does not show it and other programs do not copy it. */
static const char UNASKED[] = "copied along by gpuproc";

bool h5_mark_unasked(hid_t dataset)
{
    return H5Oset_comment(dataset, UNASKED) >= 0;
}

bool h5_is_unasked(hid_t object)
{
    char comment[sizeof UNASKED + 1] = "";
    return object >= 0 && H5Oget_comment(object, comment, sizeof comment) > 0 &&
           strcmp(comment, UNASKED) == 0;
}

/* Looks at the existing file before the cost of copying it; or at the copy, if that `is_begun`. */
static bool check_existing(H5Output *output, bool is_begun, hid_t access, Error *error)
{
    const OutputName *name = output->name;
    const char *path = output->path;
    /* What staging the file got over is no mishap. */
    errno = 0;
    hid_t file =
        is_begun ? h5_open_staged(output->staged, false, error) : h5_open_idle(name->path, error);
    if (file < 0) {
        return error->kind == ERROR_DATA &&
               fail(error, ERROR_CANNOT_CREATE,
                    "%s: is a damaged HDF5 file, so nothing can be added; move or delete it",
                    name->path);
    }
    output->is_netcdf = output->is_netcdf || h5_is_netcdf(file);
    h5_find_namesake(file, output->path);
    output->replaces = H5Lexists(file, path, access) > 0;
    hid_t object = output->replaces ? H5Oopen(file, path, access) : H5I_INVALID_HID;
    bool allowed = true;
    if (object >= 0 && H5Iget_type(object) != H5I_DATASET)
        allowed = fail(error, ERROR_CANNOT_CREATE, "%s: %s is a group; name a dataset inside it",
                       name->path, path);
    else if (object >= 0 && h5_is_reversed(object))
        allowed = fail(error, ERROR_CANNOT_CREATE,
                       "%s: %s is a MATLAB variable, and MATLAB could not load its replacement; "
                       "write another file",
                       name->path, path);
    else if (output->replaces && !name->options->force && !is_begun && !h5_is_unasked(object))
        allowed = fail(error, ERROR_CANNOT_CREATE,
                       "%s: dataset %s exists; give --force to replace it", name->path, path);
    h5_release(object);
    h5_release(file);
    return allowed;
}

static bool open_staged(H5Output *output, Error *error)
{
    hid_t access = staged_access();
    hid_t creation = group_creation(output, H5P_FILE_CREATE);
    for (const H5Output *each = output; each; each = each->next)
        if (each->is_contiguous)
            H5Pset_alignment(access, MIB, 4 * KIB);
    errno = 0;
    const char *path = output->staged->access_path;
    output->file = output->is_new ? H5Fcreate(path, H5F_ACC_TRUNC, creation, access)
                                  : H5Fopen(path, H5F_ACC_RDWR, access);
    bool opened = output->file >= 0 ||
                  h5_fail(error, ERROR_CANNOT_CREATE, output->staged->label, "prepare the file");
    for (H5Output *other = output->next; opened && other; other = other->next)
        H5Iinc_ref(other->file = output->file);
    h5_release(creation);
    h5_release(access);
    return opened;
}

hid_t h5_create_group(const H5Output *output, const char *path)
{
    hid_t creation = group_creation(output, H5P_GROUP_CREATE);
    hid_t group = H5Gcreate2(output->file, path, H5P_DEFAULT, creation, H5P_DEFAULT);
    h5_release(creation);
    return group;
}

static bool make_groups(H5Output *output, hid_t access, Error *error)
{
    bool made = true;
    for (char *end = output->path; made && (end = strchr(end + 1, '/'));) {
        *end = '\0';
        hid_t group = H5Lexists(output->file, output->path, access) > 0
                          ? H5Oopen(output->file, output->path, access)
                          : h5_create_group(output, output->path);
        made = group >= 0 && H5Iget_type(group) == H5I_GROUP;
        h5_release(group);
        *end = '/';
    }
    return made || fail(error, ERROR_CANNOT_CREATE,
                        "%s: cannot create %s; each part of its path must be a group of this file",
                        output->staged->label, output->path);
}

static bool open_for_all(H5Output *first, bool is_begun, hid_t access, Error *error)
{
    for (H5Output *output = first; !first->is_new && output; output = output->next)
        if (!check_existing(output, is_begun, access, error))
            return false;
    bool opened = (first->is_new || is_begun || staged_file_copy_target(first->staged, error)) &&
                  open_staged(first, error);
    for (H5Output *output = first; opened && output; output = output->next)
        opened = make_groups(output, access, error) &&
                 (!output->replaces || h5_disown_block(output->file, output->path) ||
                  h5_fail(error, ERROR_IO, output->staged->label, "write"));
    return opened;
}

static bool stage(H5Output *first, const OutputName *name, Error *error)
{
    StagedFile *staged = first->staged;
    bool may_add = !name->options->held || !name->options->held->starts_afresh;
    bool adds = false;
    if (!staged_file_open(staged, name->path, true, error) ||
        (staged->replaces && may_add && !look_for_hdf5(name, &adds, error)))
        return false;
    bool is_part = name->options->shard.count > 0;
    if (adds && is_part && !h5_check_old_part(name, first->path, error))
        return false;
    adds &= !is_part;
    if (staged->replaces && !adds && !name->options->force)
        return staged_file_refuse(staged, error);
    staged->target_must_stay = true;
    first->is_new = !adds;
    if (!is_part)
        h5_vouch_for(first);
    return may_add || hdf5_check_idle(name->path, error);
}

bool h5_output_open(H5Output *first, Error *error)
{
    /* One that names its dataset, if any does, since that protects a file which is not HDF5. */
    const OutputName *name = first->name;
    for (H5Output *output = first; output; output = output->next) {
        output_variable_path(output->name, output->path);
        output->is_netcdf = format_has(name->format, FOLLOWS_CF);
        name = name->dataset[0] ? name : output->name;
    }
    bool is_begun = first->staged->fd >= 0;
    if (!is_begun && !stage(first, name, error))
        return false;
    hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    H5Pset_elink_cb(access, refuse_external_link, NULL);
    bool opened = open_for_all(first, is_begun, access, error);
    h5_release(access);
    return opened;
}

bool h5_output_flush(H5Output *output, Error *error)
{
    bool closed = output->dataset < 0 || H5Dclose(output->dataset) >= 0 ||
                  h5_fail(error, ERROR_IO, output->staged->label, "write");
    if (output->file >= 0 && H5Fclose(output->file) < 0 && closed)
        closed = h5_fail(error, ERROR_IO, output->staged->label, "write");
    output->dataset = output->file = H5I_INVALID_HID;
    return closed;
}

Variable *h5_output_variable(const H5Output *output, hid_t id, Error *error)
{
    H5Dataset *dataset = allocate(sizeof *dataset, error);
    if (!dataset)
        return NULL;
    dataset->base =
        (Dataset){&HDF5_FORMAT, .label = output->staged->label, .is_cf = output->is_netcdf};
    H5Iinc_ref(dataset->file = output->file);
    H5Iinc_ref(id);
    Variable *variable = h5_variable(&dataset->base, id, output->path, error);
    dataset_close(&dataset->base);
    return variable;
}

bool h5_write_attributes(const H5Output *output, const OutputOptions *options, const Result *result,
                         Error *error)
{
    Variable *variable = h5_output_variable(output, output->dataset, error);
    bool written =
        variable && cf_write_attributes(variable, output->is_new, options, result, error);
    variable_close(variable);
    return written;
}
