#include "formats/zarr/write/scalars.h"

#include "formats/cf/other_coordinates.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable_attributes.h"

#include <string.h>

/* Adds the paths of the arrays that name the one at `path`. */
static bool list_users(const OutputStore *store, const char *path, StringList *users)
{
    bool done = true;
    for (int i = 0; done && i < store->nodes; i++) {
        Variable *array = &store->node[i]->base;
        StringList named = {0};
        done = cf_add_companion_paths(array, array->path, &named) &&
               (!string_list_has(&named, path) || string_list_add(users, array->path));
        string_list_free(&named);
    }
    return done;
}

static Variable *find_array(const OutputStore *store, const char *path)
{
    return (Variable *)output_store_find(store, path);
}

/* A result names its job, and a copy that came with one does not. */
static bool is_copy(const OutputStore *store, Variable *scalar, const StringList *users)
{
    bool found = users->count > 0 && !variable_has(scalar, JOB_ATTRIBUTE);
    for (int i = 0; found && i < users->count; i++)
        found = variable_has(find_array(store, users->items[i]), JOB_ATTRIBUTE);
    return found;
}

static bool drop_if_unused(OutputStore *store, const char *path, Error *error)
{
    StringList users = {0};
    Variable *array = find_array(store, path);
    bool done = (list_users(store, path, &users) || fail_no_memory(error)) &&
                (!array || users.count > 0 || array->is_coordinates ||
                 variable_has(array, JOB_ATTRIBUTE) || output_store_drop(store, path, error));
    string_list_free(&users);
    return done;
}

static bool evict(OutputStore *store, Variable *scalar, const char *path, Error *error)
{
    StringList users = {0};
    StringList named = {0};
    bool done = (list_users(store, path, &users) && cf_add_companion_paths(scalar, path, &named)) ||
                fail_no_memory(error);
    if (done && is_copy(store, scalar, &users)) {
        for (int i = 0; done && i < users.count; i++)
            done = cf_disown(find_array(store, users.items[i]), basename(path), error) &&
                   (string_list_add(&store->amended, users.items[i]) || fail_no_memory(error));
        done = done && output_store_drop(store, path, error);
        for (int i = 0; done && i < named.count; i++)
            done = drop_if_unused(store, named.items[i], error);
    }
    string_list_free(&named);
    string_list_free(&users);
    return done;
}

bool zarr_free_dimension_names(OutputStore *store, Error *error)
{
    const StringList *paths = &store->plan.dimensions;
    for (int i = 0; i < paths->count; i++) {
        Variable *held = find_array(store, paths->items[i]);
        if (held && held->shape.rank == 0 && !evict(store, held, paths->items[i], error))
            return false;
    }
    return true;
}
