#include "formats/hdf5/guards/guards.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/hdf5/guards/source_shape.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/outline/outline.h"
#include "formats/hdf5/parts/part_file.h"
#include "formats/hdf5/virtual/narrowing.h"
#include "formats/hdf5/virtual/source_names.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_CHUNK (4 * GIB)
/* A dataset that began empty may have chunks beyond its largest shape, but hardly huge ones. */
#define LARGEST_OVERHANGING_CHUNK (256 * MIB)

typedef struct {
    const char *label;
    StringList *files;
    StringList *linking_files; /* kept apart, since they are not held open as `files` are */
    Survey *survey;
    hid_t type;       /* of the dataset at the top, to which HDF5 converts every source directly */
    Mapping *mapping; /* of the dataset at hand */
    Rows rows;        /* of the dataset at the top, that it may supply */
    int depth;
    Error *error;
    hid_t virtual; /* the dataset whose sources are being checked */
} Check;

static bool check_storage(Check check, hid_t object);

static bool note_file(Check check, hid_t dataset, const char *path)
{
    hobj_ref_t address = 0;
    if (check.depth > 0)
        H5Rcreate(&address, dataset, ".", H5R_OBJECT, -1);
    const StringList *files = check.files;
    bool is_new = files->count == 0 || strcmp(files->items[files->count - 1], path) != 0;
    return ((!is_new || string_list_add(check.files, path)) &&
            open_sources_add(&check.survey->sources, check.rows, is_new, address)) ||
           fail_no_memory(check.error);
}

static bool check_source_type(Check check, hid_t source, const char *path, const char *name)
{
    hid_t type = H5Dget_type(source);
    bool fills = h5_fills_members(type, check.type);
    check.survey->narrows |= h5_may_narrow(type, check.type);
    check.survey->rounds_integers |= h5_may_round_integers(type, check.type);
    h5_release(type);
    return fills || fail(check.error, ERROR_DATA,
                         "%s: is a virtual dataset whose source %s:%s has other names for the "
                         "parts of its numbers; read the source itself",
                         check.label, path, name);
}

static bool check_merged_block(Check check, hid_t file, const char *name, const Mapping *mapping,
                               const char *path)
{
    return h5_part_fits_mapping(file, name, mapping->to) ||
           fail(check.error, ERROR_DATA,
                "%s: links to %s, which is no longer the part that was merged; run its shard "
                "again, or merge again",
                check.label, path);
}

/* Takes over the mapping of a source if there is anything to audit beneath it. */
static bool keep_mapping(Check check, Mapping *source, const char *path, const char *name)
{
    if (!source->chunks && !source->sources && !source->readable)
        return true;
    source->path = strdup(path);
    source->name = strdup(name);
    Mapping *kept = source->path && source->name ? malloc(sizeof *kept) : NULL;
    if (!kept)
        return fail_no_memory(check.error);
    *kept = *source;
    kept->next = check.mapping->sources;
    check.mapping->sources = kept;
    *source = (Mapping){0};
    return true;
}

static bool check_source(void *context, const MappingEntry *entry)
{
    Check check = *(const Check *)context;
    const char *name = entry->name;
    char path[PATH_MAX];
    hid_t file = h5_open_source_file(check.virtual, entry, check.label, path, check.error);
    hid_t source =
        file < 0 ? file : h5_open_source_dataset(file, path, name, check.label, check.error);
    Mapping mapping = {0};
    if (source >= 0)
        mapping_select(&mapping, entry, source);
    Check inner = check;
    inner.mapping = &mapping;
    inner.rows = inner.depth++ == 0 ? mapping.rows : check.rows;
    bool whole = source >= 0 &&
                 h5_list_linking_files(file, name, check.linking_files, check.error) &&
                 check_source_type(check, source, path, name) &&
                 check_merged_block(check, file, name, &mapping, path) &&
                 h5_note_source_shape(&mapping, source, check.error) &&
                 check_storage(inner, source) && keep_mapping(check, &mapping, path, name);
    mapping_clear(&mapping);
    h5_release(source);
    h5_release(file);
    return whole;
}

static bool check_virtual(Check check, hid_t dataset, hid_t creation)
{
    if (check.depth > MAX_VIRTUAL_DEPTH)
        return fail(check.error, ERROR_DATA, "%s: virtual datasets refer to each other in a loop",
                    check.label);
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    check.survey->mappings += (int64_t)count;
    check.virtual = dataset;
    return h5_visit_mappings(dataset, creation, check_source, &check);
}

static bool check_external(Check check, hid_t dataset, hid_t creation, int64_t bytes)
{
    hid_t access = H5Dget_access_plist(dataset);
    char prefix[PATH_MAX] = "";
    H5Pget_efile_prefix(access, prefix, sizeof prefix);
    h5_release(access);
    for (int i = 0; bytes > 0 && i < H5Pget_external_count(creation); i++) {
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
            return fail(check.error, ERROR_NOT_FOUND, "%s: keeps its data in %s, which is missing",
                        check.label, path);
        if (S_ISREG(status.st_mode) && status.st_size - needed < offset)
            return fail(check.error, ERROR_DATA, "%s: keeps its data in %s, which is truncated",
                        check.label, path);
        if (!note_file(check, dataset, path))
            return false;
    }
    return true;
}

/* HDF5 goes by the shape, and would read on into whatever follows. */
static bool check_stated_size(Check check, hid_t dataset, H5D_layout_t layout, int64_t bytes)
{
    hsize_t stored = H5Dget_storage_size(dataset);
    return (stored == 0 && layout != H5D_COMPACT) || stored >= (hsize_t)bytes ||
           fail(check.error, ERROR_DATA, "%s: is damaged: its shape is larger than its storage",
                check.label);
}

/* The oldest kind of index states a size even for an unfiltered chunk. HDF5 reads that many bytes
 * into a buffer for one chunk, and has no quick way to tell how many they are. */
static bool sizes_add_up(hid_t dataset, hid_t creation, hsize_t chunk_bytes)
{
    H5D_chunk_index_t index;
    if (H5Pget_nfilters(creation) != 0 || H5Dget_chunk_index_type(dataset, &index) < 0 ||
        index != H5D_CHUNK_IDX_BTREE)
        return true;
    hsize_t stored = H5Dget_storage_size(dataset);
    hsize_t count = stored / chunk_bytes;
#if H5_VERSION_GE(1, 10, 5)
    hid_t space = H5Dget_space(dataset);
    bool counted = H5Dget_num_chunks(dataset, space, &count) >= 0;
    h5_release(space);
    if (!counted)
        return false;
#endif
    return stored == count * chunk_bytes;
}

/* `limit` is the shape to which the dataset may grow. */
static bool check_chunks(Check check, hid_t dataset, hid_t creation, const Shape *limit,
                         size_t element_size)
{
    Shape chunks = h5_chunks(creation);
    double bytes = (double)element_size;
    bool overhangs = false;
    for (int axis = 0; axis < chunks.rank && axis < limit->rank; axis++) {
        bytes *= (double)chunks.dim[axis];
        overhangs |= chunks.dim[axis] > limit->dim[axis];
    }
    if (bytes > (double)LARGEST_CHUNK)
        return fail(check.error, ERROR_DATA, "%s: its chunks of %s exceed the limit of 4 GiB",
                    check.label, shape_text(&chunks).text);
    if (overhangs && bytes > (double)LARGEST_OVERHANGING_CHUNK)
        return fail(check.error, ERROR_DATA,
                    "%s: is probably damaged: its chunks of %s are larger than it can ever be, and "
                    "the limit for those is 256 MiB",
                    check.label, shape_text(&chunks).text);
    if (chunks.rank != limit->rank || bytes == 0)
        return fail(check.error, ERROR_DATA,
                    "%s: is damaged: its chunks of %s do not suit its shape", check.label,
                    shape_text(&chunks).text);
    check.survey->largest_chunk = max64(check.survey->largest_chunk, (int64_t)bytes);
    if (H5Pget_nfilters(creation) > 0) {
        if (!(check.mapping->chunks = allocate(sizeof chunks, check.error)))
            return false;
        *check.mapping->chunks = chunks;
    }
    return sizes_add_up(dataset, creation, (hsize_t)bytes) ||
           fail(check.error, ERROR_DATA,
                "%s: is damaged: the index of its chunks does not match their shape", check.label);
}

/* HDF5 would make up fill values for all that a damaged shape adds. */
static bool check_limit(Check check, hid_t dataset, const Shape *shape, Shape *limit)
{
    *limit = h5_largest_shape(dataset);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] > limit->dim[axis])
            return fail(check.error, ERROR_DATA,
                        "%s: is damaged: its shape is larger than its own maximum", check.label);
    }
    return true;
}

/* Leaves the sources of a virtual dataset alone. */
static bool check_own_storage(Check check, hid_t dataset, hid_t creation)
{
    char path[PATH_MAX];
    Shape shape = h5_dataset_shape(dataset);
    Shape limit;
    if (!shape_check(&shape, check.label, check.error) ||
        !check_limit(check, dataset, &shape, &limit) ||
        (H5Fget_name(dataset, path, sizeof path) > 0 && !note_file(check, dataset, path)))
        return false;
    size_t size = h5_stored_element_size(dataset);
    int64_t bytes;
    if (__builtin_mul_overflow(shape_elements(&shape), size, &bytes))
        bytes = INT64_MAX;
    if (check.depth > 0)
        h5_note_filter_without_library(creation, &check.survey->without_library);
    H5D_layout_t layout = H5Pget_layout(creation);
    return layout == H5D_CHUNKED   ? check_chunks(check, dataset, creation, &limit, size)
           : layout == H5D_VIRTUAL ? true
           : H5Pget_external_count(creation) > 0 ? check_external(check, dataset, creation, bytes)
                                                 : check_stated_size(check, dataset, layout, bytes);
}

static bool check_storage(Check check, hid_t object)
{
    hid_t dataset = h5_open_whole(object);
    if (dataset < 0)
        return h5_fail(check.error, ERROR_DATA, check.label, "open");
    hid_t creation = H5Dget_create_plist(dataset);
    bool whole =
        check_own_storage(check, dataset, creation) &&
        (H5Pget_layout(creation) != H5D_VIRTUAL || check_virtual(check, dataset, creation));
    h5_release(creation);
    h5_release(dataset);
    return whole;
}

bool h5_check_own_storage(hid_t dataset, hid_t creation, const char *label, StringList *files,
                          Error *error)
{
    Survey survey = {0};
    Check check = {label, files, .survey = &survey, .mapping = &survey.audit.mapping,
                   .error = error};
    bool sound = check_own_storage(check, dataset, creation);
    survey_free(&survey);
    return sound;
}

bool h5_check_storage(hid_t dataset, const char *label, StringList *files, Survey *survey,
                      Error *error)
{
    StringList linking = {0};
    Check check = {
        label,    files, &linking,      survey, H5Dget_type(dataset), &survey->audit.mapping,
        ALL_ROWS, 0,     .error = error};
    bool sound = check_storage(check, dataset);
    h5_release(check.type);
    for (int i = 0; sound && i < linking.count; i++)
        sound = string_list_add(files, linking.items[i]) || fail_no_memory(error);
    string_list_free(&linking);
    return sound;
}

void survey_free(Survey *survey)
{
    open_sources_free(&survey->sources);
    chunk_audit_free(&survey->audit);
}
