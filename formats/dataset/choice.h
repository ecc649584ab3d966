/* Finds the variable that a name means, or explains why there is none. */
#ifndef FORMATS_DATASET_CHOICE_H
#define FORMATS_DATASET_CHOICE_H

#include "formats/dataset/dataset.h"
#include "formats/names/array_name.h"

/* The named array or group, or the root. Fails with ERROR_NOT_FOUND, suggesting a near name. */
Variable *dataset_look_up(Dataset *dataset, ArrayName *name, Error *error);

/* The named array, or the only numeric one in the named group that is no companion of another,
 * whose path it then puts in the name. Fails with ERROR_DATA unless it holds numbers. */
Variable *dataset_choose(Dataset *dataset, ArrayName *name, Error *error);

/* The rest is for formats that look names up themselves. */

/* Sets ERROR_NOT_FOUND for a name that is not among the contents of the root. */
void choice_explain_absence(const Contents *contents, const ArrayName *name, Error *error);

/* How likely it is to be what a bare group means. Only the likeliest kind that is there counts. */
typedef enum { FIT_DANGLING, FIT_OTHER, FIT_ENUM, FIT_NUMBERS } Fit;

/* All zeros is none. */
typedef struct {
    int count;
    bool is_series; /* their paths differ only in a number at the end */
    /* The largest and another do, after an underscore, as in data_000002. */
    bool has_parts;
    const char *largest; /* the first of those with the most bytes */
    double bytes;
    Text listed;
} Candidates;

void candidates_add(Candidates *candidates, const char *path, double bytes);

/* Unless `are_listed` is false, puts the likeliest in the name, or fails if there is not just one.
 * Warns if a dangling link lies beside it. Frees the candidates in any case. */
bool candidates_choose(Candidates by_fit[FIT_NUMBERS + 1], bool are_listed, ArrayName *name,
                       Error *error);

#endif
