/* Reads what the attributes of coordinates say of their meaning. */
#ifndef FORMATS_CF_COORDINATE_TRAITS_H
#define FORMATS_CF_COORDINATE_TRAITS_H

#include "formats/dataset/dataset.h"
#include "formats/metadata/coordinates.h"

/* Sets the units, the standard name and the axis. */
void cf_read_meaning(Variable *variable, CoordinateTraits *traits);

/* Whether both lack units, or have the same in any spelling. */
bool cf_same_units(Variable *a, Variable *b);

/* For coordinates of that name. */
bool cf_holds_times(Variable *variable, const char *name);

/* Whether it is one row of dates. Accepts NULL. */
bool cf_is_row_of_dates(Variable *variable);

/* Whether it has dates or durations in int64, where NOT_A_TIME is a missing one. */
bool cf_may_hold_nat(Variable *variable);

#endif
