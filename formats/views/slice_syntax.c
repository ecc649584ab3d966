#include "core/number.h"
#include "core/sizes.h"
#include "formats/views/slice.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_ITEM = 3 * SELECTOR_CAPACITY };

/* Longer than any axis, yet safe to compute with. */
#define FAR_INDEX 0x1p61

static char *trimmed(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length > 0 && strchr(" \t", text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

/* An empty text or None leaves `value` as it is. */
static bool parse_bound(char *text, bool *given, int64_t *value)
{
    text = text ? trimmed(text) : "";
    *given = *text && strcmp(text, "None") != 0;
    Number number;
    if (!*given)
        return true;
    if (!number_parse(text, &number) || !isfinite(number.real) || number.real != floor(number.real))
        return false;
    int64_t size = (int64_t)fmin(fabs(number.real), FAR_INDEX);
    size = number.is_float || fabs(number.real) >= FAR_INDEX ? size : (int64_t)number.magnitude;
    *value = number.real < 0 ? -size : size;
    return true;
}

static bool parse_item(char *text, SliceItem *item)
{
    text = trimmed(text);
    *item = (SliceItem){strchr(text, ':') ? SLICE_RANGE : SLICE_INDEX, .step = 1};
    if (strcmp(text, "...") == 0)
        item->kind = SLICE_ELLIPSIS;
    if (strcmp(text, "None") == 0 || strcmp(text, "newaxis") == 0 ||
        strcmp(text, "np.newaxis") == 0)
        item->kind = SLICE_NEW_AXIS;
    if (item->kind == SLICE_ELLIPSIS || item->kind == SLICE_NEW_AXIS)
        return true;
    bool has_step;
    return *text && parse_bound(strsep(&text, ":"), &item->has_start, &item->start) &&
           parse_bound(strsep(&text, ":"), &item->has_stop, &item->stop) &&
           parse_bound(strsep(&text, ":"), &has_step, &item->step) && !text;
}

static bool copy_word(char word[SELECTOR_CAPACITY], char *text)
{
    text = trimmed(text);
    size_t length = strlen(text);
    bool is_quoted = length >= 2 && strchr("'\"", text[0]) && text[length - 1] == text[0];
    return snprintf(word, SELECTOR_CAPACITY, "%.*s", (int)length - 2 * is_quoted,
                    text + is_quoted) < SELECTOR_CAPACITY;
}

static bool parse_named(char *text, NamedItem *named)
{
    Selector *selector = &named->selector;
    char *name = strsep(&text, "=");
    char *dots = strstr(text, "..");
    *named = (NamedItem){.selector.is_range = dots != NULL};
    if (dots && (dots[2] == '.' || strstr(dots + 2, "..")))
        return false;
    if (dots)
        *dots = '\0';
    if (!copy_word(selector->name, name) || !copy_word(selector->end[0], text) ||
        !copy_word(selector->end[1], dots ? dots + 2 : text))
        return false;
    /* The colons of a date follow more than a number. */
    named->has_indices = !dots && strchr(text, ':') && parse_item(text, &named->indices);
    return selector->name[0] && (dots || selector->end[0][0]);
}

/* `word` is a copy of the `length` bytes at `text`, if they fit. */
static bool add_named(Slice *slice, char *word, const char *text, int length, Error *error)
{
    NamedItem *named = &slice->named[slice->named_items];
    if (slice->named_items++ == MAX_RANK)
        return fail(error, ERROR_USAGE, "a slice names at most %d dimensions", MAX_RANK);
    if (length >= LONGEST_ITEM || !parse_named(word, named))
        return fail(error, ERROR_USAGE,
                    "'%.*s' is not NAME=VALUE, NAME=LOW..HIGH or NAME=START:STOP:STEP", length,
                    text);
    slice->has_decimal_point |= named->has_indices && strchr(named->selector.end[0], '.');
    return !named->has_indices || named->indices.step != 0 ||
           fail(error, ERROR_USAGE, "a slice's step cannot be 0");
}

/* Up to the next comma that is not in a quoted label, such as station="Oslo, Blindern". */
static int item_length(const char *text)
{
    const char *value = text + strcspn(text, "=,]");
    if (*value == '=')
        value += 1 + strspn(value + 1, " \t");
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    const char *rest = closing ? closing : value;
    return (int)(rest + strcspn(rest, ",]") - text);
}

bool slice_parse(const char *text, Slice *slice, Error *error)
{
    const char *end = strchr(text, ']');
    if (!end || end[1])
        return fail(
            error, ERROR_USAGE,
            "cannot read '%s': one slice, such as [10:20, ::2], comes last; write a bracket "
            "in a dataset's name as \\[",
            text);
    int ellipses = 0;
    slice->items = slice->named_items = 0;
    slice->has_decimal_point = false;
    int length = 0;
    for (const char *next = text + 1; next == text + 1 || next + strspn(next, " \t") < end;
         next += length + (next[length] == ',')) {
        length = item_length(next);
        char word[LONGEST_ITEM];
        snprintf(word, sizeof word, "%.*s", length, next);
        if (strchr(word, '=')) {
            if (!add_named(slice, word, next, length, error))
                return false;
            continue;
        }
        SliceItem item;
        if (length >= LONGEST_ITEM || !parse_item(word, &item))
            return fail(error, ERROR_USAGE,
                        "'%.*s' is not an index, START:STOP:STEP, None, ... or NAME=LOW..HIGH; "
                        "write a bracket in a "
                        "dataset's name as \\[",
                        length, next);
        if (item.step == 0)
            return fail(error, ERROR_USAGE, "a slice's step cannot be 0");
        slice->has_decimal_point |= item.kind <= SLICE_INDEX && memchr(next, '.', (size_t)length);
        ellipses += item.kind == SLICE_ELLIPSIS;
        if (ellipses > 1 || slice->items == COUNT_OF(slice->item))
            return fail(error, ERROR_USAGE, "a slice has at most one ... and %d axes", MAX_RANK);
        slice->item[slice->items++] = item;
    }
    if (slice->items == 0)
        slice->item[slice->items++] = (SliceItem){.kind = SLICE_ELLIPSIS};
    return true;
}
