/* Where the rows of a table begin, and what its columns are. Only its first lines are looked at. */
#ifndef FORMATS_TEXT_LAYOUT_H
#define FORMATS_TEXT_LAYOUT_H

#include "core/text.h"
#include "formats/text/dialect.h"
#include "formats/text/text_file.h"

typedef struct {
    Dialect dialect;
    int64_t start;          /* the offset of the first row */
    int64_t comments_start; /* that of the comments right above it; else the same */
    int64_t columns;
    int64_t cells;        /* a row may have up to so many, if those beyond the columns are empty */
    int64_t longest_line; /* of the first ones */
    bool seems_numbered;  /* the first row may be a header that numbers the columns */
    bool seems_labelled;  /* or one whose names are numbers, but for the first */
    bool has_commented_names;
    bool *is_text;   /* for each column */
    uint8_t *traits; /* for each column: those of cell.h that any of its first cells has */
    /* A terminated name for each column, and so again for each further line of the header. Empty
     * if there is none. */
    Text names;
} Layout;

/* Fails with ERROR_DATA if there is no table, or more than one way to read it. Free the layout
 * whatever the result. */
bool layout_find(Layout *layout, const TextFile *file, const TextItems *items, Error *error);
void layout_free(Layout *layout);

/* Empty if it has none. */
const char *layout_column_name(const Layout *layout, int64_t column);

/* By its name in any line of the header; the letter case counts only if it tells columns apart. */
bool layout_find_column(const Layout *layout, const char *name, const char *label, int64_t *column,
                        Error *error);

#endif
