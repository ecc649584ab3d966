/* Finds an array that a pattern reaches twice, by links or through a virtual dataset. */
#ifndef FORMATS_VIEWS_REPEATS_H
#define FORMATS_VIEWS_REPEATS_H

#include "formats/source.h"

/* Start with zeros, and call repeats_free when done. */
typedef struct {
    Text sightings;
} Repeats;

/* For each member in turn. `file` and `dataset` tell it apart unless its `metadata` does, which may
 * be NULL. False if memory ran out. */
bool repeats_add(Repeats *repeats, int member, const struct stat *file, const char *dataset,
                 const Metadata *metadata);

/* Whether a member is the same array as another, or is a source of another. If so, sets `pair` to
 * the earliest two, in order. Sharing a source is no repeat, since each may take another part. */
bool repeats_find(Repeats *repeats, int pair[2]);

void repeats_free(Repeats *repeats);

#endif
