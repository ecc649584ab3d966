/* Follows the inputs' dimensions through broadcasts and reductions to the axes of a result. */
#ifndef FORMATS_METADATA_AXES_H
#define FORMATS_METADATA_AXES_H

#include "formats/source.h"

enum { MOST_DIMENSIONS = 32 };

typedef struct {
    int64_t extent;
    bool lost_coordinates;
    int dimensions; /* of inputs, that lie along it; the first names it */
    const Dimension *dimension[MOST_DIMENSIONS];
    bool is_rearranged; /* it lost its coordinates by having its elements picked, joined or reshaped
                         */
    bool is_folded;     /* or else by a reduction, so that they still say what it spans */
    const Dimension *unnamed; /* the first along it that has no name, but may have auxiliaries */
} Axis;

typedef struct {
    int rank;
    Axis axis[MAX_RANK];
} Axes;

void axes_of_source(Axes *axes, const Source *source);

/* NULL if it has none. */
const char *axis_name(const Axis *axis);

/* Finds the axis with the first `length` bytes of `name`. Fails with ERROR_DATA unless there is
 * just one. */
bool axes_look_up(const Axes *axes, const char *name, int length, int *axis, Error *error);

/* Fails with ERROR_DATA if broadcasting would pair a dimension of one with another axis than the
 * one of that name in the other. */
bool axes_check_order(const Axes *a, const char *a_label, const Axes *b, const char *b_label,
                      Error *error);

/* NumPy's broadcast of `other` into `axes`, whose extents must allow it. */
void axes_broadcast(Axes *axes, const Axes *other);

/* Drops the axes whose bits are set, or with `keep` leaves them one element and only their names.
 */
void axes_fold(Axes *axes, uint32_t folded, bool keep);

/* Marks an axis whose elements no longer follow its coordinates. */
void axis_rearrange(Axis *axis);

/* Marks a new axis, without a name, that is made of the elements of another. */
void axis_reshape(Axis *axis, const Axis *from);

#endif
