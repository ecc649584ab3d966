/* CDO takes a scalar coordinate only as a level, or as one of a point's latitude and longitude. It
 * warns of any other that a variable's `coordinates` names, and may then lose the grid. */
#ifndef FORMATS_CF_SCALAR_COORDINATES_H
#define FORMATS_CF_SCALAR_COORDINATES_H

#include "formats/dataset/dataset.h"

/* Moves those others to the file's `coordinates`, where xarray finds them, and to the variable's
 * REFERENCE_SCALARS, which says whose they are. For a variable at the root of an output, once it
 * has its companions. Call it within dataset_enter. */
bool cf_set_scalars_apart(Variable *output, Error *error);

/* Has no variable or group name the scalar at `path` any more. Adds to `unused` what only that
 * names, such as its bounds. */
bool cf_disown_scalar(Dataset *dataset, const char *path, StringList *unused, Error *error);

#endif
