/* Writes the copy of a variable of text; see formats/dataset/verbatim.h. */
#ifndef FORMATS_ZARR_WRITE_VERBATIM_H
#define FORMATS_ZARR_WRITE_VERBATIM_H

#include "formats/zarr/write/store.h"

/* Makes a new array one of strings, and writes its chunks. If the result lacks the last axis of the
 * input, the characters along that are joined. */
bool zarr_write_verbatim(OutputStore *store, ZarrNode *array, const Result *result, Error *error);

#endif
