/* The state of layout_find, which layout_doubts.c looks over once a layout is found. */
#ifndef FORMATS_TEXT_LAYOUT_SEARCH_H
#define FORMATS_TEXT_LAYOUT_SEARCH_H

#include "formats/text/layout.h"
#include "formats/text/sample.h"

typedef struct {
    Layout *layout;
    Sample *sample;
    const TextItems *items;
    Survey survey[SAMPLE_LINES];
    int64_t numeric_columns;
    int first_row; /* in the sample */
} Search;

static inline bool is_row(const Search *self, int number)
{
    return number >= self->first_row && !self->sample->line[number].is_comment;
}

/* Fails with ERROR_DATA if the lines may well mean another table. Notes in the layout if its first
 * row seems to be a header. */
bool layout_check_doubts(const Search *self, Error *error);

#endif
