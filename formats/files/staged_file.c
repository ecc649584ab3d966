#include "formats/files/staged_file.h"

#include "core/io.h"
#include "core/number.h"
#include "core/signals.h"
#include "core/tree.h"
#include "formats/files/file_copy.h"
#include "formats/files/hidden_files.h"
#include "formats/files/job_record.h"
#include "formats/files/stream_names.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { OWN_ACCESS = S_IRUSR | S_IWUSR };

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

/* What a file on that disk has yet to take of the room that it was promised. */
static double bytes_to_come(const StagedFile *file, dev_t disk)
{
    struct stat status;
    return file->in_place || fstat(file->fd, &status) != 0 || status.st_dev != disk
               ? 0
               : fmax(file->promised_bytes - (double)status.st_blocks * S_BLKSIZE, 0);
}

bool staged_file_check_room(StagedFile *file, double least_bytes, const StagedFile *earlier,
                            Error *error)
{
    struct statvfs disk;
    struct stat own = {0};
    if (file->in_place || fstatvfs(file->fd, &disk) != 0 || disk.f_blocks == 0)
        return true;
    double others = 0;
    if (fstat(file->fd, &own) == 0)
        for (; earlier; earlier = earlier->earlier)
            others += bytes_to_come(earlier, own.st_dev);
    file->promised_bytes = (double)own.st_blocks * S_BLKSIZE + fmax(least_bytes, 0);
    double room = (double)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * (double)disk.f_frsize;
    return room >= least_bytes + others ||
           fail(error, ERROR_IO, "%s: needs at least %s%s, but its disk has only %s free",
                file->label, size_text((int64_t)fmin(least_bytes + others, 0x1p62)).text,
                others > 0 ? " with the other results" : "", size_text((int64_t)room).text);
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
    tree_remove(AT_FDCWD, file->hidden);
    signals_delete(file->hidden);
    file->named = true;
    if (file->fd >= 0)
        return linkat(AT_FDCWD, file->access_path, AT_FDCWD, file->hidden, AT_SYMLINK_FOLLOW) == 0;
    if (file->is_folder)
        return mkdir(file->hidden, 0777) == 0 &&
               (file->fd = open(file->hidden, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0;
    file->fd = open(file->hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->fd >= 0 && !reach_by_descriptor(file))
        memcpy(file->access_path, file->hidden, sizeof file->hidden);
    return file->fd >= 0;
}

/* HDF5 opens the file again by its path, whatever the umask or the old file's mode. */
static void lift_mode(StagedFile *file)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return;
    file->mode = status.st_mode & 0777;
    file->mode_is_lifted =
        (file->mode & OWN_ACCESS) != OWN_ACCESS && fchmod(file->fd, file->mode | OWN_ACCESS) == 0;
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

static bool look_at_target(StagedFile *file, const char *path)
{
    if (!path_follow_links(file->target, path))
        return false;
    /* A link to a folder may end in a slash. */
    for (size_t end = strlen(file->target);
         file->is_folder && end > 1 && file->target[end - 1] == '/';)
        file->target[--end] = '\0';
    file->replaces = stat(file->target, &file->old) == 0;
    return file->replaces || errno == ENOENT;
}

static bool check_no_rival(const StagedFile *file, Error *error)
{
    return !hidden_files_sweep(file->target) ||
           fail(error, ERROR_LOCKED, "%s: another run is writing it; try later", file->label);
}

bool staged_file_open(StagedFile *file, const char *path, bool may_replace, Error *error)
{
    int stream = output_descriptor(path);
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
    if (!look_at_target(file, path))
        return fail_to_create(file, error);
    if (file->replaces && (!may_replace || S_ISDIR(file->old.st_mode))) {
        errno = S_ISDIR(file->old.st_mode) ? EISDIR : EEXIST;
        return fail_to_create(file, error);
    }
    if ((file->replaces && access(file->target, W_OK) != 0) || !create_staged(file))
        return fail_to_create(file, error);
    hidden_file_lock(file->fd);
    if (file->replaces)
        file_copy_permissions(file->target, &file->old, file->fd);
    lift_mode(file);
    /* Only such runs can be killed while they have a hidden name. */
    return !(file->named || file->replaces) || check_no_rival(file, error);
}

bool staged_folder_open(StagedFile *file, const char *path, Error *error)
{
    *file = (StagedFile){.fd = -1, .is_folder = true, .target_must_stay = true};
    snprintf(file->label, sizeof file->label, "%s", path);
    if (!look_at_target(file, path) || (file->replaces && access(file->target, W_OK) != 0) ||
        !take_hidden_name(file))
        return fail_to_create(file, error);
    hidden_file_lock(file->fd);
    if (file->replaces && S_ISDIR(file->old.st_mode))
        file_copy_permissions(file->target, &file->old, file->fd);
    return check_no_rival(file, error);
}

bool staged_file_copy_target(StagedFile *file, Error *error)
{
    int from = open(file->target, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return fail_to_create(file, error);
    bool copied = file_copy_contents(from, file->fd) || staged_file_fail(file, error);
    file_copy_user_attributes(from, file->fd);
    close(from);
    return copied;
}

/* For file systems that cannot make sure of it in one call. */
static bool rename_unless_taken(const char *from, const char *to)
{
    if (access(to, F_OK) != 0)
        return rename(from, to) == 0;
    errno = EEXIST;
    return false;
}

/* Names the file without replacing one that has appeared since it was opened. */
static bool publish_new(StagedFile *file)
{
    const char *path = file->named ? file->hidden : file->access_path;
    if (linkat(AT_FDCWD, path, AT_FDCWD, file->target, AT_SYMLINK_FOLLOW) == 0)
        return true;
    return errno != EEXIST && file->named && rename_unless_taken(path, file->target);
}

/* Without an exchange, as on NFS, the old folder steps aside first. If the run is killed just then,
 * it stays under a name that people see and no run sweeps. */
static bool replace_in_two_steps(const StagedFile *file)
{
    char aside[PATH_MAX + 32];
    snprintf(aside, sizeof aside, "%s.old-%ld", file->target, (long)getpid());
    if (rename(file->target, aside) != 0)
        return false;
    bool done = rename(file->hidden, file->target) == 0;
    int cause = errno;
    rename(aside, done ? file->hidden : file->target);
    errno = cause;
    return done;
}

/* What it replaces gets the hidden name, and is deleted on closing. */
static bool publish_folder(const StagedFile *file)
{
    if (renameat2(AT_FDCWD, file->hidden, AT_FDCWD, file->target,
                  file->replaces ? RENAME_EXCHANGE : RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    return file->replaces ? replace_in_two_steps(file)
                          : rename_unless_taken(file->hidden, file->target);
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

/* All that can fail before the one call that names the file. */
static bool make_ready(StagedFile *file, Error *error)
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
    return true;
}

static bool publish(StagedFile *file, Error *error)
{
    if (file->is_folder  ? publish_folder(file)
        : file->replaces ? rename(file->hidden, file->target) == 0
                         : publish_new(file))
        return true;
    if (errno == EEXIST)
        return fail(error, ERROR_LOCKED,
                    "%s: another program created it during this run, so it was left alone",
                    file->label);
    return fail_to_create(file, error);
}

static bool take_back(const StagedFile *file)
{
    return (file->is_folder ? rename(file->target, file->hidden) : unlink(file->target)) == 0;
}

/* New files come first, since they can be taken back until an old one has been replaced. */
static bool publish_all(StagedFile *last, Error *error)
{
    bool done = true;
    bool has_replaced = false;
    for (int replacing = 0; replacing < 2; replacing++) {
        for (StagedFile *file = last; done && file; file = file->earlier) {
            if (file->in_place || file->replaces != replacing)
                continue;
            done = file->is_published = publish(file, error);
            has_replaced |= done && replacing;
        }
    }
    const char *lead = "; only these results were stored:";
    for (StagedFile *file = last; !done && file; file = file->earlier) {
        if (file->is_published && (has_replaced || !take_back(file))) {
            error_set(error, error->kind, "%s%s %s", error->message, lead, file->label);
            lead = ",";
        }
    }
    return done;
}

bool staged_file_seal(StagedFile *file, bool sync, Error *error)
{
    /* Network file systems report failed writes when any descriptor of the file is closed. */
    int twin = dup(file->fd);
    if (twin < 0 || close(twin) != 0)
        return staged_file_fail(file, error);
    if (file->in_place)
        return true;
    if (file->job)
        job_record_write(file->fd, file->job);
    file->is_synced = sync || file->replaces;
    /* One flush of the file system costs far less than one for each of a folder's files. */
    return ((!file->mode_is_lifted || fchmod(file->fd, file->mode) == 0) &&
            (!file->is_synced || (file->is_folder ? syncfs : fsync)(file->fd) == 0)) ||
           staged_file_fail(file, error);
}

bool staged_files_publish(StagedFile *last, Error *error)
{
    for (StagedFile *file = last; file; file = file->earlier)
        if (!file->in_place && !make_ready(file, error))
            return false;
    signals_hold(true);
    bool done = publish_all(last, error);
    signals_hold(false);
    for (const StagedFile *file = last; done && file; file = file->earlier)
        done =
            !file->is_synced || sync_folder(file->target) ||
            fail(error, ERROR_IO, "%s: is complete, but its name may not survive a power cut: %s",
                 file->label, strerror(errno));
    return done;
}

bool staged_file_commit(StagedFile *file, bool sync, Error *error)
{
    return staged_file_seal(file, sync, error) && staged_files_publish(file, error);
}

void staged_file_close(StagedFile *file)
{
    if (file->named) {
        tree_remove(AT_FDCWD, file->hidden);
        signals_spare(file->hidden);
    }
    if (file->fd >= 0)
        close(file->fd);
    file->named = false;
    file->fd = -1;
}
