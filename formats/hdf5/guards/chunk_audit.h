/* Checks the chunks that HDF5 is about to decode. It takes whatever size its filters give, so it
 * would read on past a short chunk, and allocate without limit for a long one. */
#ifndef FORMATS_HDF5_CHUNK_AUDIT_H
#define FORMATS_HDF5_CHUNK_AUDIT_H

#include "formats/hdf5/virtual/mappings.h"

/* h5_check_storage fills in the mapping. */
typedef struct {
    Mapping mapping;
    uint64_t *passed; /* hashes of recent chunks, so that each is checked about once */
} ChunkAudit;

/* Runs h5_check_decoded_size on the chunks behind the elements that `space` selects, in `dataset`
 * or in its sources, and fails if those do not fit a source. Does nothing with an HDF5
 * before 1.10.7. */
bool chunk_audit_run(ChunkAudit *audit, hid_t dataset, hid_t space, const char *label,
                     Error *error);

void chunk_audit_free(ChunkAudit *audit);

#endif
