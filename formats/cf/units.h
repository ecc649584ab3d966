/* Tells whether two spellings of CF units mean the same, and converts between the common ones. */
#ifndef FORMATS_METADATA_UNITS_H
#define FORMATS_METADATA_UNITS_H

#include <stdbool.h>

/* As the attributes have them. Texts that are too long are cut. */
typedef struct {
    char name[128], calendar[32];
} Units;

typedef enum {
    UNITS_SAME,        /* also if either is empty */
    UNITS_CONVERTIBLE, /* as km and m, or times since other epochs in the standard calendars */
    UNITS_UNLIKE,      /* plainly so, as m and hPa */
    UNITS_UNKNOWN,     /* spelt differently, and nothing more can be said */
} UnitsRelation;

typedef struct {
    long double factor, offset;
} Conversion;

/* A value in `from`, times the factor plus the offset, is in `to`. Unless the units are
 * convertible, that changes nothing. `conversion` may be NULL. */
UnitsRelation units_compare(const Units *from, const Units *to, Conversion *conversion);

/* As "days since 2001-01-01" are. */
bool units_are_dates(const Units *units);

bool units_are_degrees(const Units *units);

/* Degrees east, in any of CF's spellings; and north. */
bool units_are_longitudes(const Units *units);
bool units_are_latitudes(const Units *units);

#endif
