/* The makers' own kinds of TIFF, whose pages tifffile arranges by headers that gpuproc does not
 * read. */
#ifndef FORMATS_TIFF_DIALECTS_H
#define FORMATS_TIFF_DIALECTS_H

#include "formats/tiff/tags.h"

/* Its name, or NULL. Sets `overrides` if it counts before an OME or ImageJ description. */
const char *dialect_of(Directory first, const char *description, bool *overrides);

#endif
