/* Fetches a dataset's chunks as they are stored. Large ones are read outside the library's lock,
 * where their place in the file can be trusted. */
#ifndef FORMATS_HDF5_STORED_CHUNKS_H
#define FORMATS_HDF5_STORED_CHUNKS_H

#include "formats/chunks/chunk_store.h"
#include "formats/hdf5/library/library.h"

typedef struct {
    hid_t dataset; /* borrowed */
    int rank;
    int fd;               /* the library's own, or -1 if only it may read the chunks */
    int64_t direct_bytes; /* a smaller chunk is read sooner than it is located */
    const char *label;
} StoredChunks;

/* Call it with the lock held. */
StoredChunks stored_chunks_of(hid_t dataset, const char *label, const Shape *shape,
                              const Shape *chunks);

/* Returns the bytes, or 0 if the chunk is for H5Dread: unwritten or unreadable. If they exceed
 * `capacity`, nothing was read. Sets a bit in `skipped` for each filter that was not applied. Takes
 * the lock itself. */
int64_t stored_chunks_fetch(const StoredChunks *stored, const int64_t *origin, uint8_t *buffer,
                            int64_t capacity, uint32_t *skipped);

/* Where a chunk that must have so many bytes starts in the file `fd`, or -1 if it is to be fetched.
 * Takes the lock itself. */
int64_t stored_chunks_locate(const StoredChunks *stored, const int64_t *origin, int64_t bytes);

/* Has the library read one, which must fit. Call it with the lock held. */
bool h5_read_stored_chunk(hid_t dataset, const hsize_t *offset, uint8_t *buffer, size_t capacity,
                          uint32_t *skipped);

#endif
