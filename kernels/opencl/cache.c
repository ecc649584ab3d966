/* An entry is a digest of the value, the whole key, a zero byte, and the value. */
#include "kernels/opencl/cache.h"

#include "core/digest.h"
#include "core/io.h"
#include "core/sizes.h"
#include "kernels/opencl/cache_folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_ENTRY (256 * MIB)

static Digest digest_of(const char *data, size_t length)
{
    Digest digest = {0};
    digest_add(&digest, data, length);
    return digest;
}

static bool entry_path(char path[PATH_MAX], CacheKind kind, const Text *key)
{
    char name[48];
    snprintf(name, sizeof name, "/%s.%s", digest_text(digest_of(key->data, key->length)).text,
             kind == CACHE_PROGRAM ? "program" : "verdict");
    return cache_path(path, name);
}

bool cache_load(CacheKind kind, const Text *key, Text *value)
{
    char path[PATH_MAX];
    int fd = entry_path(path, kind, key) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    Digest sum;
    size_t header = sizeof sum + key->length + 1;
    off_t size = lseek(fd, 0, SEEK_END);
    char *entry = size > (off_t)header && size < LARGEST_ENTRY ? malloc((size_t)size) : NULL;
    bool sound = entry && read_at(fd, entry, size, 0) == size;
    close(fd);
    if (sound) {
        sum = digest_of(entry + header, (size_t)size - header);
        sound = memcmp(entry, &sum, sizeof sum) == 0 &&
                memcmp(entry + sizeof sum, key->data, key->length + 1) == 0;
    }
    if (sound)
        text_add_bytes(value, entry + header, (size_t)size - header);
    free(entry);
    return sound && !value->failed;
}

bool cache_has(CacheKind kind, const Text *key)
{
    char path[PATH_MAX];
    return entry_path(path, kind, key) && access(path, R_OK) == 0;
}

/* Written in place, so that no temporary file can be left: the digest tells a part from a whole. */
void cache_store(CacheKind kind, const Text *key, const Text *value)
{
    char path[PATH_MAX];
    if (!entry_path(path, kind, key))
        return;
    remove(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    Digest sum = digest_of(value->data, value->length);
    bool written = write_all(fd, &sum, sizeof sum) &&
                   write_all(fd, key->data, (int64_t)key->length + 1) &&
                   write_all(fd, value->data, (int64_t)value->length);
    if (close(fd) != 0 || !written)
        unlink(path);
}

void cache_forget(CacheKind kind, const Text *key)
{
    char path[PATH_MAX];
    if (entry_path(path, kind, key))
        remove(path);
}

static bool mark_path(char path[PATH_MAX], LaunchKind kind)
{
    static const char *const NAMES[LAUNCH_KINDS] = {[LAUNCH_PROGRAM] = "/programs.built",
                                                    [LAUNCH_TRANSFORM] = "/transforms.built",
                                                    [LAUNCH_ROUTINE] = "/routines.built",
                                                    [LAUNCH_PRODUCT] = "/products.built"};
    return NAMES[kind] && cache_path(path, NAMES[kind]);
}

bool cache_has_built(LaunchKind kind)
{
    char path[PATH_MAX];
    return mark_path(path, kind) && access(path, F_OK) == 0;
}

void cache_note_built(LaunchKind kind)
{
    char path[PATH_MAX];
    int fd = mark_path(path, kind) ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (fd >= 0)
        close(fd);
}
