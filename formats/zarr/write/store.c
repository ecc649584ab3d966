#include "formats/zarr/write/store.h"

#include "formats/dataset/variable.h"
#include "formats/files/folders.h"
#include "formats/zarr/chunk_input.h"
#include "formats/zarr/write/coordinates.h"
#include "formats/zarr/write/documents.h"
#include "formats/zarr/write/old_store.h"

#include <stdlib.h>
#include <string.h>

bool has_dimension(const Variable *variable, const char *name)
{
    return string_list_has(&variable->dimensions, name);
}

ZarrNode *output_store_find(const OutputStore *store, const char *path)
{
    for (int i = 0; i < store->nodes; i++)
        if (strcmp(store->node[i]->base.path, path) == 0)
            return store->node[i];
    return NULL;
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    (void)error;
    ZarrNode *node = output_store_find((OutputStore *)dataset, path);
    *found = node ? variable_share(&node->base) : NULL;
    return true;
}

static void close_store(Dataset *dataset)
{
    OutputStore *store = (OutputStore *)dataset;
    dataset_close(store->old);
    string_list_free(&store->dropped);
    string_list_free(&store->renamed);
    string_list_free(&store->amended);
    file_plan_free(&store->plan);
    staged_file_close(&store->staged);
}

static const DatasetFormat OUTPUT_FORMAT = {.name = "Zarr",
                                            .find = find,
                                            .open_source = zarr_open_source,
                                            .write_numbers = zarr_write_numbers,
                                            .write_strings = zarr_write_strings,
                                            .close = close_store,
                                            .close_variable = zarr_forget_strings,
                                            .read_strings = zarr_read_strings};

OutputNode *output_node_create(OutputStore *store, const char *path, Error *error)
{
    OutputNode *own = variable_create(&store->base, path, sizeof *own, error);
    if (!own)
        return NULL;
    ZarrNode *node = &own->base;
    node->version = store->version;
    node->layout.keys = store->version == 3 ? (ChunkKeys){true, '/'} : (ChunkKeys){false, '.'};
    if (zarr_join(node->folder, store->staged.hidden, path, error))
        return own;
    variable_close(&node->base);
    return NULL;
}

bool output_store_add(OutputStore *store, ZarrNode *node, Error *error)
{
    ZarrNode **grown = realloc(store->node, (size_t)(store->nodes + 1) * sizeof(ZarrNode *));
    if (!grown)
        return fail_no_memory(error);
    store->node = grown;
    store->node[store->nodes++] = (ZarrNode *)variable_share(&node->base);
    return true;
}

bool output_store_drop(OutputStore *store, const char *path, Error *error)
{
    for (int i = 0; i < store->nodes; i++) {
        Variable *array = &store->node[i]->base;
        if (array->dataset == &store->base || strcmp(array->path, path) != 0)
            continue;
        if (!string_list_add(&store->dropped, path))
            return fail_no_memory(error);
        variable_close(array);
        store->node[i] = store->node[--store->nodes];
        break;
    }
    return true;
}

bool output_store_keeps(const OutputStore *store, const char *path)
{
    char old[PATH_MAX];
    struct stat status;
    return store->old && !string_list_has(&store->dropped, path) &&
           zarr_join(old, store->old->path, path, &(Error){0}) && lstat(old, &status) == 0;
}

bool zarr_is_legal_name(const char *name)
{
    return name[0] != '.' && strncmp(name, "__", 2) != 0 && strcmp(name, ZARR3_FILE) != 0 &&
           !strchr(name, '\\') && !name[text_valid_length(name)] && strlen(name) <= NAME_MAX;
}

static bool add_group(OutputStore *store, const char *path, Error *error)
{
    Variable *old = NULL;
    if (output_store_find(store, path))
        return true;
    if (store->old && !dataset_find(store->old, path, &old, error))
        return false;
    bool is_group = old && old->is_group;
    variable_close(old);
    if (is_group)
        return true;
    if (output_store_keeps(store, path))
        return fail(error, ERROR_CANNOT_CREATE, "%s: its %s is not a group; choose another name",
                    store->base.label, path);
    OutputNode *group = output_node_create(store, path, error);
    if (!group)
        return false;
    group->base.base.is_group = true;
    bool added = output_store_add(store, &group->base, error);
    variable_close(&group->base.base);
    return added;
}

static bool make_way(OutputStore *store, const OutputName *name, Error *error)
{
    char path[PATH_MAX + 1];
    output_variable_path(name, path);
    if (!path[1])
        return true;
    if (output_store_keeps(store, path))
        return fail(error, ERROR_CANNOT_CREATE, "%s: its %s is not an array; choose another name",
                    store->base.label, path);
    for (int depth = 0; path[1]; depth++) {
        if (!zarr_is_legal_name(basename(path)) || depth == ZARR_DEEPEST)
            return fail(error, ERROR_USAGE,
                        "%s: Zarr does not allow the name '%s' there; choose another",
                        store->base.label, basename(path));
        char *slash = strrchr(path, '/');
        slash[slash == path] = '\0';
        if (!add_group(store, path, error))
            return false;
    }
    return true;
}

bool output_store_open(OutputStore **store, const NewSink *wanted, int count, Error *error)
{
    OutputStore *self = *store = allocate(sizeof *self, error);
    if (!self)
        return false;
    self->base = (Dataset){&OUTPUT_FORMAT, .label = self->staged.label, .is_cf = true};
    self->version = wanted->name->format == FORMAT_ZARR2 ? 2 : 3;
    bool done = staged_folder_open(&self->staged, wanted->name->path, error) &&
                file_plan_make(&self->plan, wanted, count, error) &&
                (!self->staged.replaces || old_store_examine(self, wanted, error));
    memcpy(self->base.path, self->staged.hidden, sizeof self->base.path);
    return done;
}

bool output_store_make_way(OutputStore *store, const NewSink *wanted, int count, Error *error)
{
    for (int i = 0; i < count; i++)
        if (!make_way(store, wanted[i].name, error))
            return false;
    return true;
}

void output_store_close(OutputStore *store)
{
    if (!store)
        return;
    while (store->nodes > 0)
        variable_close(&store->node[--store->nodes]->base);
    free(store->node);
    dataset_close(&store->base);
}

bool output_store_write(const OutputStore *store, const char *path, const void *data, int64_t bytes,
                        int64_t offset, Error *error)
{
    return folder_write_file(path, strlen(store->staged.hidden), data, bytes, offset) ||
           staged_file_fail(&store->staged, error);
}

bool output_store_finish(OutputStore *store, Error *error)
{
    const StagedFile *staged = &store->staged;
    for (int i = 0; i < store->nodes; i++)
        if (store->node[i]->base.is_group && !zarr_write_node(store, store->node[i], error))
            return false;
    return (!store->old || folder_link_contents(staged->target, staged->hidden, &store->dropped,
                                                staged->label, error)) &&
           zarr_amend_old_arrays(store, error) && zarr_consolidate(store, error);
}
