/* CDO takes a scalar coordinate only as a level, or as one of a point's latitude and longitude, and
 * an auxiliary one along time only as a place. It warns of any other that a variable's
 * `coordinates` names, and may then lose the grid. */
#ifndef FORMATS_CF_OTHER_COORDINATES_H
#define FORMATS_CF_OTHER_COORDINATES_H

#include "formats/dataset/dataset.h"

/* Moves those others to the file's `coordinates`, where xarray finds them, and to the variable's
 * REFERENCE_OTHERS, which says whose they are. Those along time are also hidden from CDO, which
 * would take them for data. For a variable at the root of an output, once it has its companions.
 * Call these within dataset_enter. */
bool cf_set_others_apart(Variable *output, Error *error);

/* Has CDO pass over the variable. It still warns of dates: every spelling of their units that it
 * overlooks is one that UDUNITS cannot read, or xarray cannot write. */
bool cf_hide_from_cdo(Variable *variable);

/* Undoes that hiding, in a variable that has taken the attributes of such a coordinate. */
bool cf_reveal(Variable *copy);

/* Takes the name out of the variable's lists of coordinates. */
bool cf_disown(Variable *variable, const char *name, Error *error);

/* Has no variable or group name the scalar at `path` any more. Adds to `unused` what only that
 * names, such as its bounds. */
bool cf_disown_scalar(Dataset *dataset, const char *path, StringList *unused, Error *error);

#endif
