/* Where an array lacks values because something behind it ends early, as the source of a virtual
 * dataset does after an aborted acquisition. */
#ifndef FORMATS_METADATA_SHORTFALL_H
#define FORMATS_METADATA_SHORTFALL_H

#include "core/warnings.h"
#include "formats/metadata/metadata.h"

/* Shortfall.axis for a numbered series of sources. */
enum { SERIES_AXIS = -1 };

typedef struct {
    char *source; /* its name, for messages */
    int axis;     /* of the source, along which it is short */
    int64_t held, expected;
    bool is_refused; /* reading there is an error; otherwise it gives fill values */
    bool is_stale;   /* the source is virtual and has grown, but is read as it was saved */
    /* For each stored axis of the array: rising indexes, among which are all that lack values. */
    Stretch place[MAX_RANK];
} Shortfall;

/* All zeros is an empty one. */
typedef struct {
    Shortfall *item;
    int count;
} Shortfalls;

/* The fewest evenly spaced indexes that include both. Both rise, and `a` may be empty. */
Stretch stretch_cover(Stretch a, Stretch b);

/* Adds a copy, or widens the one that has the same cause; or any, if there are very many. `rank` is
 * the array's. False if memory ran out. */
bool shortfalls_add(Shortfalls *all, const Shortfall *more, int rank);

/* The array that has them. */
typedef struct {
    const char *label;
    int rank;
    bool reversed;
    const Stretch *taken; /* along each stored axis, rising; NULL for everything */
    bool is_read;         /* so that what is refused needs no warning */
} ShortArray;

/* Adds one warning if anything that is taken lacks values. Fails as warnings_add does. */
bool shortfalls_warn(const Shortfalls *all, const ShortArray *array, Warnings *warnings,
                     Error *error);

void shortfalls_free(Shortfalls *all);

#endif
