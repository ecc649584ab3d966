/* Tells whether two spellings of CF units mean the same, and converts between the common ones. */
#ifndef FORMATS_CF_UNITS_H
#define FORMATS_CF_UNITS_H

#include "formats/time/time_scale.h"

/* As the attributes have them. Texts that are too long are cut. */
typedef struct {
    char name[128], calendar[32];
    bool is_single; /* the numbers are stored as float32 */
} Units;

typedef enum {
    UNITS_SAME,        /* also if either is empty */
    UNITS_CONVERTIBLE, /* as km and m, or times since other epochs in one calendar */
    UNITS_UNLIKE,      /* plainly so, as m and hPa */
    UNITS_UNKNOWN,     /* spelt differently, and nothing more can be said */
} UnitsRelation;

typedef struct {
    long double factor, offset;
    bool rebases; /* then the scales take the place of those */
    TimeScale from, to;
} Conversion;

/* Unless the units are convertible, the conversion changes nothing. It may be NULL. The standard
 * and the proleptic Gregorian calendar count as one here; see calendars_agree_from. */
UnitsRelation units_compare(const Units *from, const Units *to, Conversion *conversion);

long double units_convert(const Conversion *conversion, long double value);

bool units_convert_nothing(const Conversion *conversion);

/* As "days since 2001-01-01" are. */
bool units_are_dates(const Units *units);

/* As "days" are. */
bool units_are_durations(const Units *units);

/* False unless they are dates, with a unit, an epoch and a calendar that are understood. */
bool units_read_times(const Units *units, TimeScale *scale);

bool units_are_degrees(const Units *units);

/* Degrees east, in any of CF's spellings; and north. */
bool units_are_longitudes(const Units *units);
bool units_are_latitudes(const Units *units);

#endif
