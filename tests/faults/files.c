/* Fails I/O on pipes and on files under the working folder. The functions take the place of the C
 * library's, so that HDF5's calls fail too. It and gpuproc use both spellings of some. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include "tests/faults/fault.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool is_in_working_folder(const char *path)
{
    char folder[PATH_MAX];
    return getcwd(folder, sizeof folder) && strncmp(path, folder, strlen(folder)) == 0;
}

static bool belongs_to_job(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd != STDERR_FILENO && readlink(link, path, sizeof path - 1) > 0 &&
           (strncmp(path, "pipe:", strlen("pipe:")) == 0 || is_in_working_folder(path));
}

/* AT_FDCWD for the job's paths, and otherwise a descriptor that is not counted. */
static int folder_of(const char *path)
{
    return path[0] != '/' || is_in_working_folder(path) ? AT_FDCWD : -1;
}

/* Flushing and seeking write only what is buffered. */
static int if_pending(FILE *file)
{
    return file && __fpending(file) > 0 ? fileno(file) : -1;
}

static bool strikes(const char *kind, const char *function, int fd)
{
    int old_errno = errno;
    bool counts = fault_watches(kind) && (fd == AT_FDCWD || belongs_to_job(fd));
    errno = old_errno;
    return counts && fault_strikes(kind, function, strcmp(kind, "write") == 0 ? ENOSPC : EIO);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
#define REPLACE(kind, type, function, parameters, arguments, fd, failure)           \
    type function parameters                                                        \
    {                                                                               \
        return strikes(kind, #function, fd) ? (failure) : REAL(function) arguments; \
    }

/* clang-format off */
REPLACE("read", ssize_t, read, (int fd, void *data, size_t bytes), (fd, data, bytes), fd, -1)
REPLACE("read", ssize_t, pread, (int fd, void *data, size_t bytes, off_t at),
        (fd, data, bytes, at), fd, -1)
REPLACE("read", ssize_t, pread64, (int fd, void *data, size_t bytes, off64_t at),
        (fd, data, bytes, at), fd, -1)
REPLACE("read", struct dirent64 *, readdir64, (DIR *folder), (folder), dirfd(folder), NULL)
REPLACE("write", ssize_t, write, (int fd, const void *data, size_t bytes),
        (fd, data, bytes), fd, -1)
REPLACE("write", ssize_t, pwrite64, (int fd, const void *data, size_t bytes, off64_t at),
        (fd, data, bytes, at), fd, -1)
REPLACE("write", size_t, fwrite, (const void *data, size_t size, size_t count, FILE *file),
        (data, size, count, file), fileno(file), 0)
REPLACE("write", int, fflush, (FILE *file), (file), if_pending(file), EOF)
REPLACE("write", int, fseeko, (FILE *file, off_t at, int from), (file, at, from),
        if_pending(file), -1)
REPLACE("write", int, ftruncate, (int fd, off_t bytes), (fd, bytes), fd, -1)
REPLACE("write", int, ftruncate64, (int fd, off64_t bytes), (fd, bytes), fd, -1)
REPLACE("write", int, fallocate64, (int fd, int mode, off64_t at, off64_t bytes),
        (fd, mode, at, bytes), fd, -1)
REPLACE("write", ssize_t, copy_file_range,
        (int from, off64_t *in, int to, off64_t *out, size_t bytes, unsigned flags),
        (from, in, to, out, bytes, flags), to, -1)
REPLACE("sync", int, fsync, (int fd), (fd), fd, -1)
REPLACE("sync", int, syncfs, (int fd), (fd), fd, -1)
REPLACE("write", int, mkdir, (const char *path, mode_t mode), (path, mode), folder_of(path), -1)
REPLACE("rename", int, renameat2,
        (int here, const char *from, int there, const char *to, unsigned flags),
        (here, from, there, to, flags), AT_FDCWD, -1)
REPLACE("rename", int, rename, (const char *from, const char *to), (from, to), AT_FDCWD, -1)
REPLACE("rename", int, linkat, (int here, const char *from, int there, const char *to, int flags),
        (here, from, there, to, flags), AT_FDCWD, -1)
REPLACE("stat", int, stat64, (const char *path, struct stat64 *status),
        (path, status), folder_of(path), -1)
REPLACE("open", DIR *, opendir, (const char *path), (path), folder_of(path), NULL)
/* clang-format on */

#define REPLACE_OPEN(function)                                                                  \
    int function(const char *path, int flags, ...)                                              \
    {                                                                                           \
        va_list arguments;                                                                      \
        va_start(arguments, flags);                                                             \
        int mode =                                                                              \
            flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, int) : 0;   \
        va_end(arguments);                                                                      \
        return strikes("open", #function, folder_of(path)) ? -1                                 \
                                                           : REAL(function)(path, flags, mode); \
    }

REPLACE_OPEN(open)
REPLACE_OPEN(open64)

/* Callers tell a failure from the end of the file by the stream's flag. */
size_t fread(void *data, size_t size, size_t count, FILE *file)
{
    if (!strikes("read", "fread", fileno(file)))
        return REAL(fread)(data, size, count, file);
    file->_flags |= _IO_ERR_SEEN;
    return 0;
}

/* A close that fails still closes. */
int close(int fd)
{
    bool fails = strikes("close", "close", fd);
    return REAL(close)(fd) != 0 || fails ? -1 : 0;
}

int fclose(FILE *file)
{
    bool fails = strikes("close", "fclose", fileno(file));
    return REAL(fclose)(file) != 0 || fails ? EOF : 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
