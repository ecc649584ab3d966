/* The source for an array in a chunk store. */
#ifndef FORMATS_CHUNKS_CHUNKED_SOURCE_H
#define FORMATS_CHUNKS_CHUNKED_SOURCE_H

#include "formats/chunks/chunk_store.h"
#include "formats/source.h"

/* Reads an array described by `layout`, whose `storage` has the chunks and whose `standing_bytes`
 * are what the store keeps. Takes the store over, whatever the result. Fails with ERROR_DATA if the
 * chunks are empty or too large. */
Source *chunked_source_open(const Source *layout, ChunkStore *store, Error *error);

#endif
