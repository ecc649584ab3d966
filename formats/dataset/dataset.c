#include "formats/dataset/dataset.h"

#include "formats/dataset/variable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local int depth;
static _Thread_local Error noted;

void dataset_note(const Error *mishap)
{
    if (noted.kind == ERROR_NONE)
        noted = *mishap;
}

static void note_failed_allocation(void)
{
    if (take_allocation_failure() && noted.kind == ERROR_NONE)
        (void)fail_no_memory(&noted);
}

void dataset_enter(const DatasetFormat *format, const char *label)
{
    if (depth++ > 0)
        note_failed_allocation();
    if (format->enter)
        format->enter(label);
}

bool dataset_leave(const DatasetFormat *format, bool done, const char *action, Error *error)
{
    done = format->leave ? format->leave(done, action, error) : done;
    note_failed_allocation();
    if (noted.kind != ERROR_NONE)
        done = fail(error, noted.kind, "%s", noted.message);
    if (--depth == 0)
        noted.kind = ERROR_NONE;
    return done;
}

static bool check_plain_file(const Dataset *dataset, Error *error)
{
    Extent extent;
    return (input_extent(dataset->input, &extent) && extent.offset == 0) ||
           fail(error, ERROR_DATA,
                "%s: %s cannot be read from a pipe or through gzip; save it as a plain file",
                dataset->label, dataset->format->name);
}

Dataset *dataset_open(const DatasetFormat *format, const char *path, const char *label,
                      Input *input, Error *error)
{
    Dataset base = {format, .label = label};
    snprintf(base.path, sizeof base.path, "%s", path);
    if (!format->owns_folder) {
        base.input = input ? input_share(input)
                           : input_open(strcmp(path, "-") == 0 ? "/dev/stdin" : path, label, error);
    }
    bool is_there = format->owns_folder || (base.input && check_plain_file(&base, error));
    Dataset *dataset = is_there ? format->open(&base, error) : NULL;
    if (!dataset)
        input_close(base.input);
    return dataset;
}

Dataset *dataset_share(Dataset *dataset)
{
    dataset->sharers++;
    return dataset;
}

void dataset_close(Dataset *dataset)
{
    if (!dataset || dataset->sharers-- > 0)
        return;
    if (dataset->format->close)
        dataset->format->close(dataset);
    input_close(dataset->input);
    free(dataset);
}

void dataset_tidy_path(char path[PATH_MAX + 1], const char *typed)
{
    char *end = path;
    for (size_t length; *typed; typed += length + (typed[length] == '/')) {
        length = strcspn(typed, "/");
        if (length > 1 || (length == 1 && *typed != '.')) {
            *end++ = '/';
            end = mempcpy(end, typed, length);
        }
    }
    if (end == path)
        *end++ = '/';
    *end = '\0';
}

bool dataset_find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    char tidy[PATH_MAX + 1];
    *found = NULL;
    if (strlen(path) >= PATH_MAX)
        return true;
    dataset_tidy_path(tidy, path);
    if (!dataset->format->find(dataset, tidy, found, error)) {
        variable_close(*found);
        *found = NULL;
        return false;
    }
    Variable *own = *found;
    if (own && own->dimensions.count == 1)
        own->is_coordinates |= strcmp(own->dimensions.items[0], basename(tidy)) == 0;
    return true;
}

bool dataset_list_all(Dataset *dataset, Contents *contents, Error *error)
{
    Variable *root;
    bool listed = dataset_find(dataset, "/", &root, error) &&
                  (!root || !root->is_group || dataset->format->list(root, contents, error));
    variable_close(root);
    return listed;
}
