/* Reads the coordinates in one file, for comparing them. */
#ifndef FORMATS_CF_COORDINATE_FILE_H
#define FORMATS_CF_COORDINATE_FILE_H

#include "formats/dataset/dataset.h"
#include "formats/metadata/coordinates.h"

/* Call these two within dataset_enter. */

/* The variable of that name beside the data, if it has a date for each index of the axis; or NULL.
 */
Variable *cf_open_dates(Variable *data, int axis, const char *name);

/* What lies along a dimension of the data: its own coordinates, or the auxiliary ones that it
 * stands for. */
VariableAxis cf_find_coordinates(Variable *data, const Dimension *dimension);

/* The coordinates of a dimension, in one of its owner's files. It may have none. */
CoordinateFile *coordinate_file_open(const Dimension *dimension, int file, CoordinateTraits *traits,
                                     Error *error);

/* Numbers are unpacked, and each text becomes a number that stands for it. */
bool coordinate_file_read(CoordinateFile *file, Stretch stretch, long double *values, Error *error);

/* Accepts NULL. */
void coordinate_file_close(CoordinateFile *file);

#endif
