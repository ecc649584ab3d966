/* The HDF5 library's lock, errors and caches. */
#ifndef FORMATS_HDF5_LIBRARY_H
#define FORMATS_HDF5_LIBRARY_H

#include "core/error.h"

#include <hdf5.h>

#define H5_HAS_LOCKING_CHOICE \
    (H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0)))

/* Not every build is thread-safe, so every call into HDF5, and into this folder's private headers,
 * is made between these two, which nest. A crash meanwhile is put down to the file of that label.
 */
void h5_lock(const char *label);
void h5_unlock(void);

/* Unlocks and returns `done`, unless a disk failed or memory ran out since the lock was taken: then
 * it sets that error, in place of any other. Much of HDF5 and of this folder cannot tell such a
 * mishap from a missing attribute or object, so a section whose results are used ends with this.
 * Allocations in it go through note_allocation. */
bool h5_finish(bool done, const char *action, Error *error);

/* What h5_finish is told when an output's description has been written. */
#define H5_DESCRIBING "write it, or read its inputs' metadata"

/* For code that has no Error at hand: has h5_fail and h5_finish report that the object's file is
 * damaged, and how. Returns false. */
bool h5_note_damage(hid_t object, const char *what);

/* Says that metadata is read from this file until the lock is released. An allocation that fails in
 * the library while plenty of memory is left then counts as damage to it. */
void h5_suspect(const char *path);

/* Sets an error from `label`, `action` and the innermost cause of the last failed call. A locked
 * file and a failed system call override `kind`. Returns false. */
bool h5_fail(Error *error, ErrorKind kind, const char *label, const char *action);

/* Closes an identifier of any type; accepts a negative one. */
void h5_release(hid_t id);

/* The usual sizes of the library's caches. Metadata is counted as it is stored. */
enum { H5_CHUNK_CACHE_BYTES = 16 << 20, H5_METADATA_BYTES = 256 << 10 };

/* A new dataset access list with a chunk cache of that size, or a negative number. */
hid_t h5_dataset_access(int64_t cache_bytes);

/* Keeps the metadata cache of a file, or of a file access list, from growing with a chunk index. */
void h5_limit_metadata(hid_t id, int64_t bytes);

#endif
