/* Gets and puts an array's chunks as they are stored. Caching, codecs and threads are above it. */
#ifndef FORMATS_CHUNKS_CHUNK_STORE_H
#define FORMATS_CHUNKS_CHUNK_STORE_H

#include "core/error.h"
#include "core/shape.h"
#include "formats/codecs/codec.h"

#include <limits.h>

/* Even in the smallest blocks, no codec makes a chunk so many times larger. */
enum { MOST_EXPANSION = 4 };

enum { CHUNK_ABSENT = -1, CHUNK_FAILED = -2 };

typedef struct ChunkStore ChunkStore;

/* A chunk is named by its `origin`, the index of its first element. Threads call these at once. A
 * store for reading needs only `get`, and one for writing only `put`. */
typedef struct {
    /* Returns the stored bytes, CHUNK_ABSENT, or CHUNK_FAILED with the error set. If they exceed
     * `capacity`, it reads nothing. May set a bit in `skipped` for each codec that was not applied.
     */
    int64_t (*get)(ChunkStore *store, const int64_t *origin, uint8_t *buffer, int64_t capacity,
                   uint32_t *skipped, Error *error);
    /* Supplies the part of an absent chunk that lies in the array, densely, in place of `fill`. */
    bool (*get_absent)(ChunkStore *store, const Box *box, void *data, Error *error);

    /* Only if Storage.reads_stretches is set: reads so many bytes from `offset` on. False leaves
     * the chunk to `get`, and so does not explain anything. */
    bool (*get_stretch)(ChunkStore *store, const int64_t *origin, int64_t offset, int64_t bytes,
                        void *data);

    bool (*put)(ChunkStore *store, const int64_t *origin, const void *encoded, int64_t bytes,
                Error *error);
    /* For a store that puts chunks together itself: takes the `part` of a box's `data`, counted
     * from its start, that lies in one chunk. */
    bool (*put_part)(ChunkStore *store, const Box *box, const Box *part, const void *data,
                     Error *error);

    /* For chunked_source_open: as source_finish, and freeing the store. */
    bool (*finish)(ChunkStore *store, Error *error);
    void (*close)(ChunkStore *store);

    /* For messages, if chunks lie in files of their own. */
    void (*name_file)(const ChunkStore *store, const int64_t *origin, char path[PATH_MAX]);
} ChunkStoreOps;

/* A format's own type begins with this. A decoded chunk is whole and in C order, also at an edge.
 */
struct ChunkStore {
    const ChunkStoreOps *ops;
    CodecChain chain;  /* whose codecs are loaded */
    bool rows_are_cut; /* an edge chunk may end after the last of its elements in the array */
    uint8_t fill[16];  /* the decoded element of absent chunks, and of what lies past an edge */
};

#endif
