#include "formats/metadata/shortfall.h"

#include "core/growth.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHORTFALLS = 1 << 10 };

static int64_t last_of(Stretch stretch)
{
    return stretch.first + (stretch.count - 1) * stretch.step;
}

Stretch stretch_cover(Stretch a, Stretch b)
{
    if (a.count == 0)
        return b;
    int64_t first = min64(a.first, b.first);
    int64_t step = common_divisor(a.count > 1 ? a.step : 0, b.count > 1 ? b.step : 0);
    step = max64(common_divisor(step, llabs(a.first - b.first)), 1);
    return (Stretch){first, step, (max64(last_of(a), last_of(b)) - first) / step + 1};
}

static bool have_one_cause(const Shortfall *a, const Shortfall *b)
{
    return a->axis == b->axis && a->is_refused == b->is_refused &&
           strcmp(a->source, b->source) == 0;
}

bool shortfalls_add(Shortfalls *all, const Shortfall *more, int rank)
{
    Shortfall *own = NULL;
    for (int i = all->count - 1; i >= 0 && !own; i--)
        own = have_one_cause(&all->item[i], more) ? &all->item[i] : NULL;
    if (own)
        own->expected = max64(own->expected, more->expected);
    for (int i = all->count - 1; i >= 0 && !own && all->count >= MOST_SHORTFALLS; i--)
        own = all->item[i].is_refused == more->is_refused ? &all->item[i] : NULL;
    for (int axis = 0; own && axis < rank; axis++)
        own->place[axis] = stretch_cover(own->place[axis], more->place[axis]);
    if (own)
        return true;
    if (!array_grow(&all->item, all->count, sizeof *more))
        return false;
    own = &all->item[all->count];
    *own = *more;
    own->source = note_allocation(strdup(more->source));
    all->count += own->source != NULL;
    return own->source != NULL;
}

static bool reaches_into(Stretch a, Stretch b)
{
    int64_t skipped;
    return stretch_within(a, b.first, last_of(b) - b.first + 1, &skipped).count > 0;
}

static bool may_meet(Stretch a, Stretch b)
{
    return a.count > 0 && b.count > 0 && reaches_into(a, b) && reaches_into(b, a) &&
           (a.first - b.first) % common_divisor(a.step, b.step) == 0;
}

static bool is_met(const Shortfall *shortfall, const ShortArray *array)
{
    for (int axis = 0; array->taken && axis < array->rank; axis++)
        if (!may_meet(shortfall->place[axis], array->taken[axis]))
            return false;
    return !array->is_read || !shortfall->is_refused;
}

static void add_cause(Text *line, const Shortfall *shortfall)
{
    int axis = shortfall->axis;
    text_printf(line, "its source %s %s %" PRId64 " of the %" PRId64, shortfall->source,
                shortfall->is_stale ? "was saved with" : "has", shortfall->held,
                shortfall->expected);
    if (axis > 0)
        text_printf(line, " elements along axis %d", axis);
    else
        text_add(line, axis == SERIES_AXIS ? " blocks" : " rows");
    text_add(line, " that are expected");
}

/* The slice ends before all shortfalls, along the first axis where that leaves anything. */
static void add_advice(Text *line, const Shortfalls *all, const ShortArray *array)
{
    for (int axis = 0; axis < array->rank; axis++) {
        int stored = array->reversed ? array->rank - 1 - axis : axis;
        int64_t end = INT64_MAX;
        for (int i = 0; i < all->count; i++)
            end = min64(end, all->item[i].place[stored].first);
        if (end == 0)
            continue;
        text_add(line, "; end its name with the slice [");
        for (int before = 0; before < axis; before++)
            text_add(line, ":,");
        text_printf(line, ":%" PRId64 "] to take only what exists", end);
        return;
    }
    text_add(line, "; end its name with a slice that takes only what exists, or read the sources");
}

bool shortfalls_warn(const Shortfalls *all, const ShortArray *array, Warnings *warnings,
                     Error *error)
{
    const Shortfall *first = NULL;
    bool has_others = false;
    for (const Shortfall *own = all->item; all->count > 0 && own < all->item + all->count; own++) {
        if (!is_met(own, array))
            continue;
        has_others |= first && strcmp(first->source, own->source) != 0;
        first = first && first->place[0].first <= own->place[0].first ? first : own;
    }
    if (!first)
        return true;
    Text line = {0};
    add_cause(&line, first);
    text_add(&line, has_others ? ", and others are short too" : "");
    text_add(&line, array->is_read ? ", so the rest reads as fill values" : "");
    add_advice(&line, all, array);
    bool goes_on = line.failed ? fail_no_memory(error)
                               : warnings_add(warnings, error, "%s: is a virtual dataset, and %s",
                                              array->label, line.data);
    text_free(&line);
    return goes_on;
}

void shortfalls_free(Shortfalls *all)
{
    for (int i = 0; i < all->count; i++)
        free(all->item[i].source);
    free(all->item);
    *all = (Shortfalls){0};
}
