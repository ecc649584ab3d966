/* The first lines of a text, from which its dialect and layout are worked out. */
#ifndef FORMATS_TEXT_SAMPLE_H
#define FORMATS_TEXT_SAMPLE_H

#include "formats/text/fields.h"
#include "formats/text/text_file.h"

enum { SAMPLE_LINES = 500 };

/* A line that is not blank. Of several comments together only the last is kept, without its #. */
typedef struct {
    int64_t offset;
    int64_t first_offset; /* of the comments that it stands for, but those that are declared */
    size_t start, end;    /* in the sample's text */
    bool is_comment;
    bool follows_blank;
    bool is_declared; /* header= says that it is no row */
    bool is_typical;  /* it is among the last that hold something, which are mostly rows */
} SampleLine;

typedef struct {
    const TextFile *file;
    HashMeaning hash;
    Text text;
    Fields fields; /* of the line that was last surveyed */
    int count;
    SampleLine line[SAMPLE_LINES];
} Sample;

Sample *sample_take(const TextFile *file, const TextItems *items, Error *error);

/* Accepts NULL. */
void sample_free(Sample *sample);

/* What a line holds when it is cut at some separator. */
typedef struct {
    int64_t cells, filled; /* as in Fields */
    int64_t values;        /* numbers, and words such as NA */
    int64_t damaged;
    int64_t words; /* the other cells that are not empty */
} Survey;

/* Leaves the cells in the sample's `fields`. */
bool sample_survey(Sample *sample, int number, char separator, Survey *survey, Error *error);

static inline const char *sample_text(const Sample *sample, int number)
{
    return sample->text.data + sample->line[number].start;
}

/* The separator that most of the typical lines suggest, unless the items or the text name one. */
bool sample_find_separator(Sample *sample, const TextItems *items, char *separator, Error *error);

#endif
