#include "formats/files/file_stamps.h"

#include "core/io.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool time_is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

void stamps_add(FileStamps *stamps, const char *path, const StringList *outputs)
{
    struct stat status = {0};
    struct stat target;
    char whole[PATH_MAX];
    errno = 0;
    bool exists = strcmp(path, "-") != 0 && stat(path, &status) == 0;
    if (!exists && errno)
        stamps->absence = errno;
    if (is_io_failure(errno))
        stamps->failure = errno;
    digest_add_string(&stamps->digest, exists && realpath(path, whole) ? whole : path);
    digest_add_integer(&stamps->digest, status.st_size);
    digest_add_integer(&stamps->digest, status.st_mtim.tv_sec);
    digest_add_integer(&stamps->digest, status.st_mtim.tv_nsec);
    if (time_is_before(stamps->newest, status.st_mtim))
        stamps->newest = status.st_mtim;
    stamps->has_stream |= !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    for (int i = 0; exists && outputs && i < outputs->count; i++)
        stamps->has_output |= stat(outputs->items[i], &target) == 0 && same_file(&status, &target);
}

void stamps_add_all(FileStamps *stamps, const StringList *paths, const StringList *outputs)
{
    for (int i = 0; i < paths->count; i++)
        stamps_add(stamps, paths->items[i], outputs);
}

bool file_look_at(const char *path, struct stat *seen, Error *error)
{
    return stat(path, seen) == 0 || fail(error, is_io_failure(errno) ? ERROR_IO : ERROR_NOT_FOUND,
                                         "%s: %s", path, strerror(errno));
}

bool file_check_unchanged(const char *path, const struct stat *seen, Error *error)
{
    struct stat now;
    bool exists = stat(path, &now) == 0;
    if (!exists && is_io_failure(errno))
        return fail(error, ERROR_IO, "%s: %s", path, strerror(errno));
    return (exists && same_contents(&now, seen)) ||
           fail(error, ERROR_DATA, "%s: changed while it was read; run again when it is complete",
                path);
}

bool files_check_unchanged(const StringList *paths, const struct stat *seen, Error *error)
{
    for (int i = 0; i < paths->count; i++)
        if (!file_check_unchanged(paths->items[i], &seen[i], error))
            return false;
    return true;
}
