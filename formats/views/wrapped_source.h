/* The source that goes twice round a circular axis of another, so that a slice can cross its end.
 */
#ifndef FORMATS_VIEWS_WRAPPED_SOURCE_H
#define FORMATS_VIEWS_WRAPPED_SOURCE_H

#include "formats/source.h"

/* The first `period` elements along an axis, as the user sees it, and then the same again. Takes
 * `whole` over, with its metadata, unless it fails. */
Source *wrapped_source_open(Source *whole, int axis, int64_t period, Error *error);

/* Sets Source.wanted, here and in what it wraps. Accepts any source. */
void wrapped_source_want(Source *source, const Selection *wanted);

#endif
