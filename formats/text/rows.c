#include "formats/text/rows.h"

#include "core/sizes.h"
#include "formats/text/cell.h"
#include "formats/text/plain_row.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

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
    return cells == 1 && is_comment(text, layout->dialect.hash) ? NO_ROW : OTHER_ROW;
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
    if (layout->dialect.separator == ',' && layout->cells == 2 && fields->count == 1 &&
        begins_number(*line))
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
        [CELL_DOUBTFUL_MARK] = "leaves the decimal mark in doubt; give decimal=point or comma",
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

bool row_check(RowReader *reader, const char *line, Error *error)
{
    const Layout *layout = reader->layout;
    Stretch numeric = {0, 1, 1};
    while (numeric.first < layout->columns - 1 && layout->is_text[numeric.first])
        numeric.first++;
    Wanted wanted = cells_wanted(numeric, DTYPE_FLOAT64);
    if (plain_rows_read(&line, 1, layout, &wanted, (char[sizeof(double)]){0}))
        return true;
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

bool row_is_total(const char *line)
{
    static const char *const LABELS[] = {"total", "totals", "grand total", "sum",
                                         "summe", "gesamt", "average",     "mean"};
    const char *label = line + strspn(line, " \t\",;|");
    for (int i = 0; i < COUNT_OF(LABELS); i++)
        if (strncasecmp(label, LABELS[i], strlen(LABELS[i])) == 0 &&
            strchr(": \t\",;|", label[strlen(LABELS[i])]))
            return true;
    return false;
}

bool rows_read(RowReader *reader, Stretch rows, Stretch columns, DType dtype, void *data,
               Error *error)
{
    const Wanted wanted = cells_wanted(columns, dtype);
    Piece *piece = &reader->piece;
    char *out = data;
    for (int64_t to_skip = rows.first, left = rows.count; left > 0;) {
        if (!piece_advance(piece, error))
            return false;
        if (piece->end == piece->buffer)
            return fail(error, ERROR_DATA, "%s: changed while it was read", piece->file->label);
        for (const char *line = piece->buffer; line < piece->end && left > 0;) {
            if (row_kind(reader->layout, line) == NO_ROW || to_skip-- > 0) {
                line = line_end(line) + 1;
                continue;
            }
            int64_t read =
                plain_rows_read(&line, rows.step == 1 ? left : 1, reader->layout, &wanted, out);
            if (read == 0) {
                if (!read_any_row(reader, line, &wanted, out, error))
                    return false;
                line = line_end(line) + 1;
                read = 1;
            }
            out += read * columns.count * wanted.size;
            left -= read;
            to_skip = rows.step - 1;
        }
    }
    return true;
}
