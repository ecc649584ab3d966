#include "formats/cf/file_plan.h"

#include "core/io.h"
#include "formats/cf/output_attributes.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/metadata/kept_coordinates.h"

#include <ctype.h>
#include <string.h>

static bool add_beside(StringList *list, const char *path, const char *name)
{
    char own[PATH_MAX];
    return !path_beside(own, path, name) || string_list_has(list, own) ||
           string_list_add(list, own);
}

static bool add_companions(FilePlan *plan, const Metadata *input, const OutputOptions *options,
                           const char *path, Error *error)
{
    Variable *data = variable_revisit(input, metadata_first_file(input), error);
    if (!data)
        return false;
    bool added = true;
    for (Reference reference = 0; added && reference < REFERENCES; reference++) {
        Text value = {0};
        if (!cf_is_assigned(options, REFERENCE_ATTRIBUTES[reference]))
            cf_add_reference(data, reference, &value);
        added = reference_add_paths(reference, &value, path, &plan->companions);
        text_free(&value);
    }
    return variable_leave(data, added || fail_no_memory(error), "read its attributes", error);
}

static bool add_result(FilePlan *plan, const NewSink *wanted, const struct stat *old, Error *error)
{
    char path[PATH_MAX + 1];
    output_variable_path(wanted->name, path);
    const Result *result = wanted->result;
    const Provenance *provenance = &result->provenance;
    bool added = string_list_add(&plan->results, path) &&
                 (result->shape.rank != 1 || string_list_add(&plan->rows, path));
    for (int axis = 0; added && axis < result->axes.rank; axis++)
        if (axis_name(&result->axes.axis[axis]))
            added = add_beside(&plan->dimensions, path, axis_name(&result->axes.axis[axis]));
    for (int i = 0; added && i < provenance->indexed_dimensions; i++)
        added = add_beside(&plan->companions, path, provenance->indexed[i]->name);
    if (!added)
        return fail_no_memory(error);
    for (int i = 0; old && i < provenance->inputs; i++) {
        const Metadata *input = provenance->input[i];
        struct stat own;
        plan->is_an_input |= stat(input->files.items[0], &own) == 0 && same_file(&own, old);
        if (!add_companions(plan, input, wanted->name->options, path, error))
            return false;
    }
    return true;
}

static bool add_scaled(FilePlan *plan, const NewSink *wanted, Error *error)
{
    char path[PATH_MAX + 1];
    output_variable_path(wanted->name, path);
    const Axes *axes = &wanted->result->axes;
    KeptCoordinates kept[MAX_RANK];
    if (!coordinates_choose(axes, kept, error))
        return false;
    for (int axis = 0; axis < axes->rank; axis++)
        if (kept[axis].carrier && !add_beside(&plan->scaled, path, kept[axis].carrier->name))
            return fail_no_memory(error);
    return true;
}

bool file_plan_make(FilePlan *plan, const NewSink *wanted, int count, Error *error)
{
    file_plan_free(plan);
    const HeldOutput *held = wanted->name->options->held;
    for (int i = 0; held && i < held->paths.count; i++)
        if (!string_list_add(&plan->results, held->paths.items[i]))
            return fail_no_memory(error);
    struct stat old;
    bool may_replace = wanted->name->options->force && stat(wanted->name->path, &old) == 0;
    for (int i = 0; i < count; i++)
        if (!add_result(plan, &wanted[i], may_replace ? &old : NULL, error) ||
            (count > 1 && !add_scaled(plan, &wanted[i], error)))
            return false;
    return true;
}

void file_plan_free(FilePlan *plan)
{
    string_list_free(&plan->results);
    string_list_free(&plan->rows);
    string_list_free(&plan->dimensions);
    string_list_free(&plan->scaled);
    string_list_free(&plan->companions);
    plan->is_an_input = false;
}

bool file_plan_has_coordinates(const FilePlan *plan, const char *path, const char *dimension)
{
    char own[PATH_MAX];
    return plan && path_beside(own, path, dimension) && string_list_has(&plan->rows, own);
}

bool file_plan_reserves(const FilePlan *plan, const char *path, const char *dimension)
{
    char own[PATH_MAX];
    return plan && path_beside(own, path, dimension) && string_list_has(&plan->scaled, own) &&
           !string_list_has(&plan->rows, own);
}

/* Whether the list has the path, or one that it is numbered after, as time_2 is after time. */
static bool paths_have_stem_of(const StringList *list, const char *path)
{
    size_t length = strlen(path);
    size_t stem = length;
    while (stem > 0 && isdigit((unsigned char)path[stem - 1]))
        stem--;
    stem = stem > 0 && stem < length && path[stem - 1] == '_' ? stem - 1 : length;
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->items[i], path) == 0 ||
            (strncmp(list->items[i], path, stem) == 0 && !list->items[i][stem]))
            return true;
    return false;
}

/* Adds the paths of what the variable at `path`, if there is one, names and lies along. */
static bool add_needs(Dataset *dataset, const char *path, StringList *needs, Error *error)
{
    Variable *variable;
    if (!dataset_find(dataset, path, &variable, error))
        return false;
    bool added = !variable || cf_add_companion_paths(variable, path, needs);
    for (int axis = 0; added && variable && axis < variable->shape.rank; axis++) {
        Text name = {0};
        variable_axis(variable, axis, &name, NULL);
        added = name.length == 0 || add_beside(needs, path, name.data);
        text_free(&name);
    }
    variable_close(variable);
    return added || fail_no_memory(error);
}

/* Adds what those in the list need, and so on. */
static bool complete(Dataset *dataset, StringList *list, const StringList *within, Error *error)
{
    for (int i = 0; i < list->count; i++)
        if ((!within || string_list_has(within, list->items[i])) &&
            !add_needs(dataset, list->items[i], list, error))
            return false;
    return true;
}

static bool list_renewed(Dataset *old, const FilePlan *plan, StringList *renewed, Error *error)
{
    StringList needs = {0};
    bool done = true;
    for (int i = 0; done && i < plan->results.count; i++)
        done = add_needs(old, plan->results.items[i], &needs, error);
    for (int i = 0; done && i < needs.count; i++)
        if (paths_have_stem_of(&plan->companions, needs.items[i]) ||
            paths_have_stem_of(&plan->dimensions, needs.items[i]))
            done = string_list_add(renewed, needs.items[i]) || fail_no_memory(error);
    string_list_free(&needs);
    return done && complete(old, renewed, NULL, error);
}

/* Sets `needed` to what any variable needs that is neither replaced nor renewed. */
static bool list_needed(Dataset *old, const FilePlan *plan, const StringList *renewed,
                        StringList *needed, Error *error)
{
    Contents contents = {0};
    bool done = dataset_list_all(old, &contents, error);
    for (int i = 0; done && i < contents.count; i++) {
        const StringList *paths = &contents.item[i].paths;
        const char *path = paths->items[0];
        if (contents.item[i].reach == REACH_DATASET &&
            (paths->count > 1 ||
             (!string_list_has(&plan->results, path) && !string_list_has(renewed, path))))
            done = add_needs(old, path, needed, error);
    }
    contents_free(&contents);
    return done && complete(old, needed, renewed, error);
}

static bool sort_out(Orphans *orphans, Dataset *old, const char *path, Error *error)
{
    Variable *variable;
    bool done = dataset_find(old, path, &variable, error);
    if (variable && !variable->is_group && !variable->is_placeholder)
        done = string_list_add(
                   variable->is_coordinates ? &orphans->coordinates : &orphans->companions, path) ||
               fail_no_memory(error);
    variable_close(variable);
    return done;
}

bool orphans_find(Orphans *orphans, Dataset *old, const FilePlan *plan, Error *error)
{
    *orphans = (Orphans){0};
    StringList renewed = {0};
    StringList needed = {0};
    bool done = plan->is_an_input || list_renewed(old, plan, &renewed, error);
    done = done && (renewed.count == 0 || list_needed(old, plan, &renewed, &needed, error));
    for (int i = 0; done && i < renewed.count; i++)
        if (!string_list_has(&needed, renewed.items[i]) &&
            !string_list_has(&plan->results, renewed.items[i]))
            done = sort_out(orphans, old, renewed.items[i], error);
    string_list_free(&needed);
    string_list_free(&renewed);
    return done;
}

void orphans_free(Orphans *orphans)
{
    string_list_free(&orphans->companions);
    string_list_free(&orphans->coordinates);
}
