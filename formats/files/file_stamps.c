#include "formats/files/file_stamps.h"

#include "core/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool time_is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static void add_status(FileStamps *stamps, Digest *digest, const struct stat *status)
{
    digest_add_integer(digest, status->st_size);
    digest_add_integer(digest, status->st_mtim.tv_sec);
    digest_add_integer(digest, status->st_mtim.tv_nsec);
    if (time_is_before(stamps->newest, status->st_mtim))
        stamps->newest = status->st_mtim;
}

/* The order of a folder's entries is of no account, so their digests are summed. */
static void add_to_sum(Digest *sum, Digest more)
{
    sum->low += more.low;
    sum->high += more.high;
}

/* Takes the descriptor over, which may be -1 with errno set. */
static void add_contents(FileStamps *stamps, int fd, Digest above)
{
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; folder && (errno = 0, entry = readdir(folder));) {
        struct stat status;
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        if (fstatat(fd, name, &status, 0) != 0) {
            stamps->failure = is_io_failure(errno) ? errno : stamps->failure;
            continue;
        }
        Digest own = above;
        digest_add_string(&own, name);
        /* A link to a folder might lead in a circle, so it only counts by its time. */
        if (S_ISDIR(status.st_mode))
            add_contents(stamps, openat(fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                         own);
        add_status(stamps, &own, &status);
        add_to_sum(&stamps->contents, own);
    }
    stamps->failure = is_io_failure(errno) ? errno : stamps->failure;
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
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
    add_status(stamps, &stamps->digest, &status);
    stamps->has_stream |= !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    for (int i = 0; exists && outputs && i < outputs->count; i++)
        stamps->has_output |= stat(outputs->items[i], &target) == 0 && same_file(&status, &target);
}

void stamps_add_all(FileStamps *stamps, const StringList *paths, const StringList *outputs)
{
    for (int i = 0; i < paths->count; i++)
        stamps_add(stamps, paths->items[i], outputs);
}

void stamps_add_holders(FileStamps *stamps, const StringList *paths)
{
    stamps_add_all(stamps, paths, NULL);
    for (int i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        char whole[PATH_MAX];
        Digest folder = {0};
        if (path[strlen(path) - 1] != '/')
            continue;
        digest_add_string(&folder, realpath(path, whole) ? whole : path);
        add_contents(stamps, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder);
    }
}

void stamps_add_seen(FileStamps *stamps, const StringList *paths, const FileStamps *seen,
                     const StringList *outputs)
{
    stamps_add_all(stamps, paths, outputs);
    add_to_sum(&stamps->contents, seen->contents);
    stamps->failure = seen->failure ? seen->failure : stamps->failure;
    if (time_is_before(stamps->newest, seen->newest))
        stamps->newest = seen->newest;
}

Digest stamps_digest(const FileStamps *stamps)
{
    Digest digest = stamps->digest;
    if (stamps->contents.low || stamps->contents.high)
        digest_add(&digest, &stamps->contents, sizeof stamps->contents);
    return digest;
}

bool stamps_agree(const FileStamps *a, const FileStamps *b)
{
    Digest both[] = {stamps_digest(a), stamps_digest(b)};
    return memcmp(&both[0], &both[1], sizeof *both) == 0;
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
