/* What the numbers of a time coordinate stand for. units_read_times gives the scale. */
#ifndef FORMATS_TIME_TIME_SCALE_H
#define FORMATS_TIME_TIME_SCALE_H

#include "formats/time/date_text.h"

typedef enum {
    COUNTS_SECONDS,
    COUNTS_MONTHS, /* as in CDO: whole months of the calendar, and a fraction of the next */
    SPELLS_DAYS,   /* CDO's absolute times, such as 19910131.25 */
} Counting;

typedef struct {
    Calendar calendar; /* a known one */
    Counting counting;
    long double unit; /* in seconds or months */
    WrittenDate epoch;
    Instant origin; /* of the epoch */
    bool is_single; /* the numbers are stored as float32 */
} TimeScale;

/* What is a whole second but for the rounding of its type becomes one. NaN if the value is no time.
 */
Instant time_instant(const TimeScale *scale, long double value);

/* The reverse. */
long double time_value(const TimeScale *scale, Instant instant);

/* False if the value is no time. */
bool time_date(const TimeScale *scale, long double value, Date *date);

/* As date_text; or the number, if that is no time. */
DateText time_text(const TimeScale *scale, long double value);

#endif
