/* xarray stores NaT, a missing date or duration, as the least int64, and no attribute says so. Such
 * times stay integers, since a float would round nanoseconds, so NaT can only be warned of. */
#ifndef FORMATS_VIEWS_NAT_WATCH_H
#define FORMATS_VIEWS_NAT_WATCH_H

#include "formats/source.h"

/* A source of the same values, whose source_finish warns if one that was read is NaT. Takes `times`
 * over, also if it fails; returns it as it is unless it may hold any. Accepts NULL. */
Source *nat_watch_open(Source *times, Warnings *warnings, Error *error);

#endif
