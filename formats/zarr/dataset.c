/* A store as a dataset. Consolidated metadata is not read, since it may be stale. */
#include "formats/dataset/variable.h"
#include "formats/zarr/chunk_input.h"
#include "formats/zarr/ome.h"
#include "formats/zarr/walk.h"
#include "formats/zarr/zarr.h"

#include <string.h>

static Dataset *open_store(const Dataset *base, Error *error)
{
    Dataset *dataset = allocate(sizeof *dataset, error);
    return dataset ? memcpy(dataset, base, sizeof *base) : NULL;
}

static bool leaves_store(const char *path)
{
    const char *dots = path;
    while ((dots = strstr(dots, "/..")) && dots[3] && dots[3] != '/')
        dots++;
    return dots != NULL;
}

/* An array that is named by its own folder, as x.zarr/t, has its coordinates beside that. */
static bool find_sibling(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    char group[PATH_MAX];
    char folder[PATH_MAX];
    Variable *root = NULL;
    bool done = zarr_join(group, dataset->path, "..", error) &&
                (!zarr_is_node(group) || zarr_open_node(dataset, "/", dataset->path, &root, error));
    if (root && !root->is_group)
        done = zarr_join(folder, group, path, error) &&
               zarr_open_node(dataset, path, folder, found, error);
    variable_close(root);
    return done;
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    char folder[PATH_MAX];
    if (leaves_store(path))
        return true;
    if (!zarr_join(folder, dataset->path, path, error) ||
        !zarr_open_node(dataset, path, folder, found, error))
        return false;
    if (*found && !zarr_take_ome_axes((ZarrNode *)*found, error)) {
        variable_close(*found);
        *found = NULL;
        return false;
    }
    return *found || (path[1] ? find_sibling(dataset, path, found, error)
                              : fail(error, ERROR_NOT_FOUND, "%s: its Zarr metadata is gone",
                                     dataset->label));
}

static bool add_array(void *contents, ZarrNode *node, Error *error)
{
    return node->base.is_group || contents_add(contents, REACH_DATASET, node->base.path) ||
           fail_no_memory(error);
}

static bool list(Variable *group, Contents *contents, Error *error)
{
    return zarr_walk((const ZarrNode *)group, add_array, contents, error);
}

const DatasetFormat ZARR_FORMAT = {.name = "Zarr",
                                   .open = open_store,
                                   .find = find,
                                   .list = list,
                                   .open_source = zarr_open_source,
                                   .owns_folder = zarr_is_node,
                                   .read_strings = zarr_read_strings};
