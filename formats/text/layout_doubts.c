#include "formats/text/cell.h"
#include "formats/text/layout_search.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/* The line right above the rows, if it is no comment; or NULL. */
static const Survey *line_above(const Search *self)
{
    const SampleLine *first = &self->sample->line[self->first_row];
    return self->first_row > 0 && !first->follows_blank && !first[-1].is_comment
               ? &self->survey[self->first_row - 1]
               : NULL;
}

/* 1,5 is two cells, as gpuproc writes them, unless something suggests that it is one. */
static bool check_not_one_column(const Search *self, Error *error)
{
    const Layout *layout = self->layout;
    const Sample *sample = self->sample;
    char separator = layout->dialect.separator;
    if (self->items->separator || layout->cells == 1 || !strchr(", ", separator))
        return true;
    bool is_suggested = (line_above(self) && line_above(self)->cells == 1) ||
                        (separator == SEPARATOR_BLANKS && layout->dialect.decimal == ',');
    for (int i = 0; i < sample->count; i++) {
        const char *text = sample_text(sample, i);
        if (!is_row(self, i))
            continue;
        if (!(cell_traits(text, SEPARATOR_NONE) & CELL_NUMBER))
            return true;
        const char *last = strrchr(text, separator);
        is_suggested |=
            layout->names.length == 0 && last && last[1] == '0' && isdigit((unsigned char)last[2]);
    }
    return !is_suggested ||
           text_file_fail(sample->file, layout->start, error,
                          "'%.60s' may be one number or several; give separator=none or "
                          "separator=%s",
                          sample_text(sample, self->first_row),
                          separator == ',' ? "comma" : "space");
}

/* Too few names are a sign of decimal commas between commas, or of R's row names. */
static bool check_header_fits(const Search *self, Error *error)
{
    const Layout *layout = self->layout;
    const Survey *above = line_above(self);
    if (!above || layout->names.length > 0 || self->items->has_header)
        return true;
    const char *text = sample_text(self->sample, self->first_row - 1);
    bool is_prose =
        layout->dialect.separator == SEPARATOR_BLANKS
            ? *text != '"'
            : strstr(text, ", ") && !strstr(sample_text(self->sample, self->first_row), ", ");
    return is_prose || above->words < 2 || above->cells == layout->cells ||
           text_file_fail(self->sample->file, self->sample->line[self->first_row - 1].offset, error,
                          "has %" PRId64 " names, but the rows have %" PRId64
                          " cells; if the rows are right, give header= with this line's number",
                          above->filled, layout->columns);
}

/* Without a header, tabs that only align or indent the rows look like a column of empty cells. */
static bool check_tabs_separate(const Search *self, Error *error)
{
    const Layout *layout = self->layout;
    if (layout->dialect.separator != '\t' || self->items->separator || layout->names.length > 0)
        return true;
    for (int i = 0; i < self->sample->count; i++) {
        const char *text = sample_text(self->sample, i);
        const char *pair = strstr(text, "\t\t");
        if (is_row(self, i) && *text != '\t' && !(pair && pair[strspn(pair, "\t")]))
            return true;
    }
    return text_file_fail(self->sample->file, layout->start, error,
                          "its tabs may mark empty cells, or only align the numbers; give "
                          "separator=tab or separator=space");
}

/* pandas numbers columns that have no names, and leaves the cell above its index empty. */
static bool check_not_numbered(const Search *self, Error *error)
{
    const char *text = sample_text(self->sample, self->first_row);
    bool is_numbered = self->first_row == 0 && !self->items->has_header &&
                       (strncmp(text, ",0,1", 4) == 0 || strcmp(text, ",0") == 0);
    return !is_numbered || text_file_fail(self->sample->file, self->layout->start, error,
                                          "may be a row or a header; give header=0 or header=1");
}

/* Without its index, such a header is a sound row: 0,1,2 above numbers with fractions. */
static bool seems_numbered(const Search *self)
{
    const Layout *layout = self->layout;
    if (self->first_row > 0 || self->items->has_header || layout->columns < 3 ||
        layout->dialect.separator == SEPARATOR_BLANKS || self->sample->count < 2)
        return false;
    const char *text = sample_text(self->sample, 0);
    for (int64_t column = 0; column < layout->columns; column++) {
        char *end;
        if (!isdigit((unsigned char)*text) || strtoll(text, &end, 10) != column ||
            (*end && *end != layout->dialect.separator))
            return false;
        text = end + (*end != '\0');
    }
    return layout->dialect.decimal && strchr(sample_text(self->sample, 1), layout->dialect.decimal);
}

/* Whether the cells after the first are years that follow each other. */
static bool lists_years(const char *text, char separator)
{
    enum { FIRST_YEAR = 1500, LAST_YEAR = 2500, FEWEST_YEARS = 3 };
    int count = 0;
    long last = 0;
    for (const char *cell = text; (cell = strchr(cell, separator));) {
        cell += 1 + (cell[1] == '"');
        if (count == 0 && !isdigit((unsigned char)*cell))
            continue;
        char *end;
        long year = strtol(cell, &end, 10);
        if (end == cell && !*end)
            break;
        if (year < FIRST_YEAR || year > LAST_YEAR || *end == '.' ||
            (count++ > 0 && year != last + 1))
            return false;
        last = year;
    }
    return count >= FEWEST_YEARS;
}

static bool begins_with_digit(const Search *self, int number)
{
    const char *text = sample_text(self->sample, number);
    return isdigit((unsigned char)text[strspn(text, " \"+-")]);
}

/* A wide table names its columns by numbers, as in "time,0.0,45.0" above dates, or in
 * "country,1990,1991,1992". Whoever leaves out the first column would get those as a row. */
static bool seems_labelled(const Search *self)
{
    const Layout *layout = self->layout;
    int first = self->first_row;
    char separator = layout->dialect.separator;
    if (self->items->has_header || layout->names.length > 0 || layout->columns < 2 ||
        first + 1 >= self->sample->count || begins_with_digit(self, first))
        return false;
    const char *text = sample_text(self->sample, first);
    if (lists_years(text, separator) &&
        !lists_years(sample_text(self->sample, first + 1), separator))
        return true;
    for (int i = first + 1; i < self->sample->count; i++)
        if (is_row(self, i) && !begins_with_digit(self, i))
            return false;
    /* pandas leaves the cell above an index without a name empty. */
    return self->survey[first].words > 0 || (*text == separator && layout->is_text[0]);
}

bool layout_check_doubts(const Search *self, Error *error)
{
    if (!check_not_one_column(self, error) || !check_header_fits(self, error) ||
        !check_tabs_separate(self, error) || !check_not_numbered(self, error))
        return false;
    self->layout->seems_numbered = seems_numbered(self);
    self->layout->seems_labelled = seems_labelled(self);
    return true;
}
