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

static inline bool begins_number(char c)
{
    return is_digit(c) || c == '-';
}

/* Stores the wanted cells of the row at `line` in a Piece, and of those after it that begin with a
 * number, up to `most` in all. Moves `line` past them, and returns how many. It stops at a row that
 * needs fields_split, whether that is faulty or only unusual, and may have stored a part of it. */
int64_t plain_rows_read(const char **line, int64_t most, const Layout *layout, const Wanted *wanted,
                        char *out);

#endif
