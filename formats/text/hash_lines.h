/* A line such as #1001,2.5,3 may be a row that was commented out, or one whose label begins with #.
 * Unless hash= says which, the table's first column has to tell. */
#ifndef FORMATS_TEXT_HASH_LINES_H
#define FORMATS_TEXT_HASH_LINES_H

#include "core/warnings.h"
#include "formats/text/rows.h"

/* The lines that are probably comments, but could be rows. Start with zeros. */
typedef struct {
    int64_t count;
    int64_t first; /* its offset */
} HashLines;

/* For a line of the reader's piece that is NO_ROW. Fails with ERROR_DATA if it is as likely a row
 * as a comment. */
bool hash_line_check(RowReader *reader, const char *line, HashLines *seen, Error *error);

/* The same for the comments right above the first row. */
bool hash_lines_check_above(const TextFile *file, const Layout *layout, HashLines *seen,
                            Error *error);

/* Warns of any that were seen, or fails if they outnumber the rows. */
bool hash_lines_report(const HashLines *seen, const TextFile *file, int64_t rows,
                       Warnings *warnings, Error *error);

#endif
