/* A lock on the output itself would not cover a new file, nor outlive the rename. So a claim is a
 * lock on one byte of the output's folder, chosen by the name. A folder takes only shared locks:
 * each run sets its own, and then looks for another's. */
#include "formats/files/locks.h"

#include "core/digest.h"
#include "core/io.h"
#include "formats/files/stream_names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { CLAIM_ATTEMPTS = 8, LONGEST_PAUSE_NS = 4000000 };

bool locks_are_ignored(void)
{
    const char *choice = getenv("HDF5_USE_FILE_LOCKING");
    return choice && (strcmp(choice, "FALSE") == 0 || strcmp(choice, "0") == 0);
}

bool lock_against_writers(int fd, const char *label, Error *error)
{
    struct flock probe = {.l_type = F_RDLCK, .l_len = LOCKABLE_BYTES};
    bool is_locked =
        !locks_are_ignored() && ((flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
                                 (fcntl(fd, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK));
    return !is_locked ||
           fail(error, ERROR_LOCKED, "%s: another program is writing it; try later", label);
}

static bool has_rival(int folder_fd, const char *name)
{
    struct flock byte = {.l_start = (off_t)(string_hash(name) >> 2), .l_len = 1};
    /* Two that start together see each other, so both step back for a random while. */
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        struct flock probe = byte;
        probe.l_type = F_WRLCK;
        byte.l_type = F_RDLCK;
        if (fcntl(folder_fd, F_OFD_SETLK, &byte) != 0 ||
            fcntl(folder_fd, F_OFD_GETLK, &probe) != 0 || probe.l_type == F_UNLCK)
            return false;
        byte.l_type = F_UNLCK;
        fcntl(folder_fd, F_OFD_SETLK, &byte);
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        nanosleep(&(struct timespec){0, now.tv_nsec * (getpid() | 1) % LONGEST_PAUSE_NS}, NULL);
    }
    return true;
}

bool claim_take(Claim *claim, const char *path, Error *error)
{
    *claim = (Claim){-1, -1};
    char target[PATH_MAX];
    char folder[PATH_MAX];
    /* What is wrong with the path is reported when the output is opened. */
    if (output_is_stream(path) || !path_follow_links(target, path) ||
        !path_beside(folder, target, "."))
        return true;
    claim->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (claim->folder_fd >= 0 && has_rival(claim->folder_fd, basename(target)))
        return fail(error, ERROR_LOCKED, "%s: another run is writing it; try later", path);
    claim->file_fd = open(target, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return claim->file_fd < 0 || lock_against_writers(claim->file_fd, path, error);
}

void claim_release(const Claim *claim)
{
    if (claim->file_fd >= 0)
        close(claim->file_fd);
    if (claim->folder_fd >= 0)
        close(claim->folder_fd);
}
