#include "core/io.h"

#include "core/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int64_t read_at(int fd, void *data, int64_t bytes, int64_t offset)
{
    int64_t done = 0;
    while (done < bytes) {
        ssize_t count = pread(fd, (char *)data + done, (size_t)(bytes - done), offset + done);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += max64(count, 0);
    }
    return done;
}

int64_t read_scattered_at(int fd, const struct iovec *place, int places, int64_t offset)
{
    int64_t got = max64(preadv(fd, place, places, offset), 0);
    int64_t done = 0;
    /* read_at takes what that has left, and so meets any error again. */
    for (int i = 0; i < places; i++) {
        int64_t wanted = (int64_t)place[i].iov_len;
        int64_t have = clamp64(got - done, 0, wanted);
        int64_t more =
            read_at(fd, (char *)place[i].iov_base + have, wanted - have, offset + done + have);
        if (more < 0)
            return -1;
        done += have + more;
        if (have + more < wanted)
            break;
    }
    return done;
}

bool write_at(int fd, const void *data, int64_t bytes, int64_t offset)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t count =
            pwrite(fd, (const char *)data + done, (size_t)(bytes - done), offset + done);
        if (count < 0 && errno != EINTR)
            return false;
        done += max64(count, 0);
    }
    return true;
}

bool write_all(int fd, const void *data, int64_t bytes)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = write(fd, (const char *)data + done, (size_t)(bytes - done));
        if (count < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (count < 0 && errno != EINTR)
            return false;
        done += max64(count, 0);
    }
    return true;
}

bool advise_mapping(char *mapping, int64_t start, int64_t end, int advice)
{
    start -= start % sysconf(_SC_PAGESIZE);
    return madvise(mapping + start, (size_t)(end - start), advice) == 0;
}

bool is_io_failure(int cause)
{
    return cause == EIO || cause == ENOSPC || cause == EDQUOT || cause == EFBIG ||
           cause == ESTALE || cause == ETIMEDOUT || cause == ENOTCONN || cause == EMFILE ||
           cause == ENFILE;
}

void widen_pipe(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
}

bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool same_contents(const struct stat *a, const struct stat *b)
{
    return same_file(a, b) && a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int scratch_file_open(void)
{
    int fd = open(scratch_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        return fd;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gpuproc-XXXXXX", scratch_folder());
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

bool path_beside(char out[PATH_MAX], const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    size_t folder = slash && name[0] != '/' ? (size_t)(slash + 1 - path) : 0;
    if (folder + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(out, path, folder);
    memcpy(out + folder, name, strlen(name) + 1);
    return true;
}

bool paths_are_siblings(const char *a, const char *b)
{
    size_t length = (size_t)(basename(a) - a);
    return basename(b) == b + length && strncmp(a, b, length) == 0;
}

/* With a slash at its end. */
static bool real_folder(char folder[PATH_MAX + 1], const char *path)
{
    char typed[PATH_MAX];
    if (!path_beside(typed, path, ".") || !realpath(typed, folder))
        return false;
    if (folder[1])
        memcpy(folder + strlen(folder), "/", 2);
    return true;
}

bool path_relative(char out[PATH_MAX], const char *from, const char *to)
{
    char start[PATH_MAX + 1];
    char end[PATH_MAX + 1];
    if (!real_folder(start, from) || !real_folder(end, to))
        return false;
    size_t common = 0;
    for (size_t i = 0; start[i] && start[i] == end[i]; i++)
        common = start[i] == '/' ? i + 1 : common;
    size_t used = 0;
    for (const char *next = start + common; *next && used + 3 < PATH_MAX; next++)
        used += *next == '/' ? (size_t)snprintf(out + used, 4, "../") : 0;
    errno = ENAMETOOLONG;
    return snprintf(out + used, PATH_MAX - used, "%s%s", end + common, basename(to)) <
           (int)(PATH_MAX - used - 3);
}

bool path_follow_link(char path[PATH_MAX])
{
    char link[PATH_MAX];
    ssize_t length = readlink(path, link, sizeof link - 1);
    errno = 0;
    if (length < 0)
        return false;
    link[length] = '\0';
    return path_beside(path, path, link);
}

bool path_follow_links(char target[PATH_MAX], const char *path)
{
    if (!path_beside(target, "", path))
        return false;
    for (int links = 0; links < MAX_LINKS; links++)
        if (!path_follow_link(target))
            return errno == 0;
    errno = ELOOP;
    return false;
}
