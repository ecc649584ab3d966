/* The words of a figure. */
#ifndef FORMATS_PICTURE_CAPTION_H
#define FORMATS_PICTURE_CAPTION_H

#include "formats/sink.h"

/* All zeros may be freed. */
typedef struct {
    Text title;
    Text source; /* the job that made it, and the coordinates of what has just one element */
    Text values; /* their name and units, as far as those are known */
} Caption;

/* Whatever the result, call caption_free. */
bool caption_write(Caption *caption, const OutputOptions *options, const Result *result,
                   Error *error);

void caption_free(Caption *caption);

/* Adds any bytes as one line of UTF-8, and of a very long text only the start. */
void caption_add_text(Text *out, const char *text);

/* Adds them in parentheses, unless they say nothing. */
void caption_add_units(Text *out, const char *units);

#endif
