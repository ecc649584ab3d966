#include "core/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* readdir would allocate. Returns whether it deleted anything. */
static bool remove_contents(int folder)
{
    _Alignas(struct dirent64) char entries[1024];
    bool any = false;
    lseek(folder, 0, SEEK_SET);
    for (long bytes; (bytes = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const char *next = entries; next < entries + bytes;) {
            const struct dirent64 *entry = (const void *)next;
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                any |= tree_remove(folder, entry->d_name);
            next += entry->d_reclen;
        }
    }
    return any;
}

bool tree_remove(int folder, const char *path)
{
    if (unlinkat(folder, path, 0) == 0 || errno == ENOENT)
        return true;
    int own = openat(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (own < 0)
        return false;
    if (faccessat(own, ".", W_OK, 0) != 0)
        fchmod(own, S_IRWXU);
    /* Another thread may be adding its last file, and a listing may skip some while it shrinks. */
    bool is_gone = false;
    for (int idle = 0; !is_gone && idle < 2;) {
        idle += !remove_contents(own);
        is_gone = unlinkat(folder, path, AT_REMOVEDIR) == 0 || errno == ENOENT;
    }
    close(own);
    return is_gone;
}
