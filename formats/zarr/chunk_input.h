/* Reads an array's chunks from their files or shards. */
#ifndef FORMATS_ZARR_CHUNK_INPUT_H
#define FORMATS_ZARR_CHUNK_INPUT_H

#include "formats/zarr/node.h"

/* A store with `get` and `close`. It keeps no file open between calls. Borrows the label. */
ChunkStore *zarr_chunk_input_open(const ZarrNode *node, const char *label, Error *error);

/* As DatasetFormat.open_source and read_strings. */
Source *zarr_open_source(Variable *variable, const Source *layout, StringList *holders,
                         Error *error);
bool zarr_read_strings(Variable *variable, Stretch *stretch, Text *strings, Error *error);

#endif
