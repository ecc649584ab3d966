/* Compares auxiliary coordinates, such as two-dimensional latitudes or NeXus's axes, by samples. */
#ifndef FORMATS_METADATA_AUXILIARIES_H
#define FORMATS_METADATA_AUXILIARIES_H

#include "formats/cf/auxiliary_file.h"
#include "formats/metadata/axes.h"
#include "formats/metadata/coordinate_comparison.h"

/* The first two that differ, both as stored and after the slices. */
typedef struct {
    Relation relation; /* the same if there are none; never reordered */
    const char *label[2];
    char name[2][AUXILIARY_NAME_CAPACITY];
    const Dimension *mirrored; /* of the second */
} Mismatch;

/* For axes that broadcasting pairs: compares the first input on each side that has any. They are
 * matched by name, or as latitudes or longitudes; those along a joined axis are left out. Both
 * functions fail with ERROR_DATA for damage, or if reading would take more than `memory`. */
bool auxiliaries_compare(const Axes *a, const Axes *b, int64_t memory, Mismatch *mismatch,
                         Error *error);

/* Compares the other files of a pattern with its first. */
bool auxiliaries_compare_files(const Metadata *pattern, int64_t memory, Mismatch *mismatch,
                               Error *error);

#endif
