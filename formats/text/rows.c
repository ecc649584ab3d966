#include "formats/text/rows.h"

#include "core/sizes.h"
#include "formats/text/cell.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool begins_number(char c)
{
    return is_digit(c) | (c == '-');
}

RowKind row_kind(const Layout *layout, const char *line)
{
    char separator = layout->dialect.separator;
    int64_t cells = 1;
    const char *text = line;
    for (; !is_line_end(*text) && (*text == ' ' || *text == '\t' || *text == separator); text++)
        cells += *text == separator && separator != SEPARATOR_BLANKS;
    if (is_line_end(*text))
        return cells > 1 && cells >= layout->columns ? EMPTY_ROW : NO_ROW;
    if (begins_number(*text))
        return PLAIN_ROW;
    return cells == 1 && is_comment(text) ? NO_ROW : OTHER_ROW;
}

void row_reader_close(RowReader *reader)
{
    free(reader->piece.buffer);
    text_free(&reader->fields.text);
}

static bool is_first_row(const RowReader *reader, const char *line)
{
    return piece_offset(&reader->piece, line) == reader->layout->start;
}

static const char HEADER_ADVICE[] = "; if this line is no row, give header= with its number";

static bool split_row(RowReader *reader, const char *line, Error *error)
{
    const Layout *layout = reader->layout;
    const TextFile *file = reader->piece.file;
    Fields *fields = &reader->fields;
    int64_t offset = piece_offset(&reader->piece, line);
    if (!fields_split(fields, line, line_end(line), layout->dialect.separator, file->label, error))
        return false;
    if (fields->fault)
        return text_file_fail(file, offset, error, "%s", fields->fault);
    if (fields->count >= layout->columns && fields->filled <= layout->columns &&
        (fields->count <= layout->cells || fields->filled == 0))
        return true;
    const char *advice = is_first_row(reader, line) ? HEADER_ADVICE : "";
    if (layout->dialect.separator == ',' && layout->cells == 2 && fields->count == 1)
        advice = "; if the commas are decimal ones, give decimal=comma";
    return text_file_fail(file, offset, error,
                          "has %" PRId64 " cell%s, where other rows have %" PRId64 "%s",
                          fields->count, fields->count == 1 ? "" : "s", layout->columns, advice);
}

static bool fail_cell(const RowReader *reader, const char *line, int64_t column, const char *cell,
                      CellOutcome outcome, DType dtype, Error *error)
{
    static const char *const CAUSES[] = {
        [CELL_NO_NUMBER] = "is not a number",
        [CELL_DOUBTFUL_MARK] = "leaves the decimal mark in doubt; give decimal=point or "
                               "decimal=comma, or mend the cell",
        [CELL_NO_VALUE] = "is a missing value, and there is none in ",
        [CELL_NOT_WHOLE] = "is not whole, so it is no ",
        [CELL_NOT_REAL] = "is complex; give as=complex128, and not ",
        [CELL_OUT_OF_RANGE] = "is beyond the range of ",
    };
    const Layout *layout = reader->layout;
    const char *advice = "";
    if (outcome > CELL_DOUBTFUL_MARK)
        advice = dtype_name(dtype);
    else if (outcome == CELL_NO_NUMBER && layout->is_text[column])
        advice = "; take the columns that are, as in FILE:/NAME or 'FILE[:, 1:]'";
    else if (outcome == CELL_NO_NUMBER && is_first_row(reader, line))
        advice = HEADER_ADVICE;
    const char *name = layout_column_name(layout, column);
    return text_file_fail(reader->piece.file, piece_offset(&reader->piece, line), error,
                          "'%.60s' in column %" PRId64 "%s%.60s%s %s%s", cell, column + 1,
                          *name ? " (" : "", name, *name ? ")" : "", CAUSES[outcome], advice);
}

bool row_check(RowReader *reader, const char *line, Error *error)
{
    const Layout *layout = reader->layout;
    if (!split_row(reader, line, error))
        return false;
    const char *cell = reader->fields.text.data;
    const char *word = NULL;
    int64_t word_column = 0;
    for (int64_t column = 0; column < layout->columns; column++, cell = next_field(cell)) {
        if (layout->is_text[column])
            continue;
        if (begins_number(*cell) || cell_traits(cell, layout->dialect.separator))
            return true;
        word_column = word ? word_column : column;
        word = word ? word : cell;
    }
    return !word || fail_cell(reader, line, word_column, word, CELL_NO_NUMBER, DTYPE_NONE, error);
}

bool row_is_total(const RowReader *reader)
{
    static const char *const LABELS[] = {"total", "totals", "grand total", "sum",
                                         "summe", "gesamt", "average",     "mean"};
    const char *label = reader->fields.text.data;
    size_t length = strcspn(label, ":");
    for (int i = 0; i < COUNT_OF(LABELS); i++)
        if (length == strlen(LABELS[i]) && strncasecmp(label, LABELS[i], length) == 0)
            return true;
    return false;
}

/* What each row is read for. */
typedef struct {
    Stretch columns;
    DType dtype;
    int size;
    bool is_integer;
    uint64_t limit[2]; /* of an integer's magnitude, if it is positive and if it is negative */
    const PowerOfTen *powers;
} Wanted;

static bool read_any_row(RowReader *reader, const char *line, const Wanted *wanted, char *out,
                         Error *error)
{
    if (!split_row(reader, line, error))
        return false;
    const char *cell = reader->fields.text.data;
    for (int64_t i = 0, column = 0; i < wanted->columns.count; i++, out += wanted->size) {
        for (; column < wanted->columns.first + i * wanted->columns.step; column++)
            cell = next_field(cell);
        CellOutcome outcome = cell_store(cell, &reader->layout->dialect, wanted->dtype, out);
        if (outcome != CELL_STORED)
            return fail_cell(reader, line, column, cell, outcome, wanted->dtype, error);
    }
    return true;
}

/* Rounding a float64 again is safe unless it lies halfway between two float32s. */
static bool rounds_safely(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    double size = fabs(value);
    return (bits & 0x1fffffff) != 0x10000000 && !(size > (double)FLT_MAX) &&
           !(size > 0 && size < (double)FLT_MIN);
}

/* Returns what follows the value, or NULL to leave the cell to cell_store. */
static inline __attribute__((always_inline)) const char *
store_plain(const char *text, const Dialect *dialect, const Wanted *wanted, char *out)
{
    Numeral numeral;
    const char *end = numeral_scan(text, dialect->decimal, &numeral);
    if (wanted->is_integer) {
        if (!end || numeral.exponent != 0 || numeral.digits > wanted->limit[numeral.negative])
            return NULL;
        uint64_t bits = numeral.negative ? -numeral.digits : numeral.digits;
        memcpy(out, &bits, (size_t)wanted->size);
        return end;
    }
    double value = (double)NAN;
    if (!end)
        end = text + (memcmp(text, "nan", 3) == 0 || memcmp(text, "NaN", 3) == 0 ? 3 : 0);
    else if (!numeral_to_double(&numeral, wanted->powers, &value))
        return NULL;
    if (wanted->dtype == DTYPE_FLOAT64)
        memcpy(out, &value, sizeof value);
    else if (wanted->dtype == DTYPE_FLOAT32 && rounds_safely(value))
        memcpy(out, &(float){(float)value}, sizeof(float));
    else
        return NULL;
    return end;
}

static const char *skip_blanks(const char *text, char separator)
{
    while (*text == ' ' || (*text == '\t' && separator != '\t'))
        text++;
    return text;
}

/* Returns the cell's end, or NULL if it takes fields_split to find that. */
static const char *skip_plain(const char *text, char separator)
{
    for (;; text++) {
        if ((unsigned char)*text > '#' && *text != separator)
            continue;
        if (*text == separator || is_line_end(*text) ||
            (*text == '\t' && separator == SEPARATOR_BLANKS))
            return text;
        if (*text == '"' || *text == '#' || !*text)
            return NULL;
    }
}

/* The quick way for a row of plain numbers. Returns its end, or NULL to leave it to read_any_row.
 * A cell is stored before what follows it is checked. */
static inline __attribute__((always_inline)) const char *
read_plain_row(const char *text, const Layout *layout, const Wanted *wanted, char *out)
{
    const Dialect dialect = layout->dialect;
    const char separator = dialect.separator;
    const int64_t columns = layout->columns;
    int64_t next = wanted->columns.first;
    int64_t left = wanted->columns.count;
    for (int64_t column = 1;; column++) {
        text = skip_blanks(text, separator);
        if (separator == SEPARATOR_BLANKS && is_line_end(*text))
            return NULL;
        if (column > next) {
            text = store_plain(text, &dialect, wanted, out);
            out += wanted->size;
            next = --left ? next + wanted->columns.step : columns;
        } else {
            text = skip_plain(text, separator);
        }
        if (!text)
            return NULL;
        if (column == columns)
            break;
        if (*text != separator && separator != SEPARATOR_BLANKS)
            text = skip_blanks(text, separator);
        if (*text != separator && !(*text == '\t' && separator == SEPARATOR_BLANKS))
            return NULL;
        text++;
    }
    if (is_line_end(*text))
        return text;
    text = skip_blanks(text, separator);
    text += layout->cells > columns && *text == separator && !is_line_end(*text);
    return is_line_end(*text) ? text : NULL;
}

bool rows_read(RowReader *reader, Stretch rows, Stretch columns, DType dtype, void *data,
               Error *error)
{
    bool is_integer = !dtype_is_float(dtype_part(dtype));
    const Wanted wanted = {
        columns,
        dtype,
        dtype_size(dtype),
        is_integer,
        {is_integer ? dtype_max(dtype) : 0, is_integer ? -(uint64_t)dtype_min(dtype) : 0},
        powers_of_ten()};
    Piece *piece = &reader->piece;
    char *out = data;
    for (int64_t to_skip = rows.first, left = rows.count; left > 0;) {
        if (!piece_advance(piece, error))
            return false;
        if (piece->end == piece->buffer)
            return fail(error, ERROR_DATA, "%s: changed while it was read", piece->file->label);
        for (const char *line = piece->buffer, *end; line < piece->end && left > 0;
             line = end + 1) {
            end = is_line_end(*line) ? line : NULL;
            bool is_row =
                !end && (begins_number(*line) || row_kind(reader->layout, line) != NO_ROW);
            if (is_row && to_skip-- == 0) {
                end = read_plain_row(line, reader->layout, &wanted, out);
                if (!end && !read_any_row(reader, line, &wanted, out, error))
                    return false;
                out += columns.count * wanted.size;
                to_skip = rows.step - 1;
                left--;
            }
            end = end ? end : line_end(line);
        }
    }
    return true;
}
