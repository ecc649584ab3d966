#include "formats/metadata/kept_coordinates.h"

#include "formats/metadata/coordinate_comparison.h"

#include <string.h>

#define OR_HDF5 ", or write .h5, which needs none"

const char JOINED_TIMES_DIFFER[] = "the files have them in different calendars, or in units that "
                                   "are not understood; make those alike" OR_HDF5;
const char JOINED_COORDINATES_DIFFER[] =
    "the files have them in units or types that cannot be converted; make those alike" OR_HDF5;
static const char STACKED_TIMES[] =
    "the stacked files are of different times; leave out join=new" OR_HDF5;
static const char OTHER_UNITS[] =
    "the inputs spell their units differently; make those alike" OR_HDF5;
static const char INCOMPLETE[] = "an input lacks some of them; add those" OR_HDF5;
static const char UNREAD_LABELS[] =
    "its labels have over 1024 characters or a rare _Encoding; store them as strings" OR_HDF5;
const char LOSS_IN_SINGLE_ARRAY[] =
    "it is a single array; name that for a group, as in x.zarr:/data";
const char LOSS_BY_REARRANGING[] =
    "the formula sorts, picks or joins its elements; use a slice, or a pattern of files" OR_HDF5;
static const char RESHAPED[] = "the formula reshapes it or cuts it into windows; keep the axis "
                               "whole, as moveaxis and @ do" OR_HDF5;
static const char OTHER_NAME[] =
    "an earlier operand gives the axis another name; put the one that has them first" OR_HDF5;

static void drop_unless_same(const Comparison *comparison, KeptCoordinates *kept)
{
    if (comparison->sliced != COORDINATES_SAME)
        *kept = (KeptCoordinates){0};
    else if (comparison->units_relation == UNITS_UNKNOWN)
        *kept = (KeptCoordinates){NULL, OTHER_UNITS};
}

static bool compare_files(const Dimension *dimension, KeptCoordinates *kept, Error *error)
{
    Comparison comparison;
    if (dimension->joined || !kept->carrier)
        return true;
    if (!coordinates_compare_files(dimension, INT64_MAX, &comparison, error))
        return false;
    drop_unless_same(&comparison, kept);
    if (!kept->carrier && comparison.is_time && dimension->owner->is_stacked)
        kept->loss = STACKED_TIMES;
    return true;
}

static bool compare_operand(const Dimension *other, KeptCoordinates *kept, Error *error)
{
    Comparison comparison;
    if (!dimensions_compare(kept->carrier, other, INT64_MAX, &comparison, error))
        return false;
    if (!comparison.is_time || comparison.sliced != COORDINATES_DIFFERENT)
        drop_unless_same(&comparison, kept);
    return true;
}

static bool choose_for_axis(const Axis *axis, KeptCoordinates *kept, Error *error)
{
    *kept = (KeptCoordinates){NULL, !axis->is_rearranged ? NULL
                                    : axis_name(axis)    ? LOSS_BY_REARRANGING
                                                         : RESHAPED};
    for (int i = 0; i < axis->dimensions && !kept->carrier && !axis->lost_coordinates; i++) {
        const Dimension *own = axis->dimension[i];
        if (own->has_coordinates && strcmp(own->name, axis_name(axis)) == 0)
            *kept = (KeptCoordinates){own, NULL};
        else if (own->has_coordinates || own->has_odd_coordinates)
            kept->loss = own->has_coordinates ? OTHER_NAME : INCOMPLETE;
        else if (own->has_unread_labels)
            kept->loss = UNREAD_LABELS;
    }
    for (int i = 0; kept->carrier && axis->extent > 0 && i < axis->dimensions; i++) {
        const Dimension *own = axis->dimension[i];
        if (own->has_coordinates && !((own == kept->carrier || compare_operand(own, kept, error)) &&
                                      compare_files(own, kept, error)))
            return false;
    }
    return true;
}

bool coordinates_choose(const Axes *axes, KeptCoordinates *kept, Error *error)
{
    for (int axis = 0; axis < axes->rank; axis++)
        if (!choose_for_axis(&axes->axis[axis], &kept[axis], error))
            return false;
    return true;
}
