#include "formats/files/stream_names.h"

#include "core/io.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* By its spelling too, for a system without /proc. */
static bool lies_among_descriptors(const char *path)
{
    char folder[PATH_MAX];
    char real[PATH_MAX];
    char own[PATH_MAX];
    return path_beside(folder, path, ".") &&
           (strcmp(folder, "/dev/fd/.") == 0 ||
            (realpath(folder, real) && realpath("/proc/self/fd", own) && strcmp(real, own) == 0));
}

static int descriptor_named(const char *path)
{
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    char *end;
    long fd = strtol(basename(path), &end, 10);
    return *end || fd < 1 || fd > INT_MAX || !lies_among_descriptors(path) ? -1 : (int)fd;
}

int output_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0)
        return STDOUT_FILENO;
    char step[PATH_MAX];
    snprintf(step, sizeof step, "%s", path);
    int fd = descriptor_named(step);
    for (int links = 0; fd < 0 && links < MAX_LINKS && path_follow_link(step); links++)
        fd = descriptor_named(step);
    return fd;
}

bool output_is_stream(const char *path)
{
    struct stat status;
    return output_descriptor(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool look_at_output(const char *path, struct stat *status)
{
    int fd = output_descriptor(path);
    return (fd >= 0 ? fstat(fd, status) : stat(path, status)) == 0;
}

static bool find_entry(const char *path, char target[PATH_MAX], struct stat *folder)
{
    char beside[PATH_MAX];
    return path_follow_links(target, path) && path_beside(beside, target, ".") &&
           stat(beside, folder) == 0;
}

bool outputs_are_one_file(const char *a, const char *b)
{
    if (output_descriptor(a) >= 0 && output_descriptor(a) == output_descriptor(b))
        return true;
    struct stat first;
    struct stat second;
    bool is_shared =
        look_at_output(a, &first) && look_at_output(b, &second) && same_file(&first, &second);
    if (output_is_stream(a) || output_is_stream(b))
        return is_shared && !S_ISCHR(first.st_mode);
    /* A folder may ignore letter case. */
    if (strcmp(a, b) == 0 || (is_shared && first.st_nlink == 1))
        return true;
    char target_a[PATH_MAX];
    char target_b[PATH_MAX];
    return find_entry(a, target_a, &first) && find_entry(b, target_b, &second) &&
           same_file(&first, &second) && strcmp(basename(target_a), basename(target_b)) == 0;
}
