#include "formats/text/plain_row.h"

#include "formats/text/cell.h"

#include <float.h>
#include <math.h>

Wanted cells_wanted(Stretch columns, DType dtype)
{
    bool is_integer = !dtype_is_float(dtype_part(dtype));
    return (Wanted){
        columns,
        dtype,
        dtype_size(dtype),
        is_integer,
        {is_integer ? dtype_max(dtype) : 0, is_integer ? -(uint64_t)dtype_min(dtype) : 0},
        powers_of_ten()};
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

static bool ends_cell(char c, char separator)
{
    return c == separator || is_line_end(c) || (c == '\t' && separator == SEPARATOR_BLANKS);
}

/* Returns what follows the value, or NULL to leave the cell to store_spelt. */
static const char *store_numeral(const char *text, Dialect dialect, const Wanted *wanted, char *out)
{
    Numeral numeral;
    /* Between commas, a decimal comma stands only within quotes. */
    char mark = (char)(dialect.decimal == dialect.separator ? '\0' : dialect.decimal);
    const char *end = numeral_scan(text, mark, &numeral);
    if (wanted->is_integer) {
        if (!end || numeral.exponent != 0 || numeral.digits > wanted->limit[numeral.negative])
            return NULL;
        uint64_t bits = numeral.negative ? -numeral.digits : numeral.digits;
        if (wanted->size == sizeof bits)
            memcpy(out, &bits, sizeof bits);
        else
            memcpy(out, &bits, (size_t)wanted->size);
        return end;
    }
    double value = (double)NAN;
    if (end && !numeral_to_double(&numeral, wanted->powers, &value))
        return NULL;
    if (!end && (memcmp(text, "nan", 3) == 0 || memcmp(text, "NaN", 3) == 0))
        end = text + 3;
    else if (!end && ends_cell(*text, dialect.separator))
        end = text;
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
static const char *skip_cell(const char *text, char separator)
{
    if (*text == '"') {
        text += 1 + strcspn(text + 1, "\"\r\n");
        return *text == '"' ? text + 1 : NULL;
    }
    for (;; text++) {
        if ((unsigned char)*text > '#' && *text != separator)
            continue;
        if (ends_cell(*text, separator))
            return text;
        if (*text == '"' || *text == '#' || !*text)
            return NULL;
    }
}

/* One odd cell, such as NA, should not slow the rest of a long row. Returns its end, or NULL. */
__attribute__((noinline)) static const char *store_spelt(const char *text, Dialect dialect,
                                                         DType dtype, char *out)
{
    char cell[128];
    const char *end = skip_cell(text, dialect.separator);
    if (!end || end - text >= (int)sizeof cell)
        return NULL;
    *(char *)mempcpy(cell, text, (size_t)(end - text)) = '\0';
    return cell_store(cell, &dialect, dtype, out) == CELL_STORED ? end : NULL;
}

/* Returns the end of the line, or NULL. */
static const char *read_row(const char *text, const Layout *layout, const Wanted *wanted, char *out)
{
    const Dialect dialect = layout->dialect;
    const char separator = dialect.separator;
    const int64_t columns = layout->columns;
    int64_t next = wanted->columns.first;
    int64_t left = wanted->columns.count;
    for (int64_t column = 1;; column++) {
        if ((unsigned char)*text <= ' ') {
            text = skip_blanks(text, separator);
            if (separator == SEPARATOR_BLANKS && is_line_end(*text))
                return NULL;
        }
        if (column > next) {
            const char *end = store_numeral(text, dialect, wanted, out);
            text = end ? end : store_spelt(text, dialect, wanted->dtype, out);
            out += wanted->size;
            next = --left ? next + wanted->columns.step : columns;
        } else {
            text = skip_cell(text, separator);
        }
        if (!text)
            return NULL;
        if (column == columns)
            break;
        if (*text != separator) {
            text = separator == SEPARATOR_BLANKS ? text : skip_blanks(text, separator);
            if (!ends_cell(*text, separator) || is_line_end(*text))
                return NULL;
        }
        text++;
    }
    if (is_line_end(*text))
        return text;
    text = skip_blanks(text, separator);
    text += layout->cells > columns && *text == separator && !is_line_end(*text);
    return is_line_end(*text) ? text : NULL;
}

int64_t plain_rows_read(const char **line, int64_t most, const Layout *layout, const Wanted *wanted,
                        char *out)
{
    /* Stores through `out` cannot touch these copies, so they may stay in registers. */
    const Layout own_layout = *layout;
    const Wanted own_wanted = *wanted;
    const char *text = *line;
    int64_t rows = 0;
    do {
        const char *end = read_row(text, &own_layout, &own_wanted, out);
        if (!end)
            break;
        text = end + 1 + (end[1] == '\n');
        out += own_wanted.columns.count * own_wanted.size;
    } while (++rows < most && begins_number(*text));
    *line = text;
    return rows;
}
