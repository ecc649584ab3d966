/* Says what a netCDF output lacks of its inputs' grid, and how to give it that. */
#ifndef FORMATS_CF_LOST_GRID_H
#define FORMATS_CF_LOST_GRID_H

#include "formats/dataset/dataset.h"
#include "formats/metadata/axes.h"

/* Adds a line if an input has a projection, or auxiliary latitudes and longitudes, that hold for
 * the result, and the output does not name them or names others. Those that need more than
 * `memory` to be compared count as others. */
bool cf_add_lost_grid(Text *lines, Variable *output, const Axes *axes, int64_t memory,
                      Error *error);

/* Whether that is such a line, from a part, and the merge has been given the attributes for it. */
bool cf_settles_lost_grid(Variable *output, const char *line);

#endif
