/* Passing over a line by mistake would lose a row in silence. So a line that may be a damaged row
 * is taken for one, and reading it then names the fault. */
#include "formats/text/layout.h"

#include "core/sizes.h"
#include "formats/text/cell.h"
#include "formats/text/layout_search.h"

#include <ctype.h>
#include <stdlib.h>

enum { NO_LINE = -1, MOST_NAMING_LINES = 4 };

static bool split(Search *self, int number, Error *error)
{
    return sample_survey(self->sample, number, self->layout->dialect.separator,
                         &self->survey[number], error);
}

static bool has_values(const Search *self, int number)
{
    return self->sample->line[number].is_typical && self->survey[number].values > 0;
}

/* The most common count among the typical lines, or the greater of two. */
static bool count_cells(Search *self, Error *error)
{
    const Sample *sample = self->sample;
    int most = 0;
    for (int i = 0; i < sample->count; i++) {
        int64_t cells = self->survey[i].cells;
        int alike = 0;
        for (int other = 0; has_values(self, i) && other < sample->count; other++)
            alike += has_values(self, other) && self->survey[other].cells == cells;
        if (alike > most || (alike == most && alike > 0 && cells > self->layout->cells)) {
            most = alike;
            self->layout->cells = cells;
        }
    }
    if (most > 0)
        return true;
    for (int i = 0; i < sample->count; i++)
        if (sample->line[i].is_typical && self->survey[i].damaged > 0)
            return text_file_fail(sample->file, sample->line[i].offset, error,
                                  "'%.60s' is no row of numbers; if the file is raw data, give its "
                                  "dtype=",
                                  sample_text(sample, i));
    return fail(error, ERROR_DATA,
                "%s: is text, but has no row of numbers%s; if it is raw data, give its dtype=",
                sample->file->label,
                sample->count == SAMPLE_LINES ? " near its start, and no header=" : "");
}

/* A column is text if its typical cells mostly are. */
static bool classify_columns(Search *self, Error *error)
{
    Layout *layout = self->layout;
    int8_t *lead = allocate((size_t)layout->cells, error);
    layout->is_text = lead ? allocate((size_t)layout->cells * sizeof(bool), error) : NULL;
    layout->traits = layout->is_text ? allocate((size_t)layout->cells, error) : NULL;
    bool done = layout->traits != NULL;
    for (int i = 0; done && i < self->sample->count; i++) {
        if (!has_values(self, i) || self->survey[i].cells != layout->cells)
            continue;
        done = split(self, i, error);
        const char *cell = self->sample->fields.text.data;
        for (int64_t column = 0; done && column < layout->cells; column++) {
            unsigned traits = cell_traits(cell, layout->dialect.separator);
            lead[column] = (int8_t)(lead[column] + !(traits & ~(unsigned)CELL_DAMAGED) -
                                    !!(traits & CELL_NUMBER));
            cell = next_field(cell);
        }
    }
    for (int64_t column = 0; done && column < layout->cells; column++) {
        layout->is_text[column] = lead[column] > 0;
        self->numeric_columns += !layout->is_text[column];
    }
    free(lead);
    return done;
}

/* Whether a line has a cell for each column, and most of them are filled. */
static bool spans_columns(const Search *self, int number, int64_t columns)
{
    const Survey *survey = &self->survey[number];
    return survey->cells >= columns && survey->filled <= self->layout->cells &&
           2 * (survey->values + survey->damaged + survey->words) >= columns;
}

typedef enum { LINE_TITLE, LINE_EMPTY, LINE_DOUBTFUL, LINE_ROW } Role;

static Role role_of(const Search *self, int number, bool is_under_names)
{
    const Survey *survey = &self->survey[number];
    int64_t cells = self->layout->cells;
    int64_t others = survey->damaged + survey->words;
    if (survey->values + others == 0)
        return LINE_EMPTY;
    bool has_text_columns = self->numeric_columns < cells;
    if (survey->values > 0 &&
        (others == 0 || (survey->cells == cells && others <= cells - self->numeric_columns)))
        return LINE_ROW;
    int64_t like_numbers = survey->values + survey->damaged;
    if (survey->words == 0 || (is_under_names && has_text_columns && like_numbers > 0))
        return LINE_DOUBTFUL;
    if (survey->cells < cells)
        return LINE_TITLE;
    /* A lone sign, such as - or ?, stands for a value. */
    const char *text = sample_text(self->sample, number);
    if (cells == 1 && strlen(text) < 3 && ispunct((unsigned char)*text))
        return LINE_DOUBTFUL;
    /* Where rows have words too, only a line of units that begins with none is told from them. */
    if (has_text_columns && is_under_names && !strchr(",;\t-([", text[*text == '"']))
        return LINE_DOUBTFUL;
    return 2 * like_numbers >= max64(self->numeric_columns, 1) ? LINE_DOUBTFUL : LINE_TITLE;
}

/* Whether each column has a name in it, but perhaps the first. */
static bool names_all(const Search *self, int number)
{
    const Survey *survey = &self->survey[number];
    bool lacks_first = *sample_text(self->sample, number) == self->layout->dialect.separator;
    return survey->words + survey->damaged + survey->values + lacks_first >= survey->filled &&
           spans_columns(self, number, self->layout->cells);
}

/* Doubtful lines are rows, unless a title or a header follows them. Lines of bare separators are
 * rows too, but for those under a title. */
static void find_first_row(Search *self)
{
    const Sample *sample = self->sample;
    int first = NO_LINE;
    bool is_under_names = false;
    bool is_under_title = false;
    int number = 0;
    for (; number < sample->count; number++) {
        const SampleLine *line = &sample->line[number];
        if (line->is_comment || line->is_declared)
            continue;
        if (self->items->has_header)
            break;
        if (line->follows_blank && first == 0 && isalpha((unsigned char)*sample_text(sample, 0)) &&
            self->survey[0].cells != self->layout->cells)
            first = NO_LINE;
        Role role = role_of(self, number, is_under_names && !line->follows_blank);
        if (role == LINE_ROW)
            break;
        if (role == LINE_TITLE) {
            first = NO_LINE;
            is_under_title = !spans_columns(self, number, self->layout->cells);
        } else if (first == NO_LINE && (role == LINE_DOUBTFUL || !is_under_title)) {
            first = number;
        }
        is_under_names =
            role == LINE_TITLE && self->survey[number].filled > 1 && names_all(self, number);
    }
    /* If titles followed all the doubtful lines, then those were the rows. */
    if (first == NO_LINE && number == sample->count)
        for (number = 0; !has_values(self, number);)
            number++;
    self->first_row = first == NO_LINE ? number : first;
    const SampleLine *row = &sample->line[self->first_row];
    bool is_under_comments = self->first_row > 0 && row[-1].is_comment && !row[-1].is_declared;
    self->layout->start = row->offset;
    self->layout->comments_start = is_under_comments ? row[-1].first_offset : row->offset;
}

/* The higher, the likelier a line is to hold the names, and not their units or groups. */
static int64_t naming_rank(const Search *self, int number)
{
    const Survey *survey = &self->survey[number];
    const char *text = sample_text(self->sample, number);
    if (!spans_columns(self, number, self->layout->columns))
        return 0;
    bool is_comment = self->sample->line[number].is_comment;
    if (is_comment && (number != self->first_row - 1 || survey->values > 0))
        return 0;
    if (is_comment || strchr("([-", text[strspn(text, " \t\"")]))
        return 1;
    return 1 + 2 * survey->words + survey->values + survey->damaged;
}

static bool add_names(Search *self, int number, Error *error)
{
    if (!split(self, number, error))
        return false;
    const Fields *fields = &self->sample->fields;
    const char *name = fields->text.data;
    for (int64_t column = 0; column < self->layout->columns; column++) {
        text_add_bytes(&self->layout->names, column < fields->count ? name : "",
                       column < fields->count ? strlen(name) + 1 : 1);
        name = column < fields->count ? next_field(name) : name;
    }
    return !self->layout->names.failed || fail_no_memory(error);
}

/* A last column that has neither a name nor a value comes from separators at the lines' ends. */
static bool find_columns(Search *self, Error *error)
{
    Layout *layout = self->layout;
    const Sample *sample = self->sample;
    layout->columns = 1;
    for (int i = 0; i < sample->count; i++)
        if (is_row(self, i))
            layout->columns = clamp64(self->survey[i].filled, layout->columns, layout->cells);
    /* Between blanks, the words of a title may be as many as the columns by chance. */
    bool prefers_later = layout->dialect.separator == SEPARATOR_BLANKS;
    int highest = (int)max64(self->first_row - MOST_NAMING_LINES, 0);
    int best = NO_LINE;
    int64_t best_rank = 0;
    bool names[MOST_NAMING_LINES] = {0};
    for (int i = highest; i < self->first_row; i++) {
        int64_t rank = naming_rank(self, i);
        names[i - highest] = rank > 0;
        if (rank > 0 && rank + (prefers_later || sample->line[i].follows_blank) > best_rank) {
            best = i;
            best_rank = rank;
        }
    }
    if (best == NO_LINE)
        return true;
    layout->columns = max64(layout->columns, self->survey[best].filled);
    layout->has_commented_names = sample->line[best].is_comment;
    bool added = add_names(self, best, error);
    for (int i = highest; added && i < self->first_row; i++)
        added = i == best || !names[i - highest] || add_names(self, i, error);
    return added;
}

/* Numbers such as 1.5 or 1.234,5 show the decimal mark, and 1,234 does not. */
static bool find_decimal_mark(Search *self, Error *error)
{
    Layout *layout = self->layout;
    char separator = layout->dialect.separator;
    bool shown[CELL_NUMBER + 1] = {0};
    for (int i = 0; i < self->sample->count; i++) {
        if (!is_row(self, i))
            continue;
        /* Among lone numbers, 1,5 may as well be a row that is too long. */
        const char *text = sample_text(self->sample, i);
        bool is_lone = layout->cells == 1 && separator == SEPARATOR_BLANKS && !strchr(text, '"');
        bool may_show = !is_lone || strchr(text, '.');
        if (!split(self, i, error))
            return false;
        const char *cell = self->sample->fields.text.data;
        for (int64_t column = 0; column < min64(self->survey[i].cells, layout->columns); column++) {
            unsigned traits = cell_traits(cell, separator);
            layout->traits[column] |= (uint8_t)traits;
            shown[traits & CELL_NUMBER] |= may_show && !layout->is_text[column];
            cell = next_field(cell);
        }
    }
    layout->dialect.groups = self->items->decimal || shown[CELL_POINT] != shown[CELL_COMMA];
    if (self->items->decimal)
        layout->dialect.decimal = self->items->decimal;
    else if (layout->dialect.groups)
        layout->dialect.decimal = shown[CELL_POINT] ? '.' : ',';
    else
        layout->dialect.decimal = separator == ';' ? '\0' : '.';
    return true;
}

static bool search(Search *self, Error *error)
{
    if (!sample_find_separator(self->sample, self->items, &self->layout->dialect.separator, error))
        return false;
    for (int i = 0; i < self->sample->count; i++) {
        const SampleLine *line = &self->sample->line[i];
        self->layout->longest_line =
            max64(self->layout->longest_line, (int64_t)(line->end - line->start));
        if (!split(self, i, error))
            return false;
    }
    if (!count_cells(self, error) || !classify_columns(self, error))
        return false;
    find_first_row(self);
    return find_columns(self, error) && find_decimal_mark(self, error) &&
           layout_check_doubts(self, error);
}

static bool find_with(Layout *layout, const TextFile *file, const TextItems *items, Error *error)
{
    *layout = (Layout){.dialect.hash = (uint8_t)items->hash};
    Search self = {layout, sample_take(file, items, error), .items = items};
    bool found = self.sample && search(&self, error);
    sample_free(self.sample);
    return found;
}

bool layout_find(Layout *layout, const TextFile *file, const TextItems *items, Error *error)
{
    if (find_with(layout, file, items, error))
        return true;
    if (error->kind != ERROR_DATA || layout->cells > 0 || items->hash != HASH_UNSAID)
        return false;
    /* There is no table, unless all its rows begin with #. */
    TextItems as_rows = *items;
    as_rows.hash = HASH_ROW;
    Error cause;
    if (find_with(layout, file, &as_rows, &cause))
        return true;
    if (layout->cells > 0 || cause.kind != ERROR_DATA)
        *error = cause;
    return false;
}

void layout_free(Layout *layout)
{
    free(layout->is_text);
    free(layout->traits);
    text_free(&layout->names);
}
