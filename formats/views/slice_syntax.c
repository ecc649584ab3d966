#include "core/number.h"
#include "core/sizes.h"
#include "formats/views/slice.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_ITEM = 128 };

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
    slice->items = 0;
    slice->has_decimal_point = false;
    for (const char *next = text + 1; slice->items == 0 || next + strspn(next, " \t") < end;) {
        int length = (int)strcspn(next, ",]");
        char word[LONGEST_ITEM];
        snprintf(word, sizeof word, "%.*s", length, next);
        SliceItem item;
        if (length >= LONGEST_ITEM || !parse_item(word, &item))
            return fail(
                error, ERROR_USAGE,
                "'%.*s' is not an index, START:STOP:STEP, None or ...; write a bracket in a "
                "dataset's name as \\[",
                length, next);
        if (item.step == 0)
            return fail(error, ERROR_USAGE, "a slice's step cannot be 0");
        slice->has_decimal_point |= item.kind <= SLICE_INDEX && memchr(next, '.', (size_t)length);
        ellipses += item.kind == SLICE_ELLIPSIS;
        if (ellipses > 1 || slice->items == COUNT_OF(slice->item))
            return fail(error, ERROR_USAGE, "a slice has at most one ... and %d axes", MAX_RANK);
        slice->item[slice->items++] = item;
        next += length + (next[length] == ',');
    }
    return true;
}
