/* Which file holds a chunk, and where a shard's index has it. */
#ifndef FORMATS_ZARR_CHUNK_FILES_H
#define FORMATS_ZARR_CHUNK_FILES_H

#include "formats/zarr/node.h"

/* An offset and a length; both are all ones for a chunk that is not stored. */
typedef struct {
    uint64_t offset, bytes;
} IndexEntry;

/* An array's chunks. It borrows nothing, and so outlives the node. */
typedef struct {
    char folder[PATH_MAX];
    Shape shape, chunks;
    ChunkLayout layout;
} ChunkFiles;

/* Loads the codecs too. Fails as zarr_load_codecs does, and with ERROR_DATA if the chunks' paths
 * would be too long. */
bool chunk_files_init(ChunkFiles *files, const ZarrNode *node, const char *label, Error *error);

/* Of the chunk at `origin`, or of its shard. */
void chunk_files_path(const ChunkFiles *files, const int64_t *origin, char path[PATH_MAX]);

/* These are for a sharded array. Shards count in C order. */
int64_t shard_number(const ChunkFiles *files, const int64_t *origin);
int64_t shard_entries(const ChunkFiles *files);
int64_t shard_entry(const ChunkFiles *files, const int64_t *origin);

#endif
