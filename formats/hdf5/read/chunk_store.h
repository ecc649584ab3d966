/* A dataset's chunks, for any thread to decode. */
#ifndef FORMATS_HDF5_READ_CHUNK_STORE_H
#define FORMATS_HDF5_READ_CHUNK_STORE_H

#include "formats/hdf5/read/stored_chunks.h"
#include "formats/source.h"

/* Its operations take the library's lock themselves. */
typedef struct {
    ChunkStore base;
    const Source *source;
    hid_t memory_type; /* borrowed */
    StoredChunks stored;
    bool edges_are_unfiltered;
    bool index_is_sound; /* for h5_check_absence; guarded by the library's lock */
} H5ChunkStore;

/* For a chunked dataset whose stored type is its memory type. False if its filters are for HDF5
 * alone. */
bool h5_chunk_store_init(H5ChunkStore *store, Source *source, hid_t dataset, hid_t memory_type);

#endif
