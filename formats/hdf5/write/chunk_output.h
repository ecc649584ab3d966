/* Hands encoded chunks to HDF5. A chunk that a box covers only in part goes through HDF5's own
 * cache and filters instead. */
#ifndef FORMATS_HDF5_WRITE_CHUNK_OUTPUT_H
#define FORMATS_HDF5_WRITE_CHUNK_OUTPUT_H

#include "formats/chunks/chunk_writer.h"
#include "formats/hdf5/library/library.h"

/* Write to it with the library's lock held, once the dataset is long enough. */
typedef struct {
    ChunkStore store;
    ChunkWriter writer;
    const char *label;
    hid_t dataset, memory_type; /* borrowed */
} H5ChunkOutput;

/* Call it with the last three fields set. Whatever the result, close the writer. */
bool h5_chunk_output_open(H5ChunkOutput *self, const Sink *sink, Error *error);

#endif
