/* The quick way through a row: in place, and without cutting it into cells first. */
#ifndef FORMATS_TEXT_PLAIN_ROW_H
#define FORMATS_TEXT_PLAIN_ROW_H

#include "formats/metadata/metadata.h"
#include "formats/text/layout.h"
#include "formats/text/numeral.h"

/* What each row is read for. */
typedef struct {
    Stretch columns;
    DType dtype;
    int size;
    bool is_integer;
    uint64_t limit[2]; /* of an integer's magnitude, if it is positive and if it is negative */
    const PowerOfTen *powers;
} Wanted;

Wanted cells_wanted(Stretch columns, DType dtype);

/* Stores the wanted cells of a line of a Piece, and returns the line's end. NULL leaves the row to
 * fields_split, whether it is faulty or only unusual; `out` may then hold anything. */
const char *plain_row_read(const char *text, const Layout *layout, const Wanted *wanted, char *out);

#endif
