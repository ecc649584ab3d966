#include "cmd/option_values.h"

#include "core/number.h"
#include "formats/metadata/pairing.h"
#include "formats/sink.h"
#include "kernels/work.h"
#include "pipeline/formula/syntax.h"
#include "pipeline/settings.h"

#include <stdio.h>
#include <strings.h>

static bool fail_value(const char *text, const char *expected, Error *error)
{
    return fail(error, ERROR_USAGE, "takes %s, not '%s'", expected, text);
}

/* The position of `text` in a list that ends with NULL, or -1. */
static int find_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(text, words[i]) == 0)
            return i;
    return -1;
}

bool read_string(const char *text, void *field, Error *error)
{
    *(const char **)field = text;
    return *text || fail_value(text, "a name", error);
}

bool read_number(const char *text, void *field, Error *error)
{
    return number_parse_complex(text, field) || fail_value(text, "a number such as 2.5", error);
}

bool read_real(const char *text, void *field, Error *error)
{
    return number_parse(text, field) || fail_value(text, "a real number such as -999", error);
}

bool read_tolerance(const char *text, void *field, Error *error)
{
    const Number *number = field;
    return (number_parse(text, field) && number->real >= 0 && isfinite(number->real)) ||
           fail_value(text, "a number that is not negative, such as 1e-6", error);
}

bool read_range(const char *text, void *field, Error *error)
{
    char low_text[64];
    int length = (int)strcspn(text, ":,");
    snprintf(low_text, sizeof low_text, "%.*s", length, text);
    Number low;
    Number high;
    if (!text[length] || length >= (int)sizeof low_text || !number_parse(low_text, &low) ||
        !number_parse(text + length + 1, &high) || !(low.real < high.real) ||
        !isfinite(high.real - low.real))
        return fail_value(text, "a lower and a higher number, such as 0:255", error);
    memcpy(field, (double[]){low.real, high.real}, 2 * sizeof(double));
    return true;
}

bool read_axis(const char *text, void *field, Error *error)
{
    AxisOption *axis = field;
    *axis = (AxisOption){text, .length = (int)strlen(text)};
    const char *equals = strrchr(text, '=');
    const char *colon = equals ? strchr(equals, ':') : NULL;
    if (!colon)
        return true;
    char first_text[64];
    snprintf(first_text, sizeof first_text, "%.*s", (int)(colon - equals - 1), equals + 1);
    Number first;
    Number last;
    if (!number_parse(first_text, &first) || !number_parse(colon + 1, &last) ||
        first.real == last.real || !(fabs(first.real) + fabs(last.real) < 1e300))
        return fail_value(text, "a label and two different numbers, such as 'time (s)=0:60'",
                          error);
    *axis = (AxisOption){text, (int)(equals - text), true, {first.real, last.real}};
    return true;
}

bool read_size(const char *text, void *field, Error *error)
{
    return (parse_size(text, field) && *(int64_t *)field > 0) ||
           fail_value(text, "a size such as 512M or 4G", error);
}

bool read_count(const char *text, void *field, Error *error)
{
    int64_t count;
    if (!parse_count(text, &count) || count < 1 || count > MOST_COUNT)
        return fail_value(text, "a whole number from 1 to 1024", error);
    *(int *)field = (int)count;
    return true;
}

bool read_length(const char *text, void *field, Error *error)
{
    return (parse_count(text, field) && *(int64_t *)field > 0) ||
           fail_value(text, "a whole number from 1 up", error);
}

bool read_seed(const char *text, void *field, Error *error)
{
    Number number;
    if (!number_parse(text, &number) || number.is_float || number.negative)
        return fail_value(text, "a whole number from 0 to 2^64 - 1", error);
    *(uint64_t *)field = number.magnitude;
    return true;
}

bool read_dtype(const char *text, void *field, Error *error)
{
    return dtype_parse(text, field, error);
}

bool read_shape(const char *text, void *field, Error *error)
{
    return shape_parse(text, false, field, error);
}

bool read_chunks(const char *text, void *field, Error *error)
{
    const Shape *chunks = field;
    return read_shape(text, field, error) && ((chunks->rank > 0 && shape_elements(chunks) > 0) ||
                                              fail_value(text, "extents of at least 1", error));
}

/* Whether `text` is `name`, alone or with a colon and a level in the range. */
static bool names_codec(const char *text, const char *name, int lowest, int highest, int *level)
{
    size_t length = strlen(name);
    int64_t given = *level;
    if (strncasecmp(text, name, length) != 0 ||
        (text[length] && (text[length] != ':' || !parse_count(text + length + 1, &given))) ||
        given < lowest || given > highest)
        return false;
    *level = (int)given;
    return true;
}

bool read_compress(const char *text, void *field, Error *error)
{
    OutputOptions *output = field;
    Storage *storage = &output->storage;
    output->compress_given = true;
    storage->level = strncasecmp(text, "zstd", 4) == 0 ? DEFAULT_ZSTD_LEVEL : DEFAULT_GZIP_LEVEL;
    storage->gzip = names_codec(text, "gzip", 0, 9, &storage->level);
    storage->zstd = names_codec(text, "zstd", 1, 22, &storage->level);
    storage->bitshuffle = strcasecmp(text, "bitshuffle") == 0;
    return storage->gzip || storage->zstd || storage->bitshuffle || strcasecmp(text, "none") == 0 ||
           fail_value(text, "none, gzip, gzip:0 to gzip:9, zstd, zstd:1 to zstd:22, or bitshuffle",
                      error);
}

bool read_attribute(const char *text, void *field, Error *error)
{
    if (*text == '=' || !strchr(text, '='))
        return fail_value(text, "NAME=VALUE", error);
    return string_list_add(field, text) || fail_no_memory(error);
}

bool named_text_parse(const char *word, NamedText *named)
{
    int length = formula_name_length(word);
    *named = (NamedText){word, length, word + length + 1};
    return length > 0 && word[length] == '=' && word[length + 1];
}

bool read_save(const char *text, void *field, Error *error)
{
    Text *saves = field;
    NamedText save;
    if (!named_text_parse(text, &save))
        return fail_value(text, "NAME=PATH, such as m=mean.npy", error);
    text_add_bytes(saves, &save, sizeof save);
    return !saves->failed || fail_no_memory(error);
}

static bool read_device_list(const char *text, Settings *settings, Error *error)
{
    for (const char *item = text;; item++) {
        char digits[32];
        int length = (int)strcspn(item, ",");
        snprintf(digits, sizeof digits, "%.*s", length, item);
        int64_t index;
        if (length >= (int)sizeof digits || !parse_count(digits, &index) || index > INT32_MAX)
            return fail_value(
                text, "auto, gpu, opencl, host, or indexes from 'gpuproc devices' such as 0,1",
                error);
        for (int i = 0; i < settings->devices; i++)
            if (settings->device_list[i] == index)
                return fail(error, ERROR_USAGE, "'%s' names device %d twice", text, (int)index);
        if (settings->devices == MAX_MEMBERS)
            return fail(error, ERROR_USAGE, "takes at most %d devices", MAX_MEMBERS);
        settings->device_list[settings->devices++] = (int)index;
        item += length;
        if (!*item)
            return true;
    }
}

bool read_device(const char *text, void *field, Error *error)
{
    static const char *const NAMES[] = {"auto", "gpu", "opencl", "host", NULL};
    static const int CHOICES[] = {DEVICE_AUTO, DEVICE_GPU, DEVICE_OPENCL, DEVICE_HOST};
    Settings *settings = field;
    int named = find_word(text, NAMES);
    settings->devices = 0;
    if (named < 0 && !read_device_list(text, settings, error))
        return false;
    settings->device = named < 0 ? settings->device_list[0] : CHOICES[named];
    return true;
}

bool read_overflow(const char *text, void *field, Error *error)
{
    int policy = find_word(text, OVERFLOW_NAMES);
    *(uint32_t *)field = (uint32_t)policy;
    return policy >= 0 || fail_value(text, "error, wrap or saturate", error);
}

bool read_align(const char *text, void *field, Error *error)
{
    static const char *const NAMES[] = {
        [ALIGN_COORDINATES] = "coordinates", [ALIGN_POSITION] = "position", NULL};
    int rule = find_word(text, NAMES);
    *(AlignRule *)field = (AlignRule)rule;
    return rule >= 0 || fail_value(text, "coordinates or position", error);
}

bool read_precision(const char *text, void *field, Error *error)
{
    static const char *const NAMES[] = {
        [PRECISION_FULL] = "full", [PRECISION_STRICT] = "strict", [PRECISION_FAST] = "fast", NULL};
    int precision = find_word(text, NAMES);
    *(Precision *)field = (Precision)precision;
    return precision >= 0 || fail_value(text, "full, strict or fast", error);
}
