#include "formats/files/hidden_files.h"

#include "core/digest.h"
#include "core/io.h"
#include "core/tree.h"
#include "formats/files/locks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PREFIX ".gpuproc-"
#define SUFFIX ".tmp"

/* A name is the prefix, a hash each of the target and the machine, the process and the suffix. */
enum { HASH_FIELD = 17, TARGET_AT = sizeof PREFIX - 1, MACHINE_AT = TARGET_AT + HASH_FIELD };
enum { PROCESS_AT = MACHINE_AT + HASH_FIELD, NAME_CAPACITY = 80, DAY_SECONDS = 24 * 60 * 60 };

static void own_name(char name[NAME_CAPACITY], const char *target)
{
    /* Containers may share a host name, yet count their processes apart. */
    char machine[HOST_NAME_MAX + NAME_CAPACITY] = "";
    gethostname(machine, HOST_NAME_MAX);
    (void)!readlink("/proc/self/ns/pid", machine + strlen(machine), NAME_CAPACITY - 1);
    snprintf(name, NAME_CAPACITY, PREFIX "%016" PRIx64 "-%016" PRIx64 "-%ld" SUFFIX,
             string_hash(basename(target)), string_hash(machine), (long)getpid());
}

bool hidden_path(char path[PATH_MAX], const char *target)
{
    char name[NAME_CAPACITY];
    own_name(name, target);
    return path_beside(path, target, name);
}

void hidden_file_lock(int fd)
{
    /* Past any data, where it turns no reader away in the moment after the rename. */
    struct flock lock = {.l_type = F_WRLCK, .l_start = LOCKABLE_BYTES};
    /* A folder takes only shared locks. */
    if (fcntl(fd, F_OFD_SETLK, &lock) != 0 && errno == EBADF) {
        lock.l_type = F_RDLCK;
        fcntl(fd, F_OFD_SETLK, &lock);
    }
}

typedef enum { OWNER_ALIVE, OWNER_DEAD, OWNER_UNKNOWN } Owner;

/* A lock that is free proves little, since some file systems keep locks to one machine. It is
 * trusted for the same target only, where two runs could not both succeed anyway. */
static Owner find_owner(int folder, const char *name, const char *own, pid_t process)
{
    bool is_local = strncmp(name + MACHINE_AT, own + MACHINE_AT, HASH_FIELD) == 0;
    if (is_local && kill(process, 0) != 0 && errno == ESRCH)
        return OWNER_DEAD;
    int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    struct flock probe = {.l_type = F_WRLCK, .l_start = LOCKABLE_BYTES};
    bool has_locks = fd >= 0 && fcntl(fd, F_OFD_GETLK, &probe) == 0;
    if (fd >= 0)
        close(fd);
    if (has_locks && probe.l_type != F_UNLCK)
        return OWNER_ALIVE;
    struct stat status;
    bool is_old = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                  status.st_mtime < time(NULL) - DAY_SECONDS;
    return is_old || (has_locks && strncmp(name, own, MACHINE_AT) == 0) ? OWNER_DEAD
                                                                        : OWNER_UNKNOWN;
}

/* The process in a hidden name; 0 for any other name. */
static pid_t process_in(const char *name)
{
    if (strncmp(name, PREFIX, TARGET_AT) != 0 || strlen(name) <= PROCESS_AT ||
        strspn(name + TARGET_AT, "0123456789abcdef-") < PROCESS_AT - TARGET_AT)
        return 0;
    char *end;
    long process = strtol(name + PROCESS_AT, &end, 10);
    return strcmp(end, SUFFIX) == 0 && process > 0 && process <= INT_MAX ? (pid_t)process : 0;
}

bool hidden_files_sweep(const char *target)
{
    char own[NAME_CAPACITY];
    char path[PATH_MAX];
    own_name(own, target);
    DIR *folder = path_beside(path, target, ".") ? opendir(path) : NULL;
    if (!folder)
        return false;
    bool has_rival = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        pid_t process = strcmp(name, own) == 0 ? 0 : process_in(name);
        Owner owner = process ? find_owner(dirfd(folder), name, own, process) : OWNER_UNKNOWN;
        if (owner == OWNER_DEAD)
            tree_remove(dirfd(folder), name);
        has_rival |= owner == OWNER_ALIVE && strncmp(name, own, MACHINE_AT) == 0;
    }
    closedir(folder);
    return has_rival;
}
