/* Chooses the chunks and filters of an output. */
#ifndef FORMATS_HDF5_OUTPUT_STORAGE_H
#define FORMATS_HDF5_OUTPUT_STORAGE_H

#include "formats/sink.h"

/* What the options say, else what the result inherits. Chunks are invented where filters or an
 * axis that can grow need them, and are cut down to the shape. Scalars and empty arrays get none.
 */
bool choose_output_storage(const OutputOptions *options, const Result *result, bool can_grow,
                           Storage *storage, Error *error);

/* What the result takes on disk if it compresses as well as any data can; 0 if its length is
 * unknown. */
double least_stored_bytes(const Storage *storage, const Result *result);

#endif
