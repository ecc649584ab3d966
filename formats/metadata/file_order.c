#include "formats/metadata/file_order.h"

#include "formats/metadata/coordinate_scan.h"

#include <math.h>
#include <stdlib.h>

/* Of one file. One without any has infinite ones, and so comes last. */
typedef struct {
    int file;
    int64_t count;
    long double first, last, lowest, highest;
} Span;

typedef struct {
    const Dimension *joined;
    Span *span;
    Units units;
} Survey;

static bool note(void *context, const Coordinates *coordinates, const long double *values,
                 int64_t count, Error *error)
{
    Survey *survey = context;
    Span *span = &survey->span[coordinates->file];
    survey->units = coordinates->units;
    span->first = span->count == 0 ? values[0] : span->first;
    span->last = values[count - 1];
    span->count += count;
    TimeScale scale;
    bool is_rounded = survey->units.is_single && units_read_times(&survey->units, &scale);
    for (int64_t i = 0; i < count; i++) {
        if (coordinates->traits.is_text || !isfinite(values[i]))
            return fail(
                error, ERROR_DATA,
                "%s: its %s has a value that is no number, so it gives no order; give join= "
                "the axis's number",
                survey->joined->owner->files.items[span->file], survey->joined->name);
        long double value =
            is_rounded ? time_value(&scale, time_instant(&scale, values[i])) : values[i];
        span->lowest = fminl(span->lowest, value);
        span->highest = fmaxl(span->highest, value);
    }
    return true;
}

static int by_lowest(const void *left, const void *right)
{
    const Span *a = left;
    const Span *b = right;
    return a->lowest == b->lowest ? a->file - b->file : a->lowest < b->lowest ? -1 : 1;
}

static DateText text_of(const Survey *survey, long double value)
{
    TimeScale scale;
    return units_read_times(&survey->units, &scale) ? time_text(&scale, value)
                                                    : coordinate_text(value, false);
}

/* Of sorted spans that are not empty. */
static bool check_spans(const Survey *survey, int count, bool *falls, Error *error)
{
    char *const *path = survey->joined->owner->files.items;
    const char *name = survey->joined->name;
    const Span *guide = NULL;
    for (const Span *span = survey->span; span < survey->span + count; span++) {
        /* A converted value that repeats may be rounded to either side. */
        if (span > survey->span && span->lowest - span[-1].highest <= 1e-15L * fabsl(span->lowest))
            return fail(error, ERROR_DATA,
                        "%s: its %s overlaps that of %s, from %s on; leave one out, or give join= "
                        "the axis's number to join them as they are",
                        path[span->file], name, path[span[-1].file],
                        text_of(survey, span->lowest).text);
        if (span->first == span->last)
            continue;
        guide = guide ? guide : span;
        *falls = guide->last < guide->first;
        if (*falls != (span->last < span->first))
            return fail(error, ERROR_DATA,
                        "%s: its %s runs the other way than that in %s; convert it with a slice "
                        "that flips it",
                        path[span->file], name, path[guide->file]);
    }
    return true;
}

bool file_order_find(const Dimension *joined, int64_t memory, int *order, Error *error)
{
    int count = joined->owner->files.count;
    Survey survey = {joined, .span = allocate((size_t)count * sizeof(Span), error)};
    Span *span = survey.span;
    for (int file = 0; span && file < count; file++)
        span[file] = (Span){file, .lowest = HUGE_VALL, .highest = -HUGE_VALL};
    bool found = span && coordinates_scan(survey.joined, memory, note, &survey, error);
    if (found)
        qsort(span, (size_t)count, sizeof *span, by_lowest);
    int filled = 0;
    while (found && filled < count && span[filled].count > 0)
        filled++;
    bool falls = false;
    found = found && check_spans(&survey, filled, &falls, error);
    for (int i = 0; found && i < count; i++)
        order[i] = span[falls && i < filled ? filled - 1 - i : i].file;
    free(span);
    return found;
}
