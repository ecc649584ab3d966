#include "formats/array_name.h"

#include "core/io.h"
#include "core/number.h"
#include "formats/pattern.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* Each ':' and '[' may end a pattern, and each one that is tried costs a search of folders. */
enum { MOST_PATTERN_MARKS = 64 };

/* The length of the longest prefix that has no more of them. */
static size_t pattern_limit(const char *text)
{
    size_t length = strcspn(text, ":[");
    for (int marks = 0; marks < MOST_PATTERN_MARKS && text[length]; marks++)
        length += 1 + strcspn(text + length + 1, ":[");
    return length;
}

/* The length of the longest prefix of `text` that names an existing file (or is "-"), or that
 * matches one as a pattern, and ends at a ':', a '[' or the end; 0 if there is none. */
static int path_length(const char *text, bool as_pattern)
{
    char path[PATH_MAX];
    size_t longest = as_pattern ? pattern_limit(text) : strlen(text);
    for (size_t length = longest < sizeof path ? longest : sizeof path - 1; length > 0; length--) {
        if (text[length] && text[length] != ':' && text[length] != '[')
            continue;
        memcpy(path, text, length);
        path[length] = '\0';
        struct stat status;
        if (as_pattern ? pattern_matches_any(path)
                       : strcmp(path, "-") == 0 || stat(path, &status) == 0)
            return (int)length;
    }
    return 0;
}

/* Sets `chosen` to whether `value` is `yes`; fails unless it is `yes` or `no`. */
static bool parse_choice(const char *key, const char *value, const char *yes, const char *no,
                         bool *chosen, Error *error)
{
    *chosen = strcasecmp(value, yes) == 0;
    return *chosen || strcasecmp(value, no) == 0 ||
           fail(error, ERROR_USAGE, "%s= takes %s or %s, not '%s'", key, yes, no, value);
}

static bool parse_setting(const char *key, const char *value, ArrayName *name, bool *describes_raw,
                          Error *error)
{
    if (strcasecmp(key, "decode") == 0)
        return parse_choice(key, value, "no", "yes", &name->stored_values, error);
    if (strcasecmp(key, "missing") == 0)
        return (name->has_missing = number_parse(value, &name->missing)) ||
               fail(error, ERROR_USAGE, "missing= takes a number, not '%s'", value);
    if (strcasecmp(key, "gzip") == 0) {
        bool gzip;
        bool known = parse_choice(key, value, "yes", "no", &gzip, error);
        name->gzip = gzip ? GZIP_YES : GZIP_NO;
        return known;
    }
    *describes_raw = true;
    if (strcasecmp(key, "dtype") == 0)
        return dtype_parse(value, &name->dtype, error);
    if (strcasecmp(key, "shape") == 0)
        return shape_parse(value, true, &name->shape, error);
    if (strcasecmp(key, "endian") == 0)
        return parse_choice(key, value, "big", "little", &name->big_endian, error);
    if (strcasecmp(key, "order") == 0)
        return parse_choice(key, value, "F", "C", &name->fortran_order, error);
    if (strcasecmp(key, "skip") == 0) {
        name->skip_given = true;
        return (parse_size(value, &name->skip) && name->skip < INT64_MAX / 4) ||
               fail(error, ERROR_USAGE, "skip= takes a number of bytes, not '%s'", value);
    }
    return fail(error, ERROR_USAGE,
                "unknown item '%s='; use dtype=, shape=, skip=, endian=, order=, gzip=, missing= "
                "or decode=",
                key);
}

const char *array_name_take_item(const char *text, const char *stops, char item[PATH_MAX])
{
    size_t length = 0;
    for (; *text && !strchr(stops, *text) && length < PATH_MAX - 1; text++) {
        if (*text == '\\' && text[1] && strchr(",[\\", text[1]))
            text++;
        item[length++] = *text;
    }
    item[length] = '\0';
    return text;
}

static bool parse_items(const char *text, ArrayName *name, Error *error)
{
    bool describes_raw = false;
    for (char separator = ':'; *text == separator; separator = ',') {
        char item[PATH_MAX];
        text = array_name_take_item(text + 1, ",[", item);
        /* A dataset with '=' in its name is told from a setting by its leading '/'. */
        char *equals = item[0] == '/' ? NULL : strchr(item, '=');
        if (equals) {
            *equals = '\0';
            if (!parse_setting(item, equals + 1, name, &describes_raw, error))
                return false;
        } else if (name->dataset[0] || (describes_raw && item[0])) {
            return fail(error, ERROR_USAGE,
                        "unexpected item '%s'; write shapes like 100x200, and a comma in a "
                        "dataset's name as \\,",
                        item);
        } else {
            memcpy(name->dataset, item, strlen(item) + 1);
        }
    }
    if (*text && *text != '[')
        return fail(error, ERROR_USAGE, "an item is too long");
    if (*text && !slice_parse(text, &name->slice, error))
        return false;
    if (describes_raw && name->dtype == DTYPE_NONE)
        return fail(error, ERROR_USAGE, "raw data needs dtype= as well");
    if (describes_raw && name->dataset[0])
        return fail(error, ERROR_USAGE,
                    "dtype= declares raw data, which has no datasets; to "
                    "change a result's type use --dtype");
    return true;
}

/* What is wrong with a text that was probably meant as a number; or NULL. */
static const char *number_advice(const char *text)
{
    static const char DIGITS[] = "0123456789";
    const char *body = text + strspn(text, "+-");
    char *end;
    bool overflows = isinf(strtod(body, &end));
    if (!strpbrk(body, DIGITS) || !strchr("0123456789.,", *body))
        return NULL;
    if (!*end && overflows)
        return "the number is beyond float64; write inf for an infinity";
    if (*end && body[strspn(body, "0123456789.,_eE+-")])
        return NULL;
    if (strchr(body, ','))
        return "is neither a file nor a number; a decimal point is a dot, and digits are not "
               "grouped";
    /* Names such as 2024_01_31 and 2024-01-31 are files. */
    const char *group = strrchr(body, '_');
    return !*end ||
                   (group && strspn(group + 1, DIGITS) == 3 && !group[4] && strcspn(body, "_") <= 3)
               ? "is neither a file nor a number such as 2.5, -3 or 1e6"
               : NULL;
}

static bool fail_missing(const char *text, Error *error)
{
    if (number_advice(text))
        return fail(error, ERROR_USAGE, "%s: %s", text, number_advice(text));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)strcspn(text, ":["), text);
    struct stat status;
    int cause = stat(path, &status) == 0 ? ENOENT : errno;
    if (cause == ENOENT && text[pattern_limit(text)])
        return fail(error, ERROR_NOT_FOUND,
                    "%s: no such file, and a pattern has at most %d colons and opening brackets",
                    text, MOST_PATTERN_MARKS);
    return fail(error, is_io_failure(cause) ? ERROR_IO : ERROR_NOT_FOUND, "%s: %s", text,
                cause == ENOENT && strpbrk(path, "*?") ? "no file matches" : strerror(cause));
}

bool array_name_parse(const char *text, ArrayName *name, Error *error)
{
    *name = (ArrayName){.label = text, .shape = {.rank = 1, .dim = {LENGTH_UNKNOWN}}};
    int length = path_length(text, false);
    name->is_pattern = length == 0;
    length = name->is_pattern ? path_length(text, true) : length;
    if (length == 0)
        return fail_missing(text, error);
    memcpy(name->path, text, (size_t)length);
    return parse_items(text + length, name, error) ||
           fail(error, error->kind, "%s: %s", text, error->message);
}
