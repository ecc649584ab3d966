/* Puts an array's chunks into their files or shards. Threads may put them at once. */
#ifndef FORMATS_ZARR_WRITE_CHUNK_OUTPUT_H
#define FORMATS_ZARR_WRITE_CHUNK_OUTPUT_H

#include "formats/zarr/write/store.h"

/* A store with `put`, `finish` and `close`. The array's length may be unknown. Borrows `output`. */
ChunkStore *zarr_chunk_output_open(const OutputStore *output, const ZarrNode *array, Error *error);

#endif
