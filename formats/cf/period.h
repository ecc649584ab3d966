/* The coordinate of an axis that a reduction keeps with one element. */
#ifndef FORMATS_CF_PERIOD_H
#define FORMATS_CF_PERIOD_H

#include "core/arena.h"
#include "formats/metadata/axes.h"

/* Gives such an axis the middle of the range of its coordinates, with bounds that span all its
 * cells. Leaves any other axis alone, and one whose coordinates are text, or damaged, or would take
 * more than `memory` to read. */
bool axis_keep_period(Axis *axis, int64_t memory, Arena *arena, Error *error);

#endif
