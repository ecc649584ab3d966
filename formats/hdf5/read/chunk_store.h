/* Reads a chunked dataset by fetching stored chunks from HDF5 and decoding them on the caller's
 * thread. Its functions take the library's lock themselves, unless they say otherwise. */
#ifndef FORMATS_HDF5_CHUNK_READER_H
#define FORMATS_HDF5_CHUNK_READER_H

#include "formats/chunks/chunk_cache.h"
#include "formats/codecs/codec.h"
#include "formats/hdf5/read/stored_chunks.h"
#include "formats/source.h"

typedef struct {
    Source *source;
    hid_t dataset, memory_type; /* borrowed */
    StoredChunks stored;
    CodecChain chain;
    bool edges_are_unfiltered;
    bool index_is_sound; /* for h5_check_absence; guarded by the library's lock */
    ChunkCache *cache;   /* NULL if the dataset must go through HDF5 itself */
} ChunkReader;

/* For a dataset whose stored type is its memory type. Call it with the lock held, and the first
 * three fields set. Fails only for lack of memory. */
bool chunk_reader_open(ChunkReader *reader, Error *error);

/* As SourceOps.read_every. */
bool chunk_reader_read(ChunkReader *reader, const Box *box, const int64_t *step, void *data,
                       Error *error);

#endif
