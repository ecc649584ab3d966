#include "formats/metadata/kept_coordinates.h"

#include "formats/metadata/coordinates.h"

#include <string.h>

#define OR_HDF5 ", or write .h5, which needs none"

const char JOINED_COORDINATES_DIFFER[] =
    "the files have them in different units or types; join those with 'cdo mergetime'" OR_HDF5;
static const char FILES_DIFFER[] =
    "the files of a pattern differ in them; make those alike" OR_HDF5;
static const char OPERANDS_DIFFER[] = "the operands differ in them; make those alike" OR_HDF5;
static const char INCOMPLETE[] = "an input lacks some of them; add those" OR_HDF5;
static const char OTHER_NAME[] =
    "an earlier operand gives the axis another name; put the one that has them first" OR_HDF5;

static bool agree(const Comparison *comparison)
{
    return comparison->sliced == COORDINATES_SAME && !comparison->has_other_units;
}

static bool compare_files(const Dimension *dimension, KeptCoordinates *kept, Error *error)
{
    const Metadata *owner = dimension->owner;
    if (dimension->joined || owner->files.count == 1)
        return true;
    Coordinates first;
    bool read = coordinates_open(&first, dimension, metadata_first_file(owner), INT64_MAX, error);
    for (int file = first.file;
         read && kept->carrier &&
         (file = metadata_next_file(owner, file + 1)) < owner->files.count;) {
        Coordinates own;
        Comparison comparison;
        read = coordinates_open(&own, dimension, file, INT64_MAX, error) &&
               coordinates_compare(&first, &own, &comparison, error);
        coordinates_close(&own);
        if (read && !agree(&comparison))
            *kept = (KeptCoordinates){NULL, FILES_DIFFER};
    }
    coordinates_close(&first);
    return read;
}

static bool compare_operand(const Dimension *other, KeptCoordinates *kept, Error *error)
{
    Comparison comparison;
    if (!dimensions_compare(kept->carrier, other, INT64_MAX, &comparison, error))
        return false;
    bool is_shifted =
        comparison.sliced != COORDINATES_SAME && comparison.stored == COORDINATES_SAME;
    bool is_other_period =
        comparison.is_time && !is_shifted && comparison.sliced == COORDINATES_DIFFERENT;
    if (!agree(&comparison) && !is_other_period)
        *kept = (KeptCoordinates){NULL, is_shifted ? NULL : OPERANDS_DIFFER};
    return true;
}

static bool choose_for_axis(const Axis *axis, KeptCoordinates *kept, Error *error)
{
    *kept = (KeptCoordinates){0};
    for (int i = 0; i < axis->dimensions && !kept->carrier && !axis->lost_coordinates; i++) {
        const Dimension *own = axis->dimension[i];
        if (own->has_coordinates && strcmp(own->name, axis_name(axis)) == 0)
            *kept = (KeptCoordinates){own, NULL};
        else if (own->has_coordinates || own->has_odd_coordinates)
            kept->loss = own->has_coordinates ? OTHER_NAME : INCOMPLETE;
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
