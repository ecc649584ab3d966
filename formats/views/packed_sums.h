/* Sums of packed 16-bit integers along the first axis, which add the stored numbers and unpack each
 * sum once. The rows are cut into runs that have one packing each. */
#ifndef FORMATS_VIEWS_PACKED_SUMS_H
#define FORMATS_VIEWS_PACKED_SUMS_H

#include "formats/source.h"

typedef struct {
    Source *packed;
    bool skips_missing; /* else a sum that takes in a missing value is NaN */
    int64_t runs;
    const int64_t *end; /* of each run */
} PackedRuns;

/* The number of runs, or 0 if the source cannot be summed like this, or would not gain by it.
 * Writes their ends unless `end` is NULL. */
int64_t packed_runs_find(const Source *packed, int64_t *end);

/* Fills `data` with a complex128 for each element of the box, whose first axis counts runs: the sum
 * of the values that are not missing, and how many those are. Needs no other memory. */
bool packed_runs_sum(const PackedRuns *runs, const Box *box, void *data, Error *error);

#endif
