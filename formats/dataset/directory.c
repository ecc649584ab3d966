#include "formats/dataset/directory.h"

#include "formats/dataset/variable.h"

#include <stdlib.h>
#include <string.h>

bool directory_add(Directory *directory, const char *name, const char *label, Error *error)
{
    if (strlen(name) >= PATH_MAX - 1)
        return fail(error, ERROR_DATA, "%s: has a name of %zu bytes; the limit is %d", label,
                    strlen(name), PATH_MAX - 2);
    char path[PATH_MAX + 1];
    dataset_tidy_path(path, name);
    directory->bytes += (int64_t)strlen(path);
    if (directory->paths.count == DIRECTORY_MOST_ARRAYS || directory->bytes > DIRECTORY_MOST_BYTES)
        return fail(error, ERROR_DATA, "%s: is over the limit of %d arrays, or %d MiB of names",
                    label, DIRECTORY_MOST_ARRAYS, DIRECTORY_MOST_BYTES >> 20);
    return string_list_add(&directory->paths, path[1] ? path : "/_") || fail_no_memory(error);
}

static int compare_paths(const void *a, const void *b, void *paths)
{
    return strcmp(((char **)paths)[*(const int *)a], ((char **)paths)[*(const int *)b]);
}

static const char *path_at(const Directory *directory, int place)
{
    return place < directory->paths.count ? directory->paths.items[directory->sorted[place]] : "";
}

bool directory_finish(Directory *directory, const char *label, Error *error)
{
    int count = directory->paths.count;
    if (!(directory->sorted = allocate(((size_t)count + 1) * sizeof(int), error)))
        return false;
    for (int i = 0; i < count; i++)
        directory->sorted[i] = i;
    qsort_r(directory->sorted, (size_t)count, sizeof(int), compare_paths, directory->paths.items);
    for (int i = 1; i < count; i++)
        if (strcmp(path_at(directory, i - 1), path_at(directory, i)) == 0)
            return fail(error, ERROR_DATA, "%s: has two arrays named %s", label,
                        path_at(directory, i));
    return true;
}

/* The place of the first path that does not come before this one. */
static int search(const Directory *directory, const char *path)
{
    int low = 0;
    for (int high = directory->paths.count; low < high;) {
        int middle = (low + high) / 2;
        if (strcmp(path_at(directory, middle), path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool lies_in(const char *path, const char *group)
{
    size_t length = strlen(group);
    return length == 1 || (strncmp(path, group, length) == 0 && path[length] == '/');
}

bool directory_find(const Directory *directory, Dataset *dataset, const char *path, size_t bytes,
                    Variable **found, int *number, Error *error)
{
    int place = search(directory, path);
    *number = strcmp(path_at(directory, place), path) == 0 ? directory->sorted[place] : -1;
    char inside[PATH_MAX + 2];
    memcpy(stpcpy(inside, path), "/", 2);
    if (*number < 0 && !lies_in(path_at(directory, search(directory, inside)), path))
        return true;
    if (!(*found = variable_create(dataset, path, bytes, error)))
        return false;
    (*found)->is_group = *number < 0;
    return true;
}

bool directory_list(const Directory *directory, const Variable *group, Contents *contents,
                    Error *error)
{
    for (int i = 0; i < directory->paths.count; i++)
        if (lies_in(directory->paths.items[i], group->path) &&
            !contents_add(contents, REACH_DATASET, directory->paths.items[i]))
            return fail_no_memory(error);
    return true;
}

void directory_free(Directory *directory)
{
    string_list_free(&directory->paths);
    free(directory->sorted);
    *directory = (Directory){0};
}
