/* What the writer and the reader of parts offer the rest of this folder. */
#ifndef FORMATS_HDF5_PART_FILE_H
#define FORMATS_HDF5_PART_FILE_H

#include "formats/hdf5/write/output_file.h"
#include "formats/parts/part.h"

/* As they are stored. */
extern const char *const PART_KIND_NAMES[PART_KINDS];

/* Writes PART_GROUP for a result that is a part. `storage` is that of the whole result. */
bool h5_describe_part(const H5Output *output, const OutputOptions *options, const Result *result,
                      const Storage *storage, Error *error);

/* Adds the checksum, once everything in that group is written. A block has it already. */
bool h5_seal_part(const H5Output *output, Error *error);

bool h5_part_is_intact(hid_t group);

/* The sink of a part that is not a block. Call it without the lock. */
Sink *h5_states_sink_create(const OutputName *name, const Result *result, const Storage *storage,
                            KeptCoordinates *kept, Error *error);

/* A part takes the place of a whole file, so this fails with ERROR_CANNOT_CREATE if the file holds
 * anything but a part of that dataset, or holds another part of the same job. */
bool h5_check_old_part(const OutputName *name, const char *dataset, Error *error);

/* For the source `name` in `file` of any virtual dataset, which maps it to the selection `to`.
 * False if that is a link to a block, but the block has been replaced, or belongs elsewhere in the
 * result. */
bool h5_part_fits_mapping(hid_t file, const char *name, hid_t to);

/* For a file whose `dataset` is being replaced. If that is a part's block, removes the link through
 * which virtual merges would show the new one. */
bool h5_disown_block(hid_t file, const char *dataset);

/* Whether the file is that shard's part of the job in the options. Call it without the lock. */
bool h5_part_is_current(const OutputName *name, const char *dataset);

#endif
