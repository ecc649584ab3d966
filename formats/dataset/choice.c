#include "formats/dataset/choice.h"

#include "core/spelling.h"
#include "formats/cf/group_coordinates.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LISTED = 12 };

void choice_explain_absence(const Contents *contents, const ArrayName *name, Error *error)
{
    Spelling spelling = {.word = name->dataset};
    for (int item = 0; item < contents->count; item++) {
        const StringList *paths = &contents->item[item].paths;
        for (int i = 0; i < paths->count; i++)
            spelling_offer(&spelling, paths->items[i] + (name->dataset[0] != '/'));
    }
    if (spelling.nearest)
        error_set(error, ERROR_NOT_FOUND, "%s: no such dataset; did you mean %s?", name->label,
                  spelling.nearest);
    else
        error_set(error, ERROR_NOT_FOUND, "%s: no such dataset; 'gpuproc info %s' lists them",
                  name->label, name->path);
}

Variable *dataset_look_up(Dataset *dataset, ArrayName *name, Error *error)
{
    if (dataset->format->look_up)
        return dataset->format->look_up(dataset, name, error);
    Variable *found;
    if (!dataset_find(dataset, name->dataset, &found, error) || found)
        return found;
    Contents contents = {0};
    if (dataset_list_all(dataset, &contents, error))
        choice_explain_absence(&contents, name, error);
    contents_free(&contents);
    return NULL;
}

/* Without any digits at its end. */
static size_t stem_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && isdigit((unsigned char)path[length - 1]))
        length--;
    return length;
}

void candidates_add(Candidates *candidates, const char *path, double bytes)
{
    size_t stem = stem_length(path);
    bool is_numbered = path[stem] && stem > 0 && path[stem - 1] != '/';
    bool follows = is_numbered && candidates->count > 0 &&
                   stem_length(candidates->largest) == stem &&
                   strncmp(candidates->largest, path, stem) == 0;
    candidates->is_series = candidates->count == 0 ? is_numbered : candidates->is_series && follows;
    candidates->has_parts |= follows && path[stem - 1] == '_';
    if (candidates->count == 0 || bytes > candidates->bytes) {
        candidates->has_parts &= follows;
        candidates->largest = path;
        candidates->bytes = bytes;
    }
    if (candidates->count++ < MOST_LISTED)
        text_printf(&candidates->listed, "%s%s", candidates->count > 1 ? ", " : "", path);
    else if (candidates->count == MOST_LISTED + 1)
        text_add(&candidates->listed, ", ...");
}

static bool choose_likeliest(const Candidates *by_fit, ArrayName *name, Error *error)
{
    const Candidates *dangling = &by_fit[FIT_DANGLING];
    const Candidates *best = &by_fit[by_fit[FIT_NUMBERS].count ? FIT_NUMBERS : FIT_ENUM];
    /* A lone dataset or link is meant whatever it is, and opening it will say what is wrong. */
    if (best->count == 0 && dangling->count + by_fit[FIT_OTHER].count == 1)
        best = dangling->count ? dangling : &by_fit[FIT_OTHER];
    if (best->count == 0 && dangling->count > 0)
        return fail(error, ERROR_NOT_FOUND,
                    "%s: holds no numeric dataset, but links whose targets are missing (%s)",
                    name->label, text_string(&dangling->listed));
    if (best->count == 0)
        return fail(error, ERROR_NOT_FOUND,
                    "%s: holds no numeric dataset; 'gpuproc info %s' lists what it has",
                    name->label, name->path);
    if (best->count > 1 && (best->is_series || best->has_parts))
        return fail(error, ERROR_USAGE,
                    "%s: holds %d datasets (%s); name one, as in %s:%s, or join them as '%s:%.*s*'",
                    name->label, best->count, text_string(&best->listed), name->path, best->largest,
                    name->path, (int)stem_length(best->largest), best->largest);
    if (best->count > 1)
        return fail(error, ERROR_USAGE, "%s: holds %d datasets (%s); name one, as in %s:%s",
                    name->label, best->count, text_string(&best->listed), name->path,
                    best->largest);
    snprintf(name->dataset, sizeof name->dataset, "%s", best->largest);
    return best == dangling || dangling->count == 0 ||
           warnings_add(name->warnings, error,
                        "%s: is taken to mean %s, since the target of its link %s is missing; "
                        "name %s:%s if that is meant",
                        name->label, best->largest, dangling->largest, name->path, best->largest);
}

bool candidates_choose(Candidates by_fit[FIT_NUMBERS + 1], bool are_listed, ArrayName *name,
                       Error *error)
{
    bool chosen = are_listed && choose_likeliest(by_fit, name, error);
    for (Fit fit = 0; fit <= FIT_NUMBERS; fit++)
        text_free(&by_fit[fit].listed);
    return chosen;
}

static bool list_companions(Variable *group, const Contents *contents, StringList *companions,
                            Error *error)
{
    bool listed =
        cf_list_group_coordinates(group, group->path, companions) || fail_no_memory(error);
    for (int i = 0; listed && i < contents->count; i++) {
        const char *path = contents->item[i].paths.items[0];
        Variable *own;
        listed = dataset_find(group->dataset, path, &own, error) &&
                 (!own || cf_add_companion_paths(own, path, companions) || fail_no_memory(error));
        variable_close(own);
    }
    return listed;
}

static bool choose_in_group(Variable *group, ArrayName *name, Error *error)
{
    Contents contents = {0};
    Candidates by_fit[FIT_NUMBERS + 1] = {0};
    StringList companions = {0};
    bool listed = group->dataset->format->list(group, &contents, error) &&
                  (contents.count < 2 || list_companions(group, &contents, &companions, error));
    for (int i = 0; listed && i < contents.count; i++) {
        const char *path = contents.item[i].paths.items[0];
        Variable *own;
        listed = dataset_find(group->dataset, path, &own, error);
        if (own && own->dtype != DTYPE_NONE && !own->is_coordinates &&
            !string_list_has(&companions, path))
            candidates_add(&by_fit[FIT_NUMBERS], path,
                           (double)shape_elements(&own->shape) * dtype_size(own->dtype));
        else
            candidates_add(&by_fit[FIT_OTHER], path, 0);
        variable_close(own);
    }
    bool chosen = candidates_choose(by_fit, listed, name, error);
    string_list_free(&companions);
    contents_free(&contents);
    return chosen;
}

Variable *dataset_choose(Dataset *dataset, ArrayName *name, Error *error)
{
    if (dataset->format->choose)
        return dataset->format->choose(dataset, name, error);
    Variable *variable = dataset_look_up(dataset, name, error);
    if (variable && variable->is_group) {
        bool chosen = choose_in_group(variable, name, error);
        variable_close(variable);
        variable = chosen ? dataset_look_up(dataset, name, error) : NULL;
    }
    if (!variable || variable->dtype != DTYPE_NONE)
        return variable;
    error_set(error, ERROR_DATA, "%s: holds %s values, not numbers that gpuproc can read",
              name->label, variable->type_name);
    variable_close(variable);
    return NULL;
}
