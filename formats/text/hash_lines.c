#include "formats/text/hash_lines.h"

#include "core/sizes.h"
#include "formats/text/cell.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

static const char ADVICE[] = "give hash=comment or hash=row";
static const char COMMENT_SIGNS[] = "#%`";
static const char DIGITS[] = "0123456789";

/* A spreadsheet fills a cell with number signs if its number is too wide. More are a rule. */
enum { NARROWEST_CELL = 3, WIDEST_CELL = 12 };

typedef enum { COMMENT, PROBABLY_COMMENT, IN_DOUBT } Reading;

static bool is_overflow(const char *cell)
{
    size_t signs = strspn(cell, "#");
    return signs >= NARROWEST_CELL && signs <= WIDEST_CELL && !cell[signs];
}

/* Whether there is a cell for each column, and a value for a numeric one after the first. */
static bool has_shape_of_row(const Fields *fields, const Layout *layout)
{
    if (fields->fault || fields->count < layout->columns || fields->filled > layout->columns)
        return false;
    const char *cell = next_field(fields->text.data);
    for (int64_t column = 1; column < layout->columns; column++, cell = next_field(cell))
        if (!layout->is_text[column] &&
            cell_traits(cell, layout->dialect.separator) & ~(unsigned)CELL_DAMAGED)
            return true;
    return false;
}

/* As in 2020-01, 1/3/20 or 12:30. */
static bool begins_as_date_or_time(const char *text)
{
    size_t digits = strspn(text, DIGITS);
    char mark = text[digits];
    if (digits == 0 || !mark || !strchr("-/.:", mark))
        return false;
    const char *second = text + digits + 1;
    size_t more = strspn(second, DIGITS);
    return (more == 1 || more == 2) &&
           (mark == ':' || second[more] == mark || (mark == '-' && digits == 4 && more == 2));
}

/* Nobody labels a row with # and a date or a quotation, nor one among numbers with a fraction. */
static bool may_be_label(const char *text, const Layout *layout)
{
    bool is_measure = !layout->is_text[0] && text[strspn(text, DIGITS)] &&
                      cell_traits(text, layout->dialect.separator) & (CELL_NUMBER | CELL_MISSING);
    return *text && *text != '"' && !is_measure && !begins_as_date_or_time(text);
}

/* Whether a word of the column's name is one for things that people number with #. */
static bool names_identifiers(const char *name)
{
    static const char *const WORDS[] = {"id",    "no",     "nr",      "number", "ref",
                                        "order", "ticket", "invoice", "issue"};
    for (const char *word = name, *end; *word; word = end + (end == word)) {
        for (end = word; isalpha((unsigned char)*end);)
            end++;
        for (int i = 0; i < COUNT_OF(WORDS); i++)
            if (strlen(WORDS[i]) == (size_t)(end - word) &&
                strncasecmp(word, WORDS[i], strlen(WORDS[i])) == 0)
                return true;
    }
    return strchr(name, '#') != NULL;
}

static Reading read_as(const Fields *fields, const Layout *layout, bool is_above)
{
    const char *first = fields->text.data;
    const char *label = first + strspn(first, "#");
    bool by_blanks = layout->dialect.separator == SEPARATOR_BLANKS;
    if (layout->columns == 1)
        return !is_above && fields->count == 1 && is_overflow(first) ? PROBABLY_COMMENT : COMMENT;
    if (!has_shape_of_row(fields, layout))
        return COMMENT;
    if (is_overflow(first))
        return PROBABLY_COMMENT;
    /* A vocabulary has the words # and ##ing, but a spreadsheet pads a comment with empty cells. */
    bool may_be_word = layout->is_text[0] && fields->filled > 1;
    if (may_be_word ? *label && !may_be_label(label, layout)
                    : label > first + 1 || !may_be_label(label, layout))
        return COMMENT;
    /* Above the rows, instruments note their settings as #gain,2.5. */
    if (is_above && !is_digit(*label) && (!layout->is_text[0] || layout->has_commented_names))
        return COMMENT;
    if (layout->is_text[0] || names_identifiers(layout_column_name(layout, 0)))
        return IN_DOUBT;
    /* Between blanks, it is the custom of gnuplot and NumPy. */
    if (by_blanks)
        return COMMENT;
    return label[strspn(label, DIGITS)] ? IN_DOUBT : PROBABLY_COMMENT;
}

/* Whether a comment's sign stands in a column of words, with a value in every numeric one. */
static bool is_row_of_sign(const Fields *fields, const Layout *layout)
{
    const char *cell = fields->text.data;
    if (fields->filled < 2 || cell[strspn(cell, COMMENT_SIGNS)] ||
        !has_shape_of_row(fields, layout))
        return false;
    for (int64_t column = 1; column < layout->columns; column++) {
        cell = next_field(cell);
        if (!layout->is_text[column] &&
            !(cell_traits(cell, layout->dialect.separator) & (CELL_NUMBER | CELL_MISSING)))
            return false;
    }
    return true;
}

bool hash_line_check(RowReader *reader, const char *line, HashLines *seen, Error *error)
{
    const Layout *layout = reader->layout;
    const TextFile *file = reader->piece.file;
    const char *text = line + strspn(line, " \t");
    int64_t offset = piece_offset(&reader->piece, line);
    bool is_cell = begins_as_hash_cell(text);
    bool may_be_sign = !is_cell && strspn(text, COMMENT_SIGNS) > 0 && layout->is_text[0] &&
                       offset >= layout->start;
    if (layout->dialect.hash == HASH_COMMENT ||
        !(may_be_sign || (is_cell && layout->dialect.hash == HASH_UNSAID)))
        return true;
    const char *end = line_end(text);
    if (!fields_split(&reader->fields, text, end, layout->dialect.separator, file->label, error))
        return false;
    int shown = (int)min64(end - text, 60);
    if (may_be_sign)
        return !is_row_of_sign(&reader->fields, layout) ||
               text_file_fail(file, offset, error,
                              "'%.*s' may be a comment or a row; give hash=comment, or put its "
                              "first cell in quotes",
                              shown, text);
    Reading reading = reader->fields.count == 0
                          ? COMMENT
                          : read_as(&reader->fields, layout, offset < layout->start);
    if (reading == PROBABLY_COMMENT && seen->count++ == 0)
        seen->first = offset;
    return reading != IN_DOUBT ||
           text_file_fail(file, offset, error, "'%.*s' may be a comment or a row; %s", shown, text,
                          ADVICE);
}

bool hash_lines_check_above(const TextFile *file, const Layout *layout, HashLines *seen,
                            Error *error)
{
    RowReader reader = {{file, .offset = layout->comments_start}, .layout = layout};
    Piece *piece = &reader.piece;
    bool sound = true;
    for (bool has_more = layout->comments_start < layout->start; sound && has_more;) {
        sound = piece_advance(piece, error);
        const char *line = piece->buffer;
        for (; sound && line < piece->end && piece_offset(piece, line) < layout->start;
             line = line_end(line) + 1)
            sound = hash_line_check(&reader, line, seen, error);
        has_more = sound && line > piece->buffer && piece_offset(piece, line) < layout->start;
    }
    row_reader_close(&reader);
    return sound;
}

bool hash_lines_report(const HashLines *seen, const TextFile *file, int64_t rows,
                       Warnings *warnings, Error *error)
{
    if (seen->count == 0)
        return true;
    if (seen->count > rows)
        return text_file_fail(file, seen->first, error,
                              "may be a comment or a row, like most of the lines; %s", ADVICE);
    int64_t line;
    if (!text_file_find_line(file, seen->first, &line, error))
        return false;
    return seen->count == 1
               ? warnings_add(warnings, error,
                              "%s: line %" PRId64 ": is taken for a comment, but may be a row; %s",
                              file->label, line, ADVICE)
               : warnings_add(warnings, error,
                              "%s: line %" PRId64 ": it and %" PRId64
                              " more are taken for comments, but may be rows; %s",
                              file->label, line, seen->count - 1, ADVICE);
}
