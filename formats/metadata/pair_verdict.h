/* Whether coordinates that were compared deserve a warning or a refusal, and its words. Each
 * function returns whether the job goes on. */
#ifndef FORMATS_METADATA_PAIR_VERDICT_H
#define FORMATS_METADATA_PAIR_VERDICT_H

#include "formats/metadata/auxiliaries.h"
#include "formats/metadata/coordinate_comparison.h"
#include "formats/metadata/pairing.h"

#define BY_POSITION "give --align position"

/* What is compared, for messages. */
typedef struct {
    const char *label[2];
    const Dimension *dimension[2];
    bool is_pattern;
} Pair;

/* Sets `is_flagged` if it fails or warns, and else leaves it. */
bool pair_judge(const Pairing *pairing, const Pair *pair, const Comparison *comparison,
                bool *is_flagged, Error *error);

/* Only samples are compared, so nothing is refused. */
bool pair_judge_auxiliaries(const Pairing *pairing, const Mismatch *mismatch, bool is_pattern,
                            Error *error);

/* Turns an ERROR_DATA from reading the coordinates of that name into a warning: they do not stop a
 * job that could do without them. */
bool pair_warn_unchecked(const Pairing *pairing, const char *name, Error *error);

#endif
