/* The value of one cell, in any spelling that people and programs use. */
#ifndef FORMATS_TEXT_CELL_H
#define FORMATS_TEXT_CELL_H

#include "formats/text/dialect.h"

/* Bytes; any float64 can be written out exactly in fewer. */
enum { LONGEST_NUMBER = 1100 };

enum {
    CELL_EMPTY = 1,
    CELL_MISSING = 2, /* NA and the like */
    CELL_POINT = 4,   /* it is a number if the decimal mark is a point */
    CELL_COMMA = 8,   /* likewise for a comma */
    CELL_NUMBER = CELL_POINT | CELL_COMMA,
    CELL_COMPLEX = 16,
    CELL_ROUNDED = 32, /* a 64-bit integer that float64 lacks */
    CELL_DAMAGED = 64, /* no number, but it begins like one, or is a spreadsheet's error */
};

/* Those that apply, where the decimal mark is not yet known. */
unsigned cell_traits(const char *cell, char separator);

/* Whether text begins with what a spreadsheet shows for an error, such as #DIV/0! or #N/A. */
bool begins_as_sheet_error(const char *text);

typedef enum {
    CELL_STORED,
    CELL_NO_NUMBER,
    CELL_DOUBTFUL_MARK, /* its value depends on the decimal mark, or it needs the other one */
    CELL_NO_VALUE,      /* missing, in a type without NaN */
    CELL_NOT_WHOLE,
    CELL_NOT_REAL,
    CELL_OUT_OF_RANGE,
} CellOutcome;

/* Floats are correctly rounded, and integers exact. A missing value is NaN. */
CellOutcome cell_store(const char *cell, const Dialect *dialect, DType dtype, void *element);

#endif
