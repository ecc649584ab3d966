/* File helpers. Reads and writes survive interruptions and short counts; failures set errno. */
#ifndef CORE_IO_H
#define CORE_IO_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Returns the bytes read, which are fewer than `bytes` only at the end of the file, or -1. */
int64_t read_at(int fd, void *data, int64_t bytes, int64_t offset);

/* The same into several places in turn, of which there are at most IOV_MAX. */
int64_t read_scattered_at(int fd, const struct iovec *place, int places, int64_t offset);

bool write_at(int fd, const void *data, int64_t bytes, int64_t offset);

/* Writes at the file's position; waits if the file is a full non-blocking pipe. */
bool write_all(int fd, const void *data, int64_t bytes);

/* madvise on the pages that hold the bytes from `start` to `end` of a mapping. */
bool advise_mapping(char *mapping, int64_t start, int64_t end, int advice);

/* Whether an errno tells of a failing disk, network or system, and so says nothing of the file. */
bool is_io_failure(int cause);

enum { PIPE_BYTES = 1 << 20 };

/* Enlarges a pipe's buffer to that, to spare context switches. Harmless on other files. */
void widen_pipe(int fd);

/* Whether two results of stat are of one file. */
bool same_file(const struct stat *a, const struct stat *b);

/* Whether they are of one file with the same size and time of last write. */
bool same_contents(const struct stat *a, const struct stat *b);

/* Writes the path of `name` as seen from the folder that holds `path`, which may be `out`. */
bool path_beside(char out[PATH_MAX], const char *path, const char *name);

/* Whether two tidy paths are spelt as being in one folder or group. */
bool paths_are_siblings(const char *a, const char *b);

/* Writes the path of the file `to` as seen from the folder that holds `from`. Links among the
 * folders are resolved, and one in the last part of `to` is kept. */
bool path_relative(char out[PATH_MAX], const char *from, const char *to);

enum { MAX_LINKS = 40 };

/* Replaces a symbolic link by its target. False if that is too long, or with errno 0 for no link.
 */
bool path_follow_link(char path[PATH_MAX]);

/* Follows a path's last part through symbolic links, even to a target that does not exist yet. */
bool path_follow_links(char target[PATH_MAX], const char *path);

/* TMPDIR, or /tmp. */
const char *scratch_folder(void);

/* A nameless file in that folder, or -1 with errno set. */
int scratch_file_open(void);

#endif
