/* The dates from which CF's times are counted. */
#ifndef FORMATS_METADATA_EPOCHS_H
#define FORMATS_METADATA_EPOCHS_H

#include <stdbool.h>

typedef struct {
    const char *date;     /* such as "2001-1-1" or "2001-01-01T06:00:00+01:00" */
    const char *calendar; /* empty for the standard one */
} Epoch;

/* By any of their names, in any letter case. */
bool calendars_are_same(const char *a, const char *b);

/* Sets `seconds` to how much later `a` is than `b`. False if that is not known: beyond the standard
 * and proleptic Gregorian calendars, they must be in one month of one calendar. */
bool epochs_subtract(Epoch a, Epoch b, long double *seconds);

#endif
