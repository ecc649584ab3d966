/* Coordinates that a job works out, such as the months of a climatology. They are a dataset in
 * memory, so they are sliced, compared and written as those of a file are. */
#ifndef FORMATS_METADATA_MADE_COORDINATES_H
#define FORMATS_METADATA_MADE_COORDINATES_H

#include "core/arena.h"
#include "formats/metadata/axes.h"

/* All that it points to must live as long as the arena. */
typedef struct {
    const char *name;
    int64_t count;
    const double *values;
    DType dtype;               /* in which those and the bounds are stored; they must fit it */
    const char *const *labels; /* texts in the place of the values, or NULL */
    const double *bounds;      /* two for each value, or NULL */
    bool is_climatology;       /* CF's `climatology` names the bounds */
    /* If set, they take the attributes of its coordinates, and are unlimited if it is. The values
     * are then in the units of the first file that it takes from, as Coordinates reads them. */
    const Dimension *like;
    const char *const *attributes; /* name, text, name, text, ..., NULL; or NULL */
    bool unlimited;
} MadeCoordinates;

/* Makes `axis` a new one with these coordinates. Reads no file. */
bool axis_make_coordinates(Axis *axis, const MadeCoordinates *made, Arena *arena, Error *error);

#endif
