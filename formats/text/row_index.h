/* Counts the rows of a table, and notes where some begin, so that threads can read any of them. */
#ifndef FORMATS_TEXT_ROW_INDEX_H
#define FORMATS_TEXT_ROW_INDEX_H

#include "formats/text/hash_lines.h"

/* The start of a line, and how many rows come before it. */
typedef struct {
    int64_t offset;
    int64_t row;
} RowMark;

/* Free `mark` when done. */
typedef struct {
    int64_t rows;       /* without those at the end that have only separators */
    bool ends_in_total; /* the last of them seems to sum up the others */
    int64_t piece_size; /* the greatest that a line needed */
    HashLines hash_lines;
    int64_t marks;
    RowMark *mark;
} RowIndex;

/* Fails at a line that would put the later rows in the wrong places, such as a second header. */
bool row_index_build(RowIndex *index, const TextFile *file, const Layout *layout, int threads,
                     Error *error);

/* The last mark that is not after the row. */
RowMark row_index_find(const RowIndex *index, int64_t row);

#endif
