/* PNG output: a 2-D result as a heat map, and a 1-D one as a line plot. */
#ifndef FORMATS_PICTURE_PICTURE_H
#define FORMATS_PICTURE_PICTURE_H

#include "formats/names/output_name.h"

/* Fails with ERROR_USAGE if the result cannot be drawn, and ERROR_UNAVAILABLE without libpng. */
Sink *picture_create(const OutputName *name, const Result *result, Error *error);

/* Loads libpng. NULL if it is missing, or was left out of the build. */
const char *png_library_version(void);

/* What to install if so. */
extern const char PNG_PACKAGE[];

#endif
