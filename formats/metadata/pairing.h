/* Arrays are paired by position. These checks tell when their coordinates say otherwise. */
#ifndef FORMATS_METADATA_PAIRING_H
#define FORMATS_METADATA_PAIRING_H

#include "core/warnings.h"
#include "formats/metadata/axes.h"
#include "formats/names/array_name.h"

typedef enum {
    ALIGN_COORDINATES, /* the same coordinates in another order are refused; others get a warning */
    ALIGN_POSITION,    /* nothing is checked */
    ALIGN_WARN,        /* both get a warning */
} AlignRule;

typedef struct {
    AlignRule rule;
    Warnings *warnings;
    int64_t memory; /* coordinates that need more than this to be read get a warning instead */
} Pairing;

/* For two axes that are walked together. A difference counts only if it is there both as stored and
 * after the user's slices, and on a time axis only another order does, or dates that meet the wrong
 * steps of a climatology. Fails with ERROR_DATA. */
bool pairing_check_axis(const Pairing *pairing, const Axis *a, const Axis *b, Error *error);

/* For an array of indexes that lies along dates, and picks the steps of a climatology. `index` has
 * its elements, of which none is negative. */
bool pairing_check_lookup(const Pairing *pairing, const Axes *table, int axis, const Axes *indexes,
                          const int64_t *index, Error *error);

/* As pairing_check_axis, for all the axes that broadcasting pairs, and for the auxiliary
 * coordinates on them. */
bool pairing_check_broadcast(const Pairing *pairing, const Axes *a, const Axes *b, Error *error);

/* The same for two operands' dimensions of one name, if an index has dropped either and each has
 * one element left. Accepts NULL. */
bool pairing_check_indexed(const Pairing *pairing, const Metadata *a, const Metadata *b,
                           Error *error);

/* The same between the files of a pattern, along the axes that are not joined; times may differ
 * only if the files are stacked. Also warns if the joined coordinate repeats or turns back, unless
 * that is the first axis and join= is given, or a later one and the rule is
 * ALIGN_POSITION. Refuses times of different calendars. Accepts a NULL pattern. */
bool pairing_check_files(const Pairing *pairing, const Metadata *pattern, const Join *join,
                         Error *error);

#endif
