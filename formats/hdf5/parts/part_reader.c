#include "core/sizes.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/transfer.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/parts/part_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A part's file and its group. */
typedef struct {
    const char *path;
    hid_t file, group;
} OpenPart;

/* Takes the lock. Whatever the result, call leave. */
static bool enter(OpenPart *part, const char *path, Error *error)
{
    h5_lock(path);
    *part = (OpenPart){path, h5_open_path(path, path, error), H5I_INVALID_HID};
    if (part->file < 0)
        return false;
    part->group = H5Gopen2(part->file, PART_GROUP, H5P_DEFAULT);
    return part->group >= 0 ||
           fail(error, ERROR_DATA, "%s: is not a part, which is a file that --shard wrote", path);
}

static bool leave(OpenPart *part, bool done, Error *error)
{
    h5_release(part->group);
    h5_release(part->file);
    return h5_finish(done, "read", error);
}

/* False unless there are just so many, from 0 to 2^63 - 1. */
static bool read_integers(hid_t object, const char *name, int64_t *values, int count)
{
    Number numbers[MAX_RANK];
    DType dtype;
    bool read = h5_attribute_numbers(object, name, numbers, count, &dtype) == count;
    for (int i = 0; read && i < count; i++) {
        read = !numbers[i].is_float && !numbers[i].negative && numbers[i].magnitude <= INT64_MAX;
        values[i] = (int64_t)numbers[i].magnitude;
    }
    return read;
}

static void read_word(hid_t object, const char *name, char *word, size_t capacity)
{
    Text text = {0};
    h5_attribute_string(object, name, 0, &text);
    snprintf(word, capacity, "%s", text_string(&text));
    text_free(&text);
}

/* Its dataset must be the one that the shard wrote, and not a later replacement. */
static bool read_place(const OpenPart *part, const char *path, PartLabel *label)
{
    hid_t dataset = H5Dopen2(part->file, path, H5P_DEFAULT);
    if (dataset < 0)
        return false;
    char job[sizeof label->job];
    read_word(dataset, JOB_ATTRIBUTE, job, sizeof job);
    label->place.size = h5_dataset_shape(dataset);
    h5_release(dataset);
    Error ignored;
    return strcmp(job, label->job) == 0 && shape_check(&label->place.size, path, &ignored) &&
           read_integers(part->group, "start", label->place.start, label->place.size.rank);
}

static bool read_label(const OpenPart *part, PartLabel *label, Text *dataset, Error *error)
{
    int64_t version = 0;
    if (read_integers(part->group, "version", &version, 1) && version > PART_VERSION)
        return fail(error, ERROR_DATA,
                    "%s: is a part of format version %" PRId64 ", which needs a newer gpuproc",
                    part->path, version);
    char kind[16];
    read_word(part->group, "kind", kind, sizeof kind);
    *label = (PartLabel){0};
    while (label->kind < PART_KINDS && strcmp(kind, PART_KIND_NAMES[label->kind]) != 0)
        label->kind++;
    read_word(part->group, "job", label->job, sizeof label->job);
    h5_attribute_string(part->group, "dataset", 0, dataset);
    int64_t index = 0;
    int64_t count = 0;
    bool sound = version > 0 && label->kind < PART_KINDS && label->job[0] &&
                 read_integers(part->group, "index", &index, 1) &&
                 read_integers(part->group, "count", &count, 1) && index < count &&
                 count <= MOST_PARTS && h5_part_is_intact(part->group) &&
                 (label->kind != PART_BLOCK || read_place(part, text_string(dataset), label));
    label->shard = (Shard){(int)index, (int)count};
    return sound || part_fail_damaged(part->path, error);
}

bool part_read_label(const char *path, PartLabel *label, Text *dataset, Error *error)
{
    OpenPart part;
    bool read = enter(&part, path, error) && read_label(&part, label, dataset, error);
    return leave(&part, read, error);
}

static bool selects_place(hid_t space, const Box *place)
{
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    bool same = H5Sget_simple_extent_ndims(space) == place->size.rank &&
                H5Sget_select_bounds(space, low, high) >= 0;
    for (int axis = 0; same && axis < place->size.rank; axis++)
        same = low[axis] == (hsize_t)place->start[axis] &&
               high[axis] - low[axis] + 1 == (hsize_t)place->size.dim[axis];
    return same;
}

bool h5_part_fits_mapping(hid_t file, const char *name, hid_t to)
{
    if (strncmp(name, PART_LINK, strlen(PART_LINK)) != 0)
        return true;
    PartLabel label = {0};
    snprintf(label.job, sizeof label.job, "%s", name + strlen(PART_LINK));
    OpenPart part = {.file = file, .group = H5Gopen2(file, PART_GROUP, H5P_DEFAULT)};
    bool fits =
        part.group >= 0 && read_place(&part, name, &label) && selects_place(to, &label.place);
    h5_release(part.group);
    return fits;
}

bool h5_disown_block(hid_t file, const char *dataset)
{
    if (H5Lexists(file, PART_GROUP, H5P_DEFAULT) <= 0)
        return true;
    char own[PATH_MAX + 1];
    char link[sizeof PART_LINK + sizeof(PartLabel){0}.job] = PART_LINK;
    hid_t group = H5Gopen2(file, PART_GROUP, H5P_DEFAULT);
    read_word(group, "dataset", own, sizeof own);
    read_word(group, "job", link + strlen(PART_LINK), sizeof link - strlen(PART_LINK));
    h5_release(group);
    return strcmp(own, dataset) != 0 || H5Lexists(file, link, H5P_DEFAULT) <= 0 ||
           H5Ldelete(file, link, H5P_DEFAULT) >= 0;
}

bool h5_part_is_current(const OutputName *name, const char *dataset)
{
    const OutputOptions *options = name->options;
    PartLabel label = {0};
    Text own = {0};
    Error ignored;
    bool is_current =
        part_read_label(name->path, &label, &own, &ignored) &&
        strcmp(label.job, options->job) == 0 && label.shard.index == options->shard.index &&
        label.shard.count == options->shard.count && strcmp(text_string(&own), dataset) == 0;
    text_free(&own);
    return is_current;
}

/* Whether the group is that of another shard of this very job. */
static bool is_sibling(hid_t group, const OutputOptions *options)
{
    char job[sizeof(PartLabel){0}.job];
    int64_t index;
    read_word(group, "job", job, sizeof job);
    return strcmp(job, options->job) == 0 && read_integers(group, "index", &index, 1) &&
           index != options->shard.index;
}

bool h5_check_old_part(const OutputName *name, const char *dataset, Error *error)
{
    const char *path = name->path;
    hid_t file = h5_open_path(path, path, error);
    /* A part that a crash cut short is made again. */
    if (file < 0)
        return error->kind == ERROR_DATA;
    char own[PATH_MAX + 1] = "";
    hid_t group = H5Gopen2(file, PART_GROUP, H5P_DEFAULT);
    if (group >= 0)
        read_word(group, "dataset", own, sizeof own);
    StringList all = {0};
    bool is_alone = strcmp(own, dataset) == 0 && h5_find_datasets(file, &all);
    for (int i = 0; is_alone && i < all.count; i++)
        is_alone = strcmp(all.items[i], dataset) == 0 ||
                   strncmp(all.items[i], PART_GROUP "/", strlen(PART_GROUP "/")) == 0;
    bool clashes = is_alone && is_sibling(group, name->options);
    string_list_free(&all);
    h5_release(group);
    h5_release(file);
    if (clashes)
        return fail(error, ERROR_CANNOT_CREATE,
                    "%s: is another part of this job; put {shard} in the output's name", path);
    return is_alone || fail(error, ERROR_CANNOT_CREATE,
                            "%s: holds more or other than a part of %s, and a part needs a file of "
                            "its own; choose another name",
                            path, dataset);
}

static bool read_outline(const OpenPart *part, PartOutline *outline)
{
    hid_t dataset = H5Dopen2(part->group, PART_OUTLINE, H5P_DEFAULT);
    if (dataset < 0)
        return false;
    hid_t creation = H5Dget_create_plist(dataset);
    outline->storage = h5_own_storage(creation);
    h5_release(creation);
    h5_release(dataset);
    h5_attribute_string(part->group, "formula", 0, &outline->formula);
    h5_attribute_string(part->group, "names", 0, &outline->names);
    h5_attribute_string(part->group, "dtype", 0, &outline->dtype);
    h5_attribute_string(part->group, "overflow", 0, &outline->overflow);
    int64_t unlimited = 0;
    int64_t packed = 0;
    bool read = read_integers(part->group, "unlimited", &unlimited, 1) &&
                read_integers(part->group, "packed", &packed, 1);
    outline->is_packed = packed;
    Fill *fill = &outline->fill;
    int64_t is_reserved = 0;
    fill->is_set =
        h5_attribute_numbers(part->group, "fill_value", &fill->value, 1, &(DType){DTYPE_NONE}) == 1;
    read =
        read && (!fill->is_set || read_integers(part->group, "fill_is_reserved", &is_reserved, 1));
    fill->is_reserved = is_reserved;
    fill->spares_floats = H5Aexists(part->group, "fill_spares_floats") > 0;
    outline->unlimited = (uint32_t)unlimited;
    return read;
}

bool part_read_outline(const char *path, PartOutline *outline, Error *error)
{
    OpenPart part;
    bool read = enter(&part, path, error) &&
                (read_outline(&part, outline) || part_fail_damaged(path, error));
    return leave(&part, read, error);
}

void part_outline_free(PartOutline *outline)
{
    text_free(&outline->formula);
    text_free(&outline->names);
    text_free(&outline->dtype);
    text_free(&outline->overflow);
}

static bool describe_array(hid_t dataset, PartArray *array)
{
    hid_t type = H5Dget_type(dataset);
    array->word = h5_dtype(type);
    h5_release(type);
    Shape *size = &array->place.size;
    *size = h5_dataset_shape(dataset);
    Error ignored;
    if (array->word == DTYPE_NONE || size->rank == 0 || !shape_check(size, "", &ignored) ||
        H5Dget_storage_size(dataset) !=
            (hsize_t)shape_elements(size) * (hsize_t)dtype_size(array->word))
        return false;
    array->words = (int)min64(size->dim[--size->rank], INT32_MAX);
    read_word(dataset, "meaning", array->meaning, sizeof array->meaning);
    Number covered = {0};
    DType dtype;
    bool counted = h5_attribute_numbers(dataset, "covered", &covered, 1, &dtype) == 1;
    array->covered = covered.magnitude;
    return counted && read_integers(dataset, "start", array->place.start, size->rank);
}

bool part_find_array(const char *path, PartArray *array, Error *error)
{
    OpenPart part;
    array->word = DTYPE_NONE;
    bool done = enter(&part, path, error);
    if (done && H5Lexists(part.group, array->name, H5P_DEFAULT) != 0) {
        hid_t dataset = H5Dopen2(part.group, array->name, H5P_DEFAULT);
        done = (dataset >= 0 && describe_array(dataset, array)) || part_fail_damaged(path, error);
        h5_release(dataset);
    }
    return leave(&part, done, error);
}

bool part_read_array(const char *path, const PartArray *array, const Box *box, void *data,
                     Error *error)
{
    Box shared;
    if (!box_overlap(box, &array->place, &shared))
        return true;
    Box within = box_counted_from(&shared, box);
    within = part_box_with_words(&within, array->words);
    Box from_own = box_counted_from(box, &array->place);
    from_own = part_box_with_words(&from_own, array->words);
    OpenPart part;
    bool read = enter(&part, path, error);
    H5Transfer transfer = {read ? H5Dopen2(part.group, array->name, H5P_DEFAULT) : H5I_INVALID_HID,
                           h5_type(array->word), .label = path, .read_into = data};
    read = read && (transfer.dataset >= 0 || part_fail_damaged(path, error)) &&
           h5_transfer_part(&transfer, &from_own, &within, error);
    h5_release(transfer.memory_type);
    h5_release(transfer.dataset);
    return leave(&part, read, error);
}
