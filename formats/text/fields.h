/* Cuts a line into its cells. Lines with quotes go through libcsv, which is loaded for the first.
 */
#ifndef FORMATS_TEXT_FIELDS_H
#define FORMATS_TEXT_FIELDS_H

#include "core/library.h"
#include "core/text.h"
#include "formats/text/dialect.h"

#include <string.h>

extern const Library CSV_LIBRARY;

/* Start with zeros, and free `text` when done. */
typedef struct {
    Text text; /* the cells in turn, each terminated, without quotes and outer blanks */
    int64_t count;
    int64_t filled;    /* the count without the empty cells at the end */
    const char *fault; /* why the line is not well formed, or NULL */
} Fields;

/* `end` is at a line end or a terminator. A comment after the cells is left out. Fails only for
 * want of memory or the library. */
bool fields_split(Fields *fields, const char *line, const char *end, char separator,
                  const char *label, Error *error);

static inline const char *next_field(const char *field)
{
    return field + strlen(field) + 1;
}

/* These take a line from its first character that is not blank. */

/* Whether it has a # that could be part of a cell: no blank follows it, or it fills the cell. */
bool begins_as_hash_cell(const char *text);

/* Whether it is a comment or a Markdown fence. */
bool is_comment(const char *text, HashMeaning hash);

#endif
