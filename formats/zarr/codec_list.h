/* Turns the codecs that an array's metadata lists into a chain. */
#ifndef FORMATS_ZARR_CODEC_LIST_H
#define FORMATS_ZARR_CODEC_LIST_H

#include "formats/zarr/node.h"

/* For a node that has its type and `chunks`. These fill in its layout and `filters`, and note any
 * obstacle. If it is sharded, `chunks` become those inside a shard. */
bool zarr_read_codecs_2(ZarrNode *node, Json *document, bool is_fortran_order, Error *error);
bool zarr_read_codecs_3(ZarrNode *node, Json *document, Error *error);

/* Readies the chain of a copy of the node's layout, which must then stay in its place. Fails with
 * ERROR_UNAVAILABLE for an obstacle or a missing library. */
bool zarr_load_codecs(const ZarrNode *node, ChunkLayout *layout, const char *label, Error *error);

#endif
