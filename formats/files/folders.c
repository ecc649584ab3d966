#include "formats/files/folders.h"

#include "core/io.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool folder_list(const char *path, StringList *names, Error *error)
{
    DIR *folder = opendir(path);
    bool added = true;
    for (const struct dirent *entry; added && folder && (errno = 0, entry = readdir(folder));)
        added = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
                string_list_add(names, entry->d_name);
    int cause = errno;
    if (folder)
        closedir(folder);
    if (names->count > 1)
        qsort(names->items, (size_t)names->count, sizeof *names->items, compare_names);
    return !added ? fail_no_memory(error)
                  : !cause || fail(error, is_io_failure(cause) ? ERROR_IO : ERROR_NOT_FOUND,
                                   "%s: %s", path, strerror(cause));
}
