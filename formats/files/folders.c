#include "formats/files/folders.h"

#include "core/io.h"
#include "core/signals.h"
#include "formats/files/file_copy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

bool folder_make_parents(const char *path, size_t known)
{
    char parent[PATH_MAX];
    for (const char *slash = path + known; *slash && (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        if (mkdir(parent, 0777) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

/* Network file systems report failed writes on closing. */
static bool close_written(int fd, bool is_written)
{
    int cause = errno;
    if (fd >= 0 && close(fd) != 0 && is_written)
        return false;
    errno = cause;
    return is_written;
}

bool folder_write_file(const char *path, size_t known, const void *data, int64_t bytes,
                       int64_t offset)
{
    signals_give_way();
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0 && errno == ENOENT && folder_make_parents(path, known))
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return close_written(fd, fd >= 0 && write_at(fd, data, bytes, offset));
}

/* Two paths that grow and shrink together. */
typedef struct {
    char from[PATH_MAX], to[PATH_MAX];
    size_t root; /* the length that `from` starts with */
    const StringList *left_out;
    const char *label;
    Error *error;
} Linking;

static bool copy_file(const Linking *self, const struct stat *status)
{
    char target[PATH_MAX] = "";
    if (S_ISLNK(status->st_mode))
        return readlink(self->from, target, sizeof target - 1) > 0 &&
               symlink(target, self->to) == 0;
    int from = S_ISREG(status->st_mode) ? open(self->from, O_RDONLY | O_CLOEXEC) : -1;
    int to = from < 0 ? -1 : open(self->to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (to >= 0)
        file_copy_permissions(self->from, status, to);
    return close_written(from, close_written(to, to >= 0 && file_copy_contents(from, to)));
}

static bool link_contents(Linking *self);

static bool fail_linking(const Linking *self)
{
    return fail(self->error, is_io_failure(errno) ? ERROR_IO : ERROR_CANNOT_CREATE,
                "%s: cannot keep %s: %s", self->label, self->from, strerror(errno));
}

static bool link_folder(Linking *self, const struct stat *status)
{
    if (mkdir(self->to, 0777) != 0 && errno != EEXIST)
        return fail_linking(self);
    if (!link_contents(self))
        return false;
    int fd = open(self->to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_linking(self);
    file_copy_permissions(self->from, status, fd);
    close(fd);
    return true;
}

static bool link_entry(Linking *self)
{
    for (int i = 0; i < self->left_out->count; i++)
        if (strcmp(self->left_out->items[i], self->from + self->root) == 0)
            return true;
    signals_give_way();
    /* Where `to` has a folder already, a symbolic link gives way to what lies behind it. */
    struct stat status;
    bool is_there = access(self->to, F_OK) == 0;
    if ((is_there ? stat : lstat)(self->from, &status) != 0)
        return fail_linking(self);
    if (S_ISDIR(status.st_mode))
        return link_folder(self, &status);
    return is_there || linkat(AT_FDCWD, self->from, AT_FDCWD, self->to, 0) == 0 ||
           copy_file(self, &status) || fail_linking(self);
}

static bool extend(char path[PATH_MAX], size_t length, const char *name)
{
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + length, PATH_MAX - length, "/%s", name) < PATH_MAX - length;
}

static bool link_contents(Linking *self)
{
    size_t from = strlen(self->from);
    size_t to = strlen(self->to);
    StringList names = {0};
    bool done = folder_list(self->from, &names, self->error);
    for (int i = 0; done && i < names.count; i++)
        done = extend(self->from, from, names.items[i]) && extend(self->to, to, names.items[i])
                   ? link_entry(self)
                   : fail_linking(self);
    self->from[from] = self->to[to] = '\0';
    string_list_free(&names);
    return done;
}

bool folder_link_contents(const char *from, const char *to, const StringList *left_out,
                          const char *label, Error *error)
{
    Linking self = {.root = strlen(from), .left_out = left_out, .label = label, .error = error};
    snprintf(self.from, sizeof self.from, "%s", from);
    snprintf(self.to, sizeof self.to, "%s", to);
    return link_contents(&self);
}
