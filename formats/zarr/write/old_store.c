#include "formats/zarr/write/old_store.h"

#include "core/io.h"
#include "formats/dataset/choice.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/dataset/variable_pattern.h"
#include "formats/files/folders.h"
#include "formats/zarr/walk.h"
#include "formats/zarr/write/chunk_record.h"
#include "formats/zarr/write/scalars.h"
#include "formats/zarr/zarr.h"

#include <stdio.h>
#include <string.h>

/* Sets `found` to the node at that path in the store that lies in `folder`, if there is one. */
static bool find_node(const char *folder, const char *path, Variable **found, Error *error)
{
    *found = NULL;
    if (!zarr_is_node(folder))
        return true;
    Dataset *dataset = dataset_open(&ZARR_FORMAT, folder, folder, NULL, error);
    bool looked = dataset && dataset_find(dataset, path, found, error);
    dataset_close(dataset);
    return looked;
}

bool zarr_is_current(const OutputName *name)
{
    char path[PATH_MAX + 1];
    output_variable_path(name, path);
    Error ignored;
    Variable *array;
    dataset_enter(&ZARR_FORMAT, name->path);
    bool is_current = find_node(name->path, path, &array, &ignored) && array &&
                      variable_says(array, JOB_ATTRIBUTE, name->options->job) &&
                      !chunk_record_is_stale((ZarrNode *)array);
    variable_close(array);
    return dataset_leave(&ZARR_FORMAT, is_current, "read", &ignored);
}

/* `dataset` is the pattern's, or one that it matches. */
static bool check_skipped(const OutputName *name, const ArrayName *pattern, const char *dataset,
                          Error *error)
{
    char path[PATH_MAX + 1];
    output_variable_path(name, path);
    ArrayName member = *pattern;
    snprintf(member.dataset, sizeof member.dataset, "%s", dataset);
    Error ignored;
    Variable *root;
    dataset_enter(&ZARR_FORMAT, name->path);
    bool looked = find_node(name->path, "/", &root, &ignored);
    Variable *array = looked && root ? dataset_choose(root->dataset, &member, &ignored) : NULL;
    bool is_clear = !array || array->is_coordinates || strcmp(array->path, path) == 0 ||
                    fail(error, ERROR_USAGE,
                         "%s: also matches the output's store, whose %s may or may not be an "
                         "input; write to a store that the pattern does not match",
                         pattern->label, array->path);
    variable_close(array);
    variable_close(root);
    return dataset_leave(&ZARR_FORMAT, is_clear, "read", error);
}

bool zarr_check_skipped(const OutputName *name, const ArrayName *pattern, Error *error)
{
    ArrayName own = *pattern;
    snprintf(own.path, sizeof own.path, "%s", name->path);
    StringList matches = {0};
    bool is_clear = !variable_pattern_has_wildcard(own.dataset) || !zarr_is_node(own.path) ||
                    variable_pattern_list(&ZARR_FORMAT, &own, NULL, &matches, error);
    for (int i = 0; is_clear && i < matches.count; i++)
        is_clear = check_skipped(name, pattern, matches.items[i], error);
    string_list_free(&matches);
    return is_clear && check_skipped(name, pattern, pattern->dataset, error);
}

typedef struct {
    OutputStore *store;
    Orphans orphans;
    bool may_replace;
    StringList freed;  /* paths of the coordinates of the arrays that are replaced */
    StringList in_use; /* names of the dimensions of arrays that stay, coordinates aside */
    int arrays;
} Survey;

static bool note_replaced(Survey *survey, const Variable *array, Error *error)
{
    if (!survey->may_replace)
        return fail(error, ERROR_CANNOT_CREATE, "%s:%s: exists; give --force to replace it",
                    survey->store->base.label, array->path);
    bool noted = string_list_add(&survey->store->dropped, array->path);
    for (int axis = 0; noted && axis < array->dimensions.count; axis++) {
        char path[PATH_MAX];
        noted = !path_beside(path, array->path, array->dimensions.items[axis]) ||
                string_list_add(&survey->freed, path);
    }
    return noted || fail_no_memory(error);
}

static bool is_coordinates(const Variable *array)
{
    return array->shape.rank == 1 && has_dimension(array, basename(array->path));
}

static bool survey_node(void *context, ZarrNode *node, Error *error)
{
    Survey *survey = context;
    const Variable *array = &node->base;
    if (array->is_group)
        return true;
    survey->arrays++;
    if (string_list_has(&survey->store->plan.results, array->path))
        return note_replaced(survey, array, error);
    if (string_list_has(&survey->orphans.companions, array->path))
        return string_list_add(&survey->store->dropped, array->path) || fail_no_memory(error);
    bool is_sibling = false;
    bool sees_results = false; /* it is in the group of one, or in a group within that */
    for (int i = 0; i < survey->store->plan.results.count; i++) {
        const char *result = survey->store->plan.results.items[i];
        is_sibling |= paths_are_siblings(result, array->path);
        sees_results |= strncmp(result, array->path, (size_t)(basename(result) - result)) == 0;
    }
    for (int axis = 0; sees_results && !is_coordinates(array) && axis < array->dimensions.count;
         axis++) {
        const char *name = array->dimensions.items[axis];
        if (!string_list_has(&survey->in_use, name) && !string_list_add(&survey->in_use, name))
            return fail_no_memory(error);
    }
    return !is_sibling || output_store_add(survey->store, node, error);
}

/* Coordinates that only replaced arrays used would hold on to their names. */
static bool drop_unused_coordinates(const Survey *survey, Error *error)
{
    OutputStore *store = survey->store;
    for (int i = store->nodes - 1; i >= 0; i--) {
        Variable *array = &store->node[i]->base;
        if (!is_coordinates(array) || !string_list_has(&survey->freed, array->path) ||
            string_list_has(&survey->in_use, basename(array->path)))
            continue;
        if (!output_store_drop(store, array->path, error))
            return false;
    }
    return true;
}

/* A store keeps its version, unless the other is asked for and no array of it stays. */
static bool settle_version(OutputStore *store, const ZarrNode *root, const OutputOptions *options,
                           bool keeps_any, Error *error)
{
    bool is_other_asked = options->format && root->version != store->version;
    if (is_other_asked && !keeps_any && options->force)
        return true;
    if (is_other_asked)
        return fail(error, ERROR_CANNOT_CREATE,
                    "%s: is a Zarr %d store, and cannot also hold Zarr %d; drop --format",
                    store->base.label, root->version, store->version);
    store->version = root->version;
    store->old = dataset_share(root->base.dataset);
    return true;
}

static bool add_to_group(OutputStore *store, const ZarrNode *root, const NewSink *wanted,
                         Error *error)
{
    Survey survey = {store, .may_replace = wanted->name->options->force};
    bool done = (!survey.may_replace ||
                 orphans_find(&survey.orphans, root->base.dataset, &store->plan, error)) &&
                zarr_walk(root, survey_node, &survey, error) &&
                drop_unused_coordinates(&survey, error) &&
                zarr_free_dimension_names(store, error) &&
                settle_version(store, root, wanted->name->options,
                               survey.arrays > store->dropped.count, error);
    orphans_free(&survey.orphans);
    string_list_free(&survey.freed);
    string_list_free(&survey.in_use);
    return done;
}

/* Only a store or an empty folder is ever deleted. Sets `root` for a store. */
static bool check_folder(const StagedFile *staged, Variable **root, Error *error)
{
    if (!find_node(staged->target, "/", root, error))
        return error->kind == ERROR_DATA &&
               fail(error, ERROR_CANNOT_CREATE,
                    "%s; so it may not be a Zarr store, and is never replaced", error->message);
    StringList names = {0};
    bool is_harmless =
        *root || (folder_list(staged->target, &names, error) &&
                  (names.count == 0 ||
                   fail(error, ERROR_CANNOT_CREATE,
                        "%s: is a folder but not a Zarr store, and is never replaced; choose "
                        "another name",
                        staged->label)));
    string_list_free(&names);
    return is_harmless;
}

bool old_store_examine(OutputStore *store, const NewSink *wanted, Error *error)
{
    const StagedFile *staged = &store->staged;
    char path[PATH_MAX + 1];
    output_variable_path(wanted->name, path);
    Variable *root = NULL;
    bool done = !S_ISDIR(staged->old.st_mode) || check_folder(staged, &root, error);
    const HeldOutput *held = wanted->name->options->held;
    bool adds = done && root && path[1] && !(held && held->starts_afresh);
    if (adds && root->is_group)
        done = add_to_group(store, (ZarrNode *)root, wanted, error);
    else if (adds)
        done = fail(error, ERROR_CANNOT_CREATE,
                    "%s: is a single array, and has no place for %s; choose another store, or "
                    "delete this one",
                    staged->label, path);
    else if (done && !wanted->name->options->force)
        done = staged_file_refuse(staged, error);
    variable_close(root);
    return done;
}
