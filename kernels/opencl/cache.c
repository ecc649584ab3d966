/* An entry is a checksum of the rest, the whole key, a zero byte, and the value. */
#include "kernels/opencl/cache.h"

#include "core/io.h"
#include "core/sizes.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#define LARGEST_ENTRY (256 * MIB)

static bool format_path(char path[PATH_MAX], const char *folder, const char *name)
{
    return folder && *folder && snprintf(path, PATH_MAX, "%s%s", folder, name) < PATH_MAX;
}

static bool make_writable_folder(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && access(path, W_OK | X_OK) == 0;
}

static bool home_folder(char path[PATH_MAX])
{
    char parent[PATH_MAX];
    return (format_path(parent, getenv("XDG_CACHE_HOME"), "") ||
            format_path(parent, getenv("HOME"), "/.cache")) &&
           make_writable_folder(parent) && format_path(path, parent, "/gpuproc") &&
           make_writable_folder(path);
}

/* The cache holds code, so a folder in a shared place must be this user's alone. */
static bool temporary_folder(char path[PATH_MAX])
{
    char name[32];
    struct stat status;
    snprintf(name, sizeof name, "/gpuproc-%lu", (unsigned long)geteuid());
    return format_path(path, scratch_folder(), name) && make_writable_folder(path) &&
           lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & 077) == 0;
}

static bool cache_folder(char path[PATH_MAX])
{
    return (format_path(path, getenv("GPUPROC_CACHE"), "") && make_writable_folder(path)) ||
           home_folder(path) || temporary_folder(path);
}

static uint32_t checksum(uint32_t start, const void *data, size_t length)
{
    return (uint32_t)crc32(start, data, (uInt)length);
}

static bool entry_path(char path[PATH_MAX], const Text *key)
{
    char folder[PATH_MAX];
    char name[48];
    snprintf(name, sizeof name, "/%08x-%zx.program", checksum(0, key->data, key->length),
             key->length);
    return cache_folder(folder) && format_path(path, folder, name);
}

bool cache_load(const Text *key, Text *value)
{
    char path[PATH_MAX];
    int fd = entry_path(path, key) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    uint32_t sum;
    size_t header = sizeof sum + key->length + 1;
    off_t size = lseek(fd, 0, SEEK_END);
    char *entry = size > (off_t)header && size < LARGEST_ENTRY ? malloc((size_t)size) : NULL;
    bool sound = entry && read_at(fd, entry, size, 0) == size;
    close(fd);
    if (sound) {
        sum = checksum(0, entry + sizeof sum, (size_t)size - sizeof sum);
        sound = memcmp(entry, &sum, sizeof sum) == 0 &&
                memcmp(entry + sizeof sum, key->data, key->length + 1) == 0;
    }
    if (sound)
        text_add_bytes(value, entry + header, (size_t)size - header);
    free(entry);
    return sound && !value->failed;
}

/* Written in place, so that no temporary file can be left: the checksum tells a part from a whole.
 */
void cache_store(const Text *key, const Text *value)
{
    char path[PATH_MAX];
    if (!entry_path(path, key))
        return;
    remove(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    uint32_t sum = checksum(checksum(0, key->data, key->length + 1), value->data, value->length);
    bool written = write_all(fd, &sum, sizeof sum) &&
                   write_all(fd, key->data, (int64_t)key->length + 1) &&
                   write_all(fd, value->data, (int64_t)value->length);
    if (close(fd) != 0 || !written)
        unlink(path);
}

enum { OPEN_FOLDERS = 8, DAY_SECONDS = 24 * 60 * 60 };

static char pocl_folder[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static int remove_if_old(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    if (kind != FTW_NS && place->level > 0 && status->st_mtime < time(NULL) - DAY_SECONDS)
        remove(path);
    return 0;
}

static void remove_pocl_folder(void)
{
    nftw(pocl_folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* PoCL aborts on a damaged entry of its own cache. So it keeps none, and builds code for any size
 * of work group, which is then whole in ours. It still needs a folder, and one for each run, since
 * it deletes what another may be using. Those of killed runs go after a day. */
static void lend_pocl_a_folder(const char *folder)
{
    char path[PATH_MAX];
    if (getenv("POCL_CACHE_DIR") || !format_path(path, folder, "/pocl"))
        return;
    if (!make_writable_folder(path) && unlink(path) == 0)
        make_writable_folder(path);
    nftw(path, remove_if_old, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    if (!format_path(pocl_folder, path, "/XXXXXX") || !mkdtemp(pocl_folder))
        return;
    atexit(remove_pocl_folder);
    setenv("POCL_CACHE_DIR", pocl_folder, 0);
    setenv("POCL_KERNEL_CACHE", "0", 0);
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
}

void cache_share_with_drivers(void)
{
    char folder[PATH_MAX];
    char path[PATH_MAX];
    bool has_home = home_folder(folder);
    if (!cache_folder(folder))
        return;
    lend_pocl_a_folder(folder);
    if (!has_home && format_path(path, folder, "/nvidia"))
        setenv("CUDA_CACHE_PATH", path, 0);
}
