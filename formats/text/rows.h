/* Tells the rows of a table from its other lines, and turns their cells into elements. */
#ifndef FORMATS_TEXT_ROWS_H
#define FORMATS_TEXT_ROWS_H

#include "formats/metadata/metadata.h"
#include "formats/text/fields.h"
#include "formats/text/layout.h"
#include "formats/text/numeral.h"

typedef enum {
    NO_ROW,    /* blank, or a comment */
    EMPTY_ROW, /* only separators */
    PLAIN_ROW, /* it begins like a number */
    OTHER_ROW,
} RowKind;

RowKind row_kind(const Layout *layout, const char *line);

/* For one thread. Start with the piece, the layout and zeros, and end with row_reader_close. */
typedef struct {
    Piece piece;
    const Layout *layout;
    Fields fields;
} RowReader;

void row_reader_close(RowReader *reader);

/* Fails unless a line of the piece has the table's cells, and is more than words. */
bool row_check(RowReader *reader, const char *line, Error *error);

/* Whether a row is labelled as a summary of the others. */
bool row_is_total(const char *line);

/* Fills `data` with some columns of some rows, which are counted from the piece's offset. Only
 * those cells need be numbers. */
bool rows_read(RowReader *reader, Stretch rows, Stretch columns, DType dtype, void *data,
               Error *error);

#endif
