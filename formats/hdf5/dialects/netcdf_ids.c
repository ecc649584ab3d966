#include "formats/hdf5/dialects/netcdf_ids.h"

#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/scales/scales.h"
#include "formats/hdf5/write/attribute_writer.h"

#include <stdlib.h>

#define OWN_ID "_Netcdf4Dimid"
#define AXIS_IDS "_Netcdf4Coordinates"

typedef struct {
    int64_t old_id;
    hobj_ref_t scale;
} Entry;

/* The scales in their new order. */
typedef struct {
    Entry *entry;
    int count;
    int ids[MAX_RANK]; /* of the dataset at hand */
} Numbering;

static int by_old_id(const void *a, const void *b)
{
    const Entry *first = a;
    const Entry *second = b;
    if (first->old_id != second->old_id)
        return first->old_id < second->old_id ? -1 : 1;
    return (first->scale > second->scale) - (first->scale < second->scale);
}

static bool add_if_scale(Numbering *numbering, hid_t dataset)
{
    if (!h5_is_dimension_scale(dataset))
        return true;
    Number id;
    DType dtype;
    Entry *entry = &numbering->entry[numbering->count++];
    bool has_id = h5_attribute_numbers(dataset, OWN_ID, &id, 1, &dtype) == 1;
    entry->old_id = has_id ? (int64_t)(id.magnitude & INT32_MAX) : INT64_MAX;
    return H5Rcreate(&entry->scale, dataset, ".", H5R_OBJECT, -1) >= 0;
}

static void note_attached(void *context, int axis, const hobj_ref_t *scale)
{
    Numbering *numbering = context;
    for (int id = 0; id < numbering->count; id++)
        if (numbering->entry[id].scale == *scale)
            numbering->ids[axis] = id;
}

/* Goes by what is attached, or else by the old number: a scale has nothing attached. */
static bool renumber_axes(Numbering *numbering, hid_t dataset)
{
    Number old[MAX_RANK];
    DType dtype;
    int rank = h5_attribute_numbers(dataset, AXIS_IDS, old, MAX_RANK, &dtype);
    for (int axis = 0; axis < rank; axis++) {
        numbering->ids[axis] = (int)(old[axis].magnitude & INT32_MAX);
        for (int id = 0; id < numbering->count; id++)
            if (numbering->entry[id].old_id == (int64_t)old[axis].magnitude)
                numbering->ids[axis] = id;
    }
    if (rank <= 0)
        return true;
    h5_visit_scales(dataset, note_attached, numbering);
    hid_t attribute = H5Aopen(dataset, AXIS_IDS, H5P_DEFAULT);
    bool written = H5Awrite(attribute, H5T_NATIVE_INT, numbering->ids) >= 0;
    h5_release(attribute);
    return written;
}

/* Opens only those that have the attribute, since a virtual dataset may take much memory. */
static bool for_each_dataset(hid_t file, const StringList *paths, const char *attribute,
                             Numbering *numbering,
                             bool (*treat)(Numbering *numbering, hid_t dataset))
{
    bool done = true;
    for (int i = 0; done && i < paths->count; i++) {
        if (H5Aexists_by_name(file, paths->items[i], attribute, H5P_DEFAULT) == 0)
            continue;
        hid_t dataset = H5Dopen2(file, paths->items[i], H5P_DEFAULT);
        done = dataset >= 0 && treat(numbering, dataset);
        h5_release(dataset);
    }
    return done;
}

bool h5_is_netcdf(hid_t file)
{
    StringList paths = {0};
    bool found = H5Aexists(file, "_NCProperties") > 0;
    if (!found)
        h5_find_datasets(file, &paths);
    for (int i = 0; !found && i < paths.count; i++)
        found = H5Aexists_by_name(file, paths.items[i], OWN_ID, H5P_DEFAULT) > 0;
    string_list_free(&paths);
    return found;
}

bool h5_number_dimensions(hid_t file)
{
    StringList paths = {0};
    bool done = h5_find_datasets(file, &paths);
    Numbering numbering = {note_allocation(calloc((size_t)paths.count + 1, sizeof(Entry))),
                           .count = 0};
    done = done && numbering.entry &&
           for_each_dataset(file, &paths, "CLASS", &numbering, add_if_scale);
    if (done)
        qsort(numbering.entry, (size_t)numbering.count, sizeof(Entry), by_old_id);
    for (int id = 0; done && id < numbering.count; id++) {
        if (numbering.entry[id].old_id == id)
            continue;
        hid_t scale = H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &numbering.entry[id].scale);
        done = h5_attribute_set_number(scale, OWN_ID, number_from_int(id), DTYPE_INT32);
        h5_release(scale);
    }
    done = done && for_each_dataset(file, &paths, AXIS_IDS, &numbering, renumber_axes);
    free(numbering.entry);
    string_list_free(&paths);
    return done;
}

/* Stops the walk at a scale of several axes that lists the number in `ids[0]`. */
static bool lacks_axis(Numbering *numbering, hid_t dataset)
{
    Number ids[MAX_RANK];
    DType dtype;
    int rank = h5_attribute_numbers(dataset, AXIS_IDS, ids, MAX_RANK, &dtype);
    for (int axis = 0; rank > 1 && axis < rank; axis++)
        if (ids[axis].magnitude == (uint64_t)numbering->ids[0] && h5_is_dimension_scale(dataset))
            return false;
    return true;
}

bool h5_is_axis_of_a_scale(hid_t file, hid_t scale)
{
    Number id;
    DType dtype;
    if (h5_attribute_numbers(scale, OWN_ID, &id, 1, &dtype) != 1)
        return false;
    StringList paths = {0};
    Numbering numbering = {.ids = {(int)(id.magnitude & INT32_MAX)}};
    bool is_unlisted = h5_find_datasets(file, &paths) &&
                       for_each_dataset(file, &paths, AXIS_IDS, &numbering, lacks_axis);
    string_list_free(&paths);
    return !is_unlisted;
}

/* netCDF goes by the order in which links were made, and one that is moved counts as new. */
bool h5_order_variables(hid_t file, const StringList *paths)
{
    static const char ASIDE[] = "/ aside"; /* which no name in netCDF can be */
    bool done = true;
    for (int i = 0; done && i < paths->count; i++)
        done = H5Lexists(file, paths->items[i], H5P_DEFAULT) <= 0 ||
               (H5Lmove(file, paths->items[i], file, ASIDE, H5P_DEFAULT, H5P_DEFAULT) >= 0 &&
                H5Lmove(file, ASIDE, file, paths->items[i], H5P_DEFAULT, H5P_DEFAULT) >= 0);
    return done;
}
