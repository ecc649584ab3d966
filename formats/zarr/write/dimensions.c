#include "formats/zarr/write/dimensions.h"

#include "core/io.h"
#include "formats/cf/netcdf_names.h"
#include "formats/cf/output_coordinates.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/zarr/write/coordinates.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 240, NAME_CAPACITY = NETCDF_NAME_CAPACITY }; /* with room for a number */

typedef enum { DIMENSION_UNUSED, DIMENSION_FITS, DIMENSION_DIFFERS } DimensionUse;

/* How the arrays in the group of `path` use the dimension that it is named after. */
static DimensionUse find_use(const OutputStore *store, const char *path, int64_t length)
{
    DimensionUse use = DIMENSION_UNUSED;
    for (int i = 0; i < store->nodes; i++) {
        const Variable *array = &store->node[i]->base;
        for (int axis = 0; axis < array->dimensions.count; axis++) {
            if (strcmp(array->dimensions.items[axis], basename(path)) != 0 ||
                !paths_are_siblings(array->path, path))
                continue;
            if (array->shape.dim[axis] != length)
                return DIMENSION_DIFFERS;
            use = DIMENSION_FITS;
        }
    }
    return use;
}

static bool has_axis(const NewSink *wanted, const char *path, int64_t length)
{
    char own[PATH_MAX + 1];
    output_variable_path(wanted->name, own);
    const Result *result = wanted->result;
    for (int axis = 0; paths_are_siblings(own, path) && axis < result->axes.rank; axis++) {
        const char *name = axis_name(&result->axes.axis[axis]);
        if (name && strcmp(name, basename(path)) == 0 && result->shape.dim[axis] == length)
            return true;
    }
    return false;
}

bool zarr_claim_dimension(const OutputStore *store, Variable *result, const NewSink *wanted,
                          int count, Error *error)
{
    if (!result->path[1])
        return true;
    int64_t length = result->shape.rank == 1 ? result->shape.dim[0] : LENGTH_UNKNOWN;
    DimensionUse use = find_use(store, result->path, length);
    if (use == DIMENSION_DIFFERS)
        return fail(error, ERROR_CANNOT_CREATE,
                    "%s: %s would be the coordinates of other arrays, but has another shape; "
                    "choose another name",
                    store->base.label, result->path);
    bool is_claimed = use == DIMENSION_FITS;
    for (int i = 0; length != LENGTH_UNKNOWN && i < count; i++)
        is_claimed |= has_axis(&wanted[i], result->path, length);
    result->is_coordinates = is_claimed;
    return !is_claimed || string_list_add(&result->dimensions, basename(result->path)) ||
           fail_no_memory(error);
}

/* The dimension that an axis needs. */
typedef struct {
    OutputStore *store;
    Variable *result;
    int64_t length;
    Variable *coordinates; /* not yet placed; or NULL */
} Wanted;

static bool make_coordinates(const void *context, Variable *original, Variable **made, Error *error)
{
    const Wanted *wanted = context;
    *made = (Variable *)zarr_coordinates_create(wanted->store, original, wanted->length, error);
    return *made != NULL;
}

/* `path` is where the coordinates of a dimension of that name lie. */
static bool can_take(const Wanted *wanted, const char *path)
{
    const OutputStore *store = wanted->store;
    DimensionUse use = find_use(store, path, wanted->length);
    /* xarray cannot work with one dimension twice. */
    if (use == DIMENSION_DIFFERS || has_dimension(wanted->result, basename(path)))
        return false;
    Variable *holder = (Variable *)output_store_find(store, path);
    if (!holder)
        return !output_store_keeps(store, path) && strcmp(basename(path), ZARR3_FILE) != 0 &&
               (use == DIMENSION_UNUSED || !wanted->coordinates);
    if (holder->shape.rank != 1 || !has_dimension(holder, basename(path)))
        return false;
    return (holder->dataset == &store->base && ((OutputNode *)holder)->is_result) ||
           (wanted->coordinates && cf_same_coordinates(wanted->coordinates, holder));
}

/* A label may be any text, and the name of a folder may not. */
static void choose_name(const char *label, int number, char name[NAME_CAPACITY])
{
    if (!label || strlen(label) > LONGEST_NAME)
        snprintf(name, NAME_CAPACITY, "dim_%d", number);
    else
        netcdf_mend_name(name, label, strlen(label));
    for (char *backslash = name; (backslash = strchr(backslash, '\\'));)
        *backslash = '_';
}

/* For a name that an old dimension has given up. An earlier run of the same jobs may have had to
 * number the very dimension that is wanted, whose arrays then move to the new one. */
static bool take_over_numbered(const Wanted *wanted, const char *path, Error *error)
{
    OutputStore *store = wanted->store;
    char numbered[PATH_MAX + sizeof SECOND_NAME];
    snprintf(numbered, sizeof numbered, "%s" SECOND_NAME, path);
    Variable *holder = (Variable *)output_store_find(store, numbered);
    if (!string_list_has(&store->dropped, path) || !holder || holder->dataset == &store->base ||
        !can_take(wanted, numbered))
        return true;
    /* The arrays of this job have been described already. */
    for (int i = 0; i < store->nodes; i++)
        if (store->node[i]->base.dataset == &store->base &&
            has_dimension(&store->node[i]->base, basename(numbered)))
            return true;
    Text name = {0};
    char bounds[PATH_MAX];
    variable_add_string(holder, "bounds", &name);
    bool done = (name.length == 0 || !path_beside(bounds, path, name.data) ||
                 output_store_drop(store, bounds, error)) &&
                output_store_drop(store, numbered, error) &&
                (string_list_add(&store->renamed, path) || fail_no_memory(error));
    text_free(&name);
    for (int i = 0; done && i < store->nodes; i++) {
        Variable *array = &store->node[i]->base;
        for (int axis = 0; paths_are_siblings(array->path, path) && axis < array->dimensions.count;
             axis++)
            if (strcmp(array->dimensions.items[axis], basename(numbered)) == 0)
                array->dimensions.items[axis][strlen(basename(path))] = '\0';
    }
    return done;
}

static bool place_dimension(const Wanted *wanted, char name[NAME_CAPACITY], Error *error)
{
    char path[PATH_MAX];
    size_t stem = strlen(name);
    bool yields = !wanted->coordinates &&
                  file_plan_reserves(&wanted->store->plan, wanted->result->path, name);
    snprintf(name + stem, NAME_CAPACITY - stem, "%s", yields ? SECOND_NAME : "");
    for (int number = 2 + yields;; number++) {
        if (!path_beside(path, wanted->result->path, name))
            return staged_file_fail(&wanted->store->staged, error);
        if (can_take(wanted, path))
            break;
        snprintf(name + stem, NAME_CAPACITY - stem, "_%d", number);
    }
    return (string_list_add(&wanted->result->dimensions, name) || fail_no_memory(error)) &&
           (!wanted->coordinates || output_store_find(wanted->store, path) ||
            (take_over_numbered(wanted, path, error) &&
             zarr_coordinates_place(wanted->store, (ZarrNode *)wanted->coordinates, path, error)));
}

bool zarr_add_bare_dimension(OutputStore *store, Variable *array, const char *label, Error *error)
{
    int axis = array->dimensions.count;
    char name[NAME_CAPACITY];
    choose_name(label, axis, name);
    return place_dimension(&(Wanted){store, array, array->shape.dim[axis], NULL}, name, error);
}

bool zarr_name_is_free(const OutputStore *store, const char *path)
{
    return zarr_is_legal_name(basename(path)) && !output_store_find(store, path) &&
           !output_store_keeps(store, path) && find_use(store, path, 0) == DIMENSION_UNUSED;
}

/* A store of one array has a place for the names alone. */
static bool name_axes(Variable *result, const Axes *axes, KeptCoordinates *kept, Error *error)
{
    bool has_names = false;
    for (int axis = 0; axis < axes->rank; axis++)
        has_names |= axis_name(&axes->axis[axis]) != NULL;
    for (int axis = 0; has_names && axis < axes->rank; axis++) {
        char name[NAME_CAPACITY];
        choose_name(axis_name(&axes->axis[axis]), axis, name);
        if (has_dimension(result, name))
            snprintf(name + strlen(name), sizeof name - strlen(name), "_%d", axis + 1);
        if (!string_list_add(&result->dimensions, name))
            return fail_no_memory(error);
        if (kept[axis].carrier)
            kept[axis].loss = LOSS_IN_SINGLE_ARRAY;
    }
    return true;
}

bool zarr_write_dimensions(OutputStore *store, Variable *result, const Axes *axes,
                           KeptCoordinates *kept, Error *error)
{
    if (!result->path[1])
        return name_axes(result, axes, kept, error);
    if (result->is_coordinates)
        kept->loss = NULL;
    bool done = true;
    for (int axis = 0; done && !result->is_coordinates && axis < result->shape.rank; axis++) {
        Wanted wanted = {store, result, result->shape.dim[axis], NULL};
        char name[NAME_CAPACITY];
        choose_name(axis_name(&axes->axis[axis]), axis, name);
        done = cf_copy_coordinates(&kept[axis], make_coordinates, &wanted, &wanted.coordinates,
                                   error) &&
               place_dimension(&wanted, name, error) && zarr_coordinates_discard(store, error);
        variable_close(wanted.coordinates);
        if (file_plan_has_coordinates(&store->plan, result->path, name))
            kept[axis].loss = NULL;
    }
    return done;
}
