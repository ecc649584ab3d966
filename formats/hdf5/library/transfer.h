/* Moves a box between a dataset and dense memory, through HDF5. */
#ifndef FORMATS_HDF5_TRANSFER_H
#define FORMATS_HDF5_TRANSFER_H

#include "formats/hdf5/guards/chunk_audit.h"

typedef struct {
    hid_t dataset;
    hid_t memory_type;
    const Shape *chunks; /* rank 0 if there are none */
    const char *label;
    const int64_t *step; /* as in SourceOps; NULL for 1 along every axis */
    void *read_into;     /* NULL to write */
    const void *write_from;
    ChunkAudit *audit; /* for a read; may be NULL */
} H5Transfer;

bool h5_transfer(const H5Transfer *transfer, const Box *box, Error *error);

/* Moves only a `part` of the box, counted from its start, that touches few chunks. */
bool h5_transfer_part(const H5Transfer *transfer, const Box *box, const Box *part, Error *error);

#endif
