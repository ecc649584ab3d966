#include "formats/hdf5/library/library.h"

#include "core/io.h"
#include "core/signals.h"
#include "core/sizes.h"
#include "formats/hdf5/hdf5.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CAUSE_CAPACITY = 512, AMPLE_BYTES = 1 << 30 };

/* An output, two inputs that it compares, and the closing of one. */
enum { DEEPEST_LOCK = 8 };

static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* Guarded by the lock. */
static const char *locked_for[DEEPEST_LOCK];
static int depth;
static int mishap; /* the first errno that was the machine's fault and not a file's, or 0 */
static char suspect[PATH_MAX]; /* see h5_suspect; or empty */
static Error damage;           /* the first that was noted, unless its kind is ERROR_NONE */

static void note_damage(const char *path, const char *what)
{
    if (damage.kind == ERROR_NONE)
        error_set(&damage, ERROR_DATA, "%s: is damaged: %s", path, what);
}

bool h5_note_damage(hid_t object, const char *what)
{
    char path[PATH_MAX] = "";
    H5Fget_name(object, path, sizeof path);
    note_damage(path, what);
    return false;
}

void h5_suspect(const char *path)
{
    snprintf(suspect, sizeof suspect, "%s", path);
}

/* If far more is still to be had than sound metadata takes, the size that was asked for is false.
 * The pages are never touched. */
static void explain_failed_allocation(void)
{
    void *probe = suspect[0] ? mmap(NULL, AMPLE_BYTES, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                             : MAP_FAILED;
    if (probe == MAP_FAILED) {
        mishap = mishap ? mishap : ENOMEM;
        return;
    }
    munmap(probe, AMPLE_BYTES);
    note_damage(suspect, "it states an impossible size");
    errno = 0;
}

static void look_for_mishap(void)
{
    if (is_io_failure(errno) && !mishap) {
        mishap = errno;
        signals_blame_disk();
    }
    if (take_allocation_failure() && !mishap)
        mishap = ENOMEM;
}

static herr_t on_failed_call(hid_t stack, void *context)
{
    (void)stack, (void)context;
    /* Only here, since malloc may set this and yet succeed. */
    if (errno == ENOMEM)
        explain_failed_allocation();
    look_for_mishap();
    return 0;
}

static bool fail_for_damage(Error *error)
{
    return fail(error, ERROR_DATA, "%s", damage.message);
}

static bool fail_for_mishap(Error *error, const char *label, const char *action)
{
    return mishap == ENOMEM
               ? fail_no_memory(error)
               : fail(error, ERROR_IO, "%s: cannot %s: %s", label, action, strerror(mishap));
}

void h5_lock(const char *label)
{
    pthread_mutex_lock(&library_lock);
    signals_blame_file(label);
    locked_for[min64(depth, DEEPEST_LOCK - 1)] = label;
    if (depth++ > 0)
        return;
    errno = mishap = 0;
    suspect[0] = '\0';
    damage.kind = ERROR_NONE;
    take_allocation_failure();
    /* The exit handler can crash on a file whose close has failed. */
    H5dont_atexit();
    /* Thread-safe builds keep this setting for each thread. */
    H5Eset_auto2(H5E_DEFAULT, on_failed_call, NULL);
}

void h5_unlock(void)
{
    if (--depth == 0)
        H5Eclear2(H5E_DEFAULT);
    signals_blame_file(depth > 0 ? locked_for[min64(depth, DEEPEST_LOCK) - 1] : NULL);
    pthread_mutex_unlock(&library_lock);
}

bool h5_finish(bool done, const char *action, Error *error)
{
    look_for_mishap();
    bool is_explained = !done && error->kind == ERROR_IO && mishap != ENOMEM;
    if (mishap && !is_explained)
        done = fail_for_mishap(error, locked_for[0], depth > 1 ? H5_DESCRIBING : action);
    else if (!mishap && damage.kind != ERROR_NONE)
        done = fail_for_damage(error);
    h5_unlock();
    return done;
}

static herr_t keep_innermost(unsigned level, const H5E_error2_t *entry, void *cause)
{
    if (level == 0 && entry->desc)
        snprintf(cause, CAUSE_CAPACITY, "%s", entry->desc);
    return 0;
}

bool h5_fail(Error *error, ErrorKind kind, const char *label, const char *action)
{
    static const char ERRNO_MARK[] = "errno = ";
    look_for_mishap();
    char cause[CAUSE_CAPACITY] = "the file is damaged";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, cause);
    if (strstr(cause, "memory allocation failed"))
        explain_failed_allocation();
    if (mishap)
        return fail_for_mishap(error, label, action);
    if (damage.kind != ERROR_NONE)
        return fail_for_damage(error);
    const char *mark = strstr(cause, ERRNO_MARK);
    int system_errno = mark ? (int)strtol(mark + strlen(ERRNO_MARK), NULL, 10) : 0;
    if (strstr(cause, "unable to lock") && system_errno == EWOULDBLOCK)
        return fail(error, ERROR_LOCKED, "%s: another program is writing it; try later", label);
    if (strstr(cause, "unable to lock"))
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: cannot be locked; set HDF5_USE_FILE_LOCKING=FALSE", label);
    if (strstr(cause, "already open for write") || strstr(cause, "not already open for SWMR"))
        return fail(error, ERROR_LOCKED,
                    "%s: is marked as being written; try later, or if its writer has died run "
                    "'h5clear -s' on it",
                    label);
    if (strstr(cause, "bad version number") || strstr(cause, "bad superblock version"))
        return fail(error, kind,
                    "%s: cannot %s: it is damaged, or in a newer format than this build's HDF5 "
                    "%d.%d reads; write it without libver='latest', or build with a newer HDF5",
                    label, action, H5_VERS_MAJOR, H5_VERS_MINOR);
    if (system_errno)
        return fail(error, ERROR_IO, "%s: cannot %s: %s", label, action, strerror(system_errno));
    return fail(error, kind, "%s: cannot %s: %s", label, action, cause);
}

void h5_release(hid_t id)
{
    /* HDF5 hides some failures, as of a virtual dataset's source, and only errno tells. */
    look_for_mishap();
    if (id >= 0)
        H5Idec_ref(id);
}

hid_t h5_dataset_access(int64_t cache_bytes)
{
    enum { HASH_SLOTS = 10007 };
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    /* With a preemption policy of 1, partly used chunks would never be evicted. */
    H5Pset_chunk_cache(access, HASH_SLOTS, (size_t)cache_bytes, H5D_CHUNK_CACHE_W0_DEFAULT);
    return access;
}

void h5_limit_metadata(hid_t id, int64_t bytes)
{
    H5AC_cache_config_t config = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    bool is_file = H5Iget_type(id) == H5I_FILE;
    if ((is_file ? H5Fget_mdc_config : H5Pget_mdc_config)(id, &config) < 0)
        return;
    config.set_initial_size = true;
    config.initial_size = config.min_size = (size_t)min64(bytes, (int64_t)config.max_size);
    /* It still grows for a single large entry, such as the names of a large group. */
    config.incr_mode = H5C_incr__off;
    config.decr_mode = H5C_decr__off;
    if (is_file)
        H5Fset_mdc_config(id, &config);
    else
        H5Pset_mdc_config(id, &config);
}

int hdf5_version(void)
{
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    h5_lock("HDF5");
    H5get_libversion(&major, &minor, &release);
    h5_unlock();
    return (int)(major * 10000 + minor * 100 + release);
}
