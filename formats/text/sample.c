#include "formats/text/sample.h"

#include "core/sizes.h"
#include "formats/text/cell.h"

#include <stdlib.h>

/* Long lines end the sample sooner, though not before a header, its units and a row. */
enum { SAMPLE_BYTES = 1 << 17, FEWEST_LONG_LINES = 3, TYPICAL_LINES = 32 };
/* Of the lines that header= declares, only the last few may hold names. */
enum { MOST_HEADER_LINES = 8 };

static bool is_full(const Sample *sample)
{
    enum { LONG_BYTES = SAMPLE_BYTES / SAMPLE_LINES };
    int long_lines = 0;
    for (int i = 0; sample->text.length > SAMPLE_BYTES && i < sample->count; i++) {
        const SampleLine *line = &sample->line[i];
        long_lines +=
            !line->is_comment && !line->is_declared && line->end - line->start > LONG_BYTES;
    }
    return sample->count == SAMPLE_LINES || long_lines >= FEWEST_LONG_LINES;
}

/* Whether the last line ends within a quoted name, as a header does whose text was wrapped. */
static bool continues(const Sample *sample)
{
    if (sample->count == 0 || sample->line[sample->count - 1].is_comment)
        return false;
    const char *line = sample_text(sample, sample->count - 1);
    const char *open = NULL;
    for (const char *quote = line; (quote = strchr(quote, '"')); quote++)
        open = open ? NULL : quote;
    return open && (open == line || strchr(",;\t", open[-1]));
}

/* Returns whether it was not blank. A line of tabs may be a row of empty cells. */
static bool add_line(Sample *sample, const char *text, const char *end, SampleLine line)
{
    const char *body = text + strspn(text, " \t");
    if (body == end && !memchr(text, '\t', (size_t)(end - text)))
        return false;
    Text *all = &sample->text;
    SampleLine *last = &sample->line[max64(sample->count - 1, 0)];
    if (continues(sample) && memchr(text, '"', (size_t)(end - text))) {
        all->data[last->end] = ' ';
        line = *last;
        sample->count--;
    } else {
        line.is_comment = is_comment(body, sample->hash);
        line.first_offset = line.offset;
        text = line.is_comment ? body + 1 : text;
        if (line.is_comment && sample->count > 0 && last->is_comment) {
            line.first_offset = last->is_declared ? line.offset : last->first_offset;
            all->length = last->start;
            sample->count--;
        }
        line.start = all->length;
    }
    text_add_bytes(all, text, (size_t)(end - text));
    line.end = all->length;
    text_add_bytes(all, "", 1);
    sample->line[sample->count++] = line;
    return true;
}

static bool add_lines(Sample *sample, Piece *piece, const TextItems *items, Error *error)
{
    int64_t number = 0;
    bool follows_blank = false;
    char last_end = '\n';
    do {
        if (!piece_advance(piece, error))
            return false;
        for (const char *text = piece->buffer, *end; text < piece->end; text = end + 1) {
            end = line_end(text);
            bool is_half_of_crlf = end == text && *end == '\n' && last_end == '\r';
            last_end = *end;
            if (is_half_of_crlf || ++number <= items->header - MOST_HEADER_LINES)
                continue;
            follows_blank =
                !add_line(sample, text, end,
                          (SampleLine){piece_offset(piece, text), .follows_blank = follows_blank,
                                       .is_declared = number <= items->header});
            if (sample->text.failed)
                return fail_no_memory(error);
            if (is_full(sample))
                return true;
        }
    } while (piece->end > piece->buffer);
    return true;
}

static void mark_typical(Sample *sample)
{
    for (int i = sample->count - 1, marked = 0; i >= 0 && marked < TYPICAL_LINES; i--) {
        SampleLine *line = &sample->line[i];
        const char *text = sample_text(sample, i);
        line->is_typical =
            !line->is_comment && !line->is_declared && text[strspn(text, " \t,;|\"")];
        marked += line->is_typical;
    }
}

Sample *sample_take(const TextFile *file, const TextItems *items, Error *error)
{
    Sample *sample = allocate(sizeof *sample, error);
    if (!sample)
        return NULL;
    sample->file = file;
    sample->hash = items->hash;
    Piece piece = {.file = file};
    bool taken = add_lines(sample, &piece, items, error);
    free(piece.buffer);
    if (!taken) {
        sample_free(sample);
        return NULL;
    }
    mark_typical(sample);
    return sample;
}

void sample_free(Sample *sample)
{
    if (!sample)
        return;
    text_free(&sample->text);
    text_free(&sample->fields.text);
    free(sample);
}

bool sample_survey(Sample *sample, int number, char separator, Survey *survey, Error *error)
{
    Fields *fields = &sample->fields;
    if (!fields_split(fields, sample_text(sample, number),
                      sample->text.data + sample->line[number].end, separator, sample->file->label,
                      error))
        return false;
    *survey = (Survey){fields->count, .filled = fields->filled};
    const char *cell = fields->text.data;
    for (int64_t i = 0; i < fields->count; i++, cell = next_field(cell)) {
        unsigned traits = cell_traits(cell, separator);
        survey->values += (traits & (CELL_NUMBER | CELL_MISSING)) != 0;
        survey->damaged += traits == CELL_DAMAGED;
        survey->words += traits == 0;
    }
    return true;
}

/* The earlier wins if two fit a line, since 1,5;2,5 has two cells and not three. */
static const char SEPARATORS[] = {';', '\t', ',', '|', SEPARATOR_BLANKS};

/* A line votes for the separator that leaves only values, or else with less weight for the one that
 * leaves the most. */
static bool add_vote(Sample *sample, int number, const TextItems *items, int votes[], Error *error)
{
    enum { CLEAN_WEIGHT = 3 };
    const char *text = sample_text(sample, number);
    bool is_one_number = items->decimal == ',' && cell_traits(text, ',') & CELL_COMMA;
    int best = 0;
    int64_t most = 0;
    for (int i = 0; i < COUNT_OF(SEPARATORS); i++) {
        Survey survey;
        if (SEPARATORS[i] != SEPARATOR_BLANKS && (is_one_number || !strchr(text, SEPARATORS[i])))
            continue;
        if (!sample_survey(sample, number, SEPARATORS[i], &survey, error))
            return false;
        if (sample->fields.fault || (survey.cells < 2 && SEPARATORS[i] != SEPARATOR_BLANKS))
            continue;
        if (survey.values > 0 && survey.damaged + survey.words == 0) {
            votes[i] += CLEAN_WEIGHT;
            return true;
        }
        best = survey.values > most ? i : best;
        most = max64(most, survey.values);
    }
    votes[best] += most > 0;
    return true;
}

bool sample_find_separator(Sample *sample, const TextItems *items, char *separator, Error *error)
{
    /* Excel takes a first line such as sep=; */
    const char *first = sample->count ? sample_text(sample, 0) : "";
    *separator = items->separator;
    if (!*separator && strlen(first) == strlen("sep=;") && strncmp(first, "sep=", 4) == 0 &&
        memchr(SEPARATORS, first[4], sizeof SEPARATORS))
        *separator = first[4];
    if (*separator)
        return true;
    int votes[COUNT_OF(SEPARATORS)] = {0};
    for (int i = 0; i < sample->count; i++)
        if (sample->line[i].is_typical && !add_vote(sample, i, items, votes, error))
            return false;
    int best = 0;
    for (int i = 1; i < COUNT_OF(SEPARATORS); i++)
        best = votes[i] > votes[best] ? i : best;
    *separator = SEPARATORS[best];
    return true;
}
