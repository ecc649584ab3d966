/* Refusals of datasets that HDF5 would read without complaint, but as the wrong numbers. */
#ifndef FORMATS_HDF5_GUARDS_H
#define FORMATS_HDF5_GUARDS_H

#include "core/string_list.h"
#include "formats/hdf5/guards/chunk_audit.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/virtual/open_sources.h"

/* What the check learns of the storage, the sources of a virtual dataset included. */
typedef struct {
    int64_t largest_chunk; /* in decoded bytes */
    int64_t mappings;      /* of virtual datasets */
    bool narrows;          /* a source may have values that the dataset's type cannot hold */
    bool rounds_integers;  /* among those is an integer type that its float type may round */
    H5Filter without_library;
    OpenSources sources;
    ChunkAudit audit;
} Survey;

/* Fails if some of the dataset's storage is missing or short: a source of a virtual dataset, for
 * which HDF5 would give fill values, or a file of external storage, for which it would give zeros.
 * Also fails if a source is not what was mapped, if its shape or chunks cannot be true, or a chunk
 * is over 4 GiB. Adds to `files` the paths of all files that hold any of it, or a link on the way
 * to a source. `survey` starts as zeros, and is to be freed either way. */
bool h5_check_storage(hid_t dataset, const char *label, StringList *files, Survey *survey,
                      Error *error);

/* The same without a look at the sources of a virtual dataset, given its creation properties. */
bool h5_check_own_storage(hid_t dataset, hid_t creation, const char *label, StringList *files,
                          Error *error);

void survey_free(Survey *survey);

#endif
