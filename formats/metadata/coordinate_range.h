/* From where to where coordinates run, for `info`. */
#ifndef FORMATS_METADATA_COORDINATE_RANGE_H
#define FORMATS_METADATA_COORDINATE_RANGE_H

#include "formats/metadata/metadata.h"
#include "formats/time/date_text.h"

typedef struct {
    const char *name;
    DateText
        end[2]; /* the first and the last; or if they are not in order, the least and greatest */
    bool are_dates, are_unordered;
} CoordinateRange;

typedef struct {
    int count;
    CoordinateRange item[MAX_RANK];
} CoordinateRanges;

/* Leaves out coordinates that are texts, empty or damaged, or that need more than `memory`. Of very
 * long ones it reads only the ends. Borrows the names. Accepts NULL. */
bool coordinate_ranges_find(const Metadata *metadata, int64_t memory, CoordinateRanges *ranges,
                            Error *error);

#endif
