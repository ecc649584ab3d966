#include "formats/dataset/variable_pattern.h"

#include "formats/dataset/choice.h"
#include "formats/dataset/variable.h"
#include "formats/files/pattern.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static const char WILDCARDS[] = "*?";

bool variable_pattern_has_wildcard(const char *path)
{
    return strpbrk(path, WILDCARDS) != NULL;
}

/* For fnmatch. In a name, a bracket or a backslash is only itself. */
static void escape(char out[2 * PATH_MAX + 1], const char *pattern, size_t length)
{
    for (const char *end = pattern + length; pattern < end; *out++ = *pattern++)
        if (*pattern == '[' || *pattern == '\\')
            *out++ = '\\';
    *out = '\0';
}

bool variable_pattern_covers(const char *pattern, const char *path)
{
    char tidy[PATH_MAX + 1];
    char escaped[2 * PATH_MAX + 1];
    dataset_tidy_path(tidy, pattern);
    escape(escaped, tidy, strlen(tidy));
    return variable_pattern_has_wildcard(tidy) && strcmp(tidy, path) != 0 &&
           fnmatch(escaped, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

/* A group's name comes once for each array in it. */
static bool list_members(Variable *group, StringList *names, Error *error)
{
    const DatasetFormat *format = group->dataset->format;
    if (format->list_members)
        return format->list_members(group, names, error);
    Contents contents = {0};
    bool listed = format->list(group, &contents, error);
    size_t length = strlen(group->path);
    for (int i = 0; listed && i < contents.count; i++) {
        char *name = contents.item[i].paths.items[0] + length;
        name += *name == '/';
        listed = string_list_add(names, strsep(&name, "/")) || fail_no_memory(error);
    }
    contents_free(&contents);
    return listed;
}

/* Leaves `found` NULL if a path that was not listed is absent. */
static bool find_on_the_way(Dataset *dataset, const char *path, bool is_listed, Variable **found,
                            Error *error)
{
    if (dataset_find(dataset, path, found, error) && (*found || !is_listed))
        return true;
    /* Looking it up says what is wrong with it. */
    char label[sizeof error->message];
    ArrayName name = {.label = label};
    snprintf(label, sizeof label, "%.1000s:%.2000s", dataset->path, path);
    snprintf(name.path, sizeof name.path, "%s", dataset->path);
    snprintf(name.dataset, sizeof name.dataset, "%s", path);
    return (*found = dataset_look_up(dataset, &name, error)) != NULL;
}

/* `rest` is what is left of the pattern below `path`, from its slash on. */
static bool add_matches(Dataset *dataset, const char *path, bool is_listed, const char *rest,
                        StringList *paths, Error *error)
{
    if (!*rest)
        return string_list_add(paths, path) || fail_no_memory(error);
    char part[2 * PATH_MAX + 1];
    size_t length = strcspn(++rest, "/");
    escape(part, rest, length);
    rest += length;
    Variable *group = NULL;
    StringList names = {0};
    bool added = find_on_the_way(dataset, path, is_listed, &group, error) &&
                 (!group || !group->is_group || list_members(group, &names, error));
    variable_close(group);
    pattern_sort(&names);
    for (int i = 0; added && i < names.count; i++) {
        const char *name = names.items[i];
        if ((i > 0 && strcmp(name, names.items[i - 1]) == 0) || fnmatch(part, name, 0) != 0)
            continue;
        Text member = {0};
        text_printf(&member, "%s/%s", path, name);
        added = member.failed ? fail_no_memory(error)
                              : add_matches(dataset, member.data, true, rest, paths, error);
        text_free(&member);
    }
    string_list_free(&names);
    return added;
}

static bool is_real_name(Dataset *dataset, const char *path)
{
    Variable *found;
    bool is_real = dataset_find(dataset, path, &found, &(Error){0}) && found;
    variable_close(found);
    return is_real;
}

bool variable_pattern_list(const DatasetFormat *format, const ArrayName *name, Input *input,
                           StringList *paths, Error *error)
{
    char pattern[PATH_MAX + 1];
    char top[PATH_MAX + 1];
    dataset_tidy_path(pattern, name->dataset);
    const char *rest = memrchr(pattern, '/', strcspn(pattern, WILDCARDS));
    snprintf(top, sizeof top, "%.*s", (int)(rest - pattern), pattern);
    dataset_enter(format, name->label);
    Dataset *dataset = dataset_open(format, name->path, name->label, input, error);
    bool listed = dataset && (is_real_name(dataset, pattern) ||
                              add_matches(dataset, top, false, rest, paths, error));
    dataset_close(dataset);
    return dataset_leave(format, listed, "read", error);
}
