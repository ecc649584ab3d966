/* Follows the inputs' dimensions through broadcasts and reductions to the axes of a result. */
#ifndef FORMATS_AXES_H
#define FORMATS_AXES_H

#include "core/text.h"
#include "formats/source.h"

enum { MOST_DIMENSIONS = 32, AXIS_ABSENT = -1, AXIS_AMBIGUOUS = -2 };

typedef struct {
    int64_t extent;
    bool lost_coordinates;
    int dimensions; /* of inputs, that lie along it; the first names it */
    const Dimension *dimension[MOST_DIMENSIONS];
} Axis;

typedef struct {
    int rank;
    Axis axis[MAX_RANK];
} Axes;

void axes_of_source(Axes *axes, const Source *source);

/* NULL if it has none. */
const char *axis_name(const Axis *axis);

/* The axis with the first `length` bytes of `name`, or AXIS_ABSENT or AXIS_AMBIGUOUS. */
int axes_find(const Axes *axes, const char *name, int length);

/* "(time, ?, lon)". */
void axes_add_names(const Axes *axes, Text *out);

/* Fails with ERROR_DATA if broadcasting would pair a dimension of one with another axis than the
 * one of that name in the other. */
bool axes_check_order(const Axes *a, const char *a_label, const Axes *b, const char *b_label,
                      Error *error);

/* NumPy's broadcast of `other` into `axes`, whose extents must allow it. */
void axes_broadcast(Axes *axes, const Axes *other);

/* Drops the axes whose bits are set, or with `keep` leaves them one element and only their names.
 */
void axes_fold(Axes *axes, uint32_t folded, bool keep);

#endif
