/* Puts together the output chunks that boxes cover only in part. Threads may use it at once. */
#ifndef FORMATS_CHUNKS_PARTIAL_CHUNKS_H
#define FORMATS_CHUNKS_PARTIAL_CHUNKS_H

#include "core/error.h"
#include "formats/chunks/chunk_grid.h"

/* So many bytes of them, or one, wait in memory, and any others in TMPDIR. */
enum { PARTIAL_CHUNK_BYTES = 16 << 20 };

typedef struct PartialChunks PartialChunks;

/* Borrows the chunks' shape, and the element that stands where nothing is written. */
PartialChunks *partial_chunks_open(const Shape *chunk, int element_size, const void *fill,
                                   Error *error);

/* Adds the visited part of a box's `data` to its chunk, which is whole with `due` elements. Sets
 * `is_whole`, and then hands the chunk over in `buffer`, which it may use in any case. */
bool partial_chunks_add(PartialChunks *partial, const Box *box, const void *data,
                        const ChunkVisit *visit, int64_t due, uint8_t *buffer, bool *is_whole,
                        Error *error);

/* Hands any one chunk over as it is, and sets `found` if there was one. */
bool partial_chunks_take(PartialChunks *partial, int64_t *origin, uint8_t *buffer, bool *found,
                         Error *error);

/* Accepts NULL. */
void partial_chunks_close(PartialChunks *partial);

#endif
