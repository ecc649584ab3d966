/* A climatology has a step for each month, season, hour or day of the year. Dates can be checked
 * against those steps, although their coordinates have nothing in common. */
#ifndef FORMATS_METADATA_CLIMATOLOGY_H
#define FORMATS_METADATA_CLIMATOLOGY_H

#include "formats/metadata/metadata.h"
#include "formats/time/date_parts.h"

/* The part of a date that goes round, and that an axis of this name holds; or PART_COUNT. */
DatePart cyclic_part_named(const char *name);

typedef struct {
    DatePart part; /* PART_COUNT unless they are dates and a climatology */
    bool differs;  /* some date meets the step of another month, or other such part */
    DateText date; /* the first that does */
    DateText step; /* and what it meets */
} StepMatch;

/* Date number i meets the step `index[i]`, or without an index step i. A climatology is an axis
 * with a cyclic part's name, or as CDO writes it, one that is stored as just twelve dates, one in
 * each month. Both must have coordinates. Fails as coordinates_scan does. */
bool climatology_match(const Dimension *dates, const Dimension *steps, const int64_t *index,
                       int64_t memory, StepMatch *match, Error *error);

#endif
