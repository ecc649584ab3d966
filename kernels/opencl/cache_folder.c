#include "kernels/opencl/cache_folder.h"

#include "core/io.h"
#include "core/tree.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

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

bool cache_path(char path[PATH_MAX], const char *name)
{
    char folder[PATH_MAX];
    return cache_folder(folder) && format_path(path, folder, name);
}

enum { OPEN_FOLDERS = 8, DAY_SECONDS = 24 * 60 * 60 };

static char pocl_folder[PATH_MAX];

static int remove_if_old(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    if (kind != FTW_NS && place->level > 0 && status->st_mtime < time(NULL) - DAY_SECONDS)
        remove(path);
    return 0;
}

static void remove_pocl_folder(void)
{
    tree_remove(AT_FDCWD, pocl_folder);
}

/* PoCL aborts on a damaged entry of its own cache. So that lasts for one run, and PoCL builds code
 * for any size of work group, which is then whole in ours. Those of killed runs go after a day. */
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
    /* Without it, PoCL's threads delete files as late as our exit, and abort if one is gone. */
    setenv("POCL_KERNEL_CACHE", "1", 1);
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
