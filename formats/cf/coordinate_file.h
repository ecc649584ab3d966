/* Reads the coordinates in one file, for comparing them. */
#ifndef FORMATS_CF_COORDINATE_FILE_H
#define FORMATS_CF_COORDINATE_FILE_H

#include "formats/metadata/coordinates.h"

/* The coordinates along a stored axis, in one of the files of an input. It may have none. */
CoordinateFile *coordinate_file_open(const Metadata *metadata, int file, int stored_axis,
                                     CoordinateTraits *traits, Error *error);

/* Numbers are unpacked, and each text becomes a number that stands for it. */
bool coordinate_file_read(CoordinateFile *file, Stretch stretch, long double *values, Error *error);

/* Accepts NULL. */
void coordinate_file_close(CoordinateFile *file);

#endif
