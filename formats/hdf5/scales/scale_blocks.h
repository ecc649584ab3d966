/* Reads and writes stretches of one-dimensional datasets, of numbers or of strings. */
#ifndef FORMATS_HDF5_SCALE_BLOCKS_H
#define FORMATS_HDF5_SCALE_BLOCKS_H

#include "formats/hdf5/guards/guards.h"
#include "formats/metadata/metadata.h"

enum { SCALE_BLOCK_BYTES = 1 << 20 };

/* Reads values as `type`, in the stretch's own order. Shortens the stretch until its strings fit in
 * SCALE_BLOCK_BYTES, or it has only one. Afterwards call h5_free_strings. */
bool h5_read_stretch(hid_t scale, Stretch *stretch, hid_t type, void *values);

/* The stretch must run forwards. */
bool h5_write_stretch(hid_t scale, Stretch stretch, hid_t type, const void *values);

/* Does nothing unless the values are strings of variable length. */
void h5_free_strings(hid_t type, void *values, int64_t count);

/* Checks the chunks behind a stretch, with a survey that h5_check_storage has made of the scale. */
bool h5_audit_stretch(hid_t scale, Stretch stretch, Survey *survey, const char *label,
                      Error *error);

#endif
