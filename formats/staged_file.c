#include "formats/staged_file.h"

#include "core/io.h"
#include "core/signals.h"
#include "core/sizes.h"
#include "formats/hidden_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The descriptor that `path` stands for, or -1. Reopening one would lose its offset. */
static int standard_stream(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0) {
        char *end;
        long fd = strtol(path + strlen("/dev/fd/"), &end, 10);
        return *end || fd < 1 || fd > INT_MAX ? -1 : (int)fd;
    }
    return strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

bool output_is_stream(const char *path)
{
    struct stat status;
    return standard_stream(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool staged_file_refuse(const StagedFile *file, Error *error)
{
    return fail(error, ERROR_CANNOT_CREATE, "%s: exists; give --force to replace it", file->label);
}

static bool fail_to_create(const StagedFile *file, Error *error)
{
    if (errno == EEXIST)
        return staged_file_refuse(file, error);
    return fail(error, is_io_failure(errno) ? ERROR_IO : ERROR_CANNOT_CREATE,
                "%s: cannot create: %s", file->label, strerror(errno));
}

bool staged_file_fail(const StagedFile *file, Error *error)
{
    return fail(error, ERROR_IO, "%s: cannot write: %s", file->label, strerror(errno));
}

bool staged_file_append(const StagedFile *file, const Text *text, Error *error)
{
    if (text->failed)
        return fail_no_memory(error);
    return write_all(file->fd, text->data, (int64_t)text->length) || staged_file_fail(file, error);
}

static bool reach_by_descriptor(StagedFile *file)
{
    snprintf(file->access_path, sizeof file->access_path, "/proc/self/fd/%d", file->fd);
    return access(file->access_path, F_OK) == 0;
}

/* Links the nameless file, or else creates a new one, under a hidden name beside the target. */
static bool take_hidden_name(StagedFile *file)
{
    if (!hidden_path(file->hidden, file->target))
        return false;
    /* A killed run may have had this process's number. */
    unlink(file->hidden);
    signals_delete(file->hidden);
    file->named = true;
    if (file->fd >= 0)
        return linkat(AT_FDCWD, file->access_path, AT_FDCWD, file->hidden, AT_SYMLINK_FOLLOW) == 0;
    file->fd = open(file->hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->fd >= 0 && !reach_by_descriptor(file))
        memcpy(file->access_path, file->hidden, sizeof file->hidden);
    return file->fd >= 0;
}

/* Only root may give a file away, and some file systems have no modes: all of this is optional. */
static void keep_permissions(const StagedFile *file)
{
    static const char ACL[] = "system.posix_acl_access";
    if (fchown(file->fd, file->old.st_uid, file->old.st_gid) != 0)
        (void)!fchown(file->fd, (uid_t)-1, file->old.st_gid);
    char list[4096];
    ssize_t bytes = getxattr(file->target, ACL, list, sizeof list);
    if (bytes > 0)
        fsetxattr(file->fd, ACL, list, (size_t)bytes, 0);
    else if (errno == ENODATA)
        fremovexattr(file->fd, ACL);
    fchmod(file->fd, file->old.st_mode & 0777);
}

/* A nameless file vanishes even on SIGKILL, but not every file system has them. */
static bool create_staged(StagedFile *file)
{
    char folder[PATH_MAX];
    if (!path_beside(folder, file->target, "."))
        return false;
    file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (file->fd >= 0) {
        if (reach_by_descriptor(file))
            return true;
        close(file->fd);
        file->fd = -1;
    }
    return take_hidden_name(file);
}

bool staged_file_open(StagedFile *file, const char *path, bool may_replace, Error *error)
{
    int stream = standard_stream(path);
    *file = (StagedFile){.fd = -1};
    snprintf(file->label, sizeof file->label, "%s",
             strcmp(path, "-") == 0 ? "standard output" : path);
    if (output_is_stream(path)) {
        file->in_place = true;
        file->fd =
            stream >= 0 ? fcntl(stream, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
        if (file->fd < 0)
            return fail_to_create(file, error);
        widen_pipe(file->fd);
        return true;
    }
    if (!path_follow_links(file->target, path))
        return fail_to_create(file, error);
    file->replaces = stat(file->target, &file->old) == 0;
    if (!file->replaces && errno != ENOENT)
        return fail_to_create(file, error);
    if (file->replaces && (!may_replace || S_ISDIR(file->old.st_mode))) {
        errno = S_ISDIR(file->old.st_mode) ? EISDIR : EEXIST;
        return fail_to_create(file, error);
    }
    if ((file->replaces && access(file->target, W_OK) != 0) || !create_staged(file))
        return fail_to_create(file, error);
    hidden_file_lock(file->fd);
    if (file->replaces)
        keep_permissions(file);
    /* Only such runs can be killed while they have a hidden name. */
    return !((file->named || file->replaces) && hidden_files_sweep(file->target)) ||
           fail(error, ERROR_LOCKED, "%s: another run is writing it; try later", file->label);
}

static bool copy_contents(int from, int to)
{
    /* The kernel shares blocks where it can. The loop after it copies whatever it would not. */
    off_t in = 0;
    off_t out = 0;
    while (copy_file_range(from, &in, to, &out, GIB, 0) > 0)
        continue;
    char piece[1 << 18];
    for (;;) {
        int64_t got = read_at(from, piece, sizeof piece, out);
        if (got <= 0 || !write_at(to, piece, got, out))
            return got == 0;
        out += got;
    }
}

bool staged_file_copy_target(StagedFile *file, Error *error)
{
    int from = open(file->target, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return fail_to_create(file, error);
    bool copied = copy_contents(from, file->fd) || staged_file_fail(file, error);
    close(from);
    return copied;
}

/* Names the file without replacing one that has appeared since it was opened. */
static bool publish_new(StagedFile *file)
{
    const char *path = file->named ? file->hidden : file->access_path;
    if (linkat(AT_FDCWD, path, AT_FDCWD, file->target, AT_SYMLINK_FOLLOW) == 0)
        return true;
    if (errno == EEXIST || !file->named)
        return false;
    /* No hard links here. */
    if (access(file->target, F_OK) == 0) {
        errno = EEXIST;
        return false;
    }
    return rename(path, file->target) == 0;
}

/* Some folders cannot be opened, and some file systems cannot flush one. */
static bool sync_folder(const char *path)
{
    char folder[PATH_MAX];
    int fd = path_beside(folder, path, ".") ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    int cause = fd >= 0 && fsync(fd) != 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    errno = cause;
    return cause != EIO && cause != ENOSPC && cause != EDQUOT;
}

static bool publish(StagedFile *file, Error *error)
{
    if (file->replaces && !file->named && !take_hidden_name(file))
        return fail_to_create(file, error);
    /* A run that started in the same moment may have taken the hidden file for a leftover. */
    struct stat now;
    struct stat own;
    errno = 0;
    if (file->named && fstat(file->fd, &own) != 0)
        return staged_file_fail(file, error);
    if (file->named && (stat(file->hidden, &now) != 0 || !same_file(&now, &own)))
        return is_io_failure(errno)
                   ? staged_file_fail(file, error)
                   : fail(error, ERROR_LOCKED, "%s: another run got in its way; try later",
                          file->label);
    bool must_stay = file->replaces && file->target_must_stay;
    bool is_gone = must_stay && stat(file->target, &now) != 0;
    if (is_gone && is_io_failure(errno))
        return staged_file_fail(file, error);
    if (must_stay && (is_gone || !same_contents(&now, &file->old)))
        return fail(
            error, ERROR_LOCKED,
            "%s: another program changed it during this run, so it was left alone; run again",
            file->label);
    if (file->replaces ? rename(file->hidden, file->target) == 0 : publish_new(file))
        return true;
    if (errno == EEXIST)
        return fail(error, ERROR_LOCKED,
                    "%s: another program created it during this run, so it was left alone",
                    file->label);
    return fail_to_create(file, error);
}

bool staged_file_commit(StagedFile *file, bool sync, Error *error)
{
    /* Network file systems report failed writes when any descriptor of the file is closed. */
    int twin = dup(file->fd);
    if (twin < 0 || close(twin) != 0)
        return staged_file_fail(file, error);
    if (file->in_place)
        return true;
    sync |= file->replaces;
    if (sync && fsync(file->fd) != 0)
        return staged_file_fail(file, error);
    if (!publish(file, error))
        return false;
    return !sync || sync_folder(file->target) ||
           fail(error, ERROR_IO, "%s: is complete, but its name may not survive a power cut: %s",
                file->label, strerror(errno));
}

void staged_file_close(StagedFile *file)
{
    if (file->named) {
        unlink(file->hidden);
        signals_spare(file->hidden);
    }
    if (file->fd >= 0)
        close(file->fd);
    file->named = false;
    file->fd = -1;
}
