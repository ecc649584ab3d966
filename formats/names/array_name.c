#include "formats/names/array_name.h"

#include "core/digest.h"
#include "core/io.h"
#include "core/number.h"
#include "formats/files/pattern.h"

#include <ctype.h>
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

static bool parse_join(const char *value, Join *join, Error *error)
{
    Number number = {0};
    *join = (Join){true, .is_new = strcasecmp(value, "new") == 0};
    bool is_number = number_parse(value, &number);
    if (is_number ? number.is_float || number.magnitude > MAX_RANK
                  : !*value || strlen(value) >= sizeof join->dimension)
        return fail(error, ERROR_USAGE,
                    "join= takes a dimension's name, an axis's number or new, not '%s'", value);
    if (!is_number && !join->is_new)
        memcpy(join->dimension, value, strlen(value));
    join->axis = is_number ? (int)number.real : 0;
    return true;
}

/* Those from ITEM_DTYPE on describe raw data. */
typedef enum {
    ITEM_DECODE,
    ITEM_VALID,
    ITEM_MISSING,
    ITEM_JOIN,
    ITEM_GZIP,
    ITEM_TRAILER,
    ITEM_AS,
    ITEM_SEPARATOR,
    ITEM_DECIMAL,
    ITEM_HASH,
    ITEM_HEADER,
    ITEM_DTYPE,
    ITEM_SHAPE,
    ITEM_SKIP,
    ITEM_ENDIAN,
    ITEM_ORDER,
    ITEM_COUNT
} Item;

static const char *const KEYS[ITEM_COUNT] = {
    "decode",  "valid", "missing", "join",  "gzip",  "trailer", "as",     "separator",
    "decimal", "hash",  "header",  "dtype", "shape", "skip",    "endian", "order"};

static bool parse_value(Item item, const char *value, ArrayName *name, Error *error)
{
    const char *key = KEYS[item];
    bool gzip;
    switch (item) {
    case ITEM_DECODE:
        return parse_choice(key, value, "no", "yes", &name->stored_values, error);
    case ITEM_VALID:
        return parse_choice(key, value, "yes", "no", &name->masks_invalid, error);
    case ITEM_MISSING:
        return (name->has_missing = number_parse(value, &name->missing)) ||
               fail(error, ERROR_USAGE, "missing= takes a number, not '%s'", value);
    case ITEM_JOIN:
        return parse_join(value, &name->join, error);
    case ITEM_GZIP:
        return parse_choice(key, value, "yes", "no", &gzip, error) &&
               (name->gzip = gzip ? GZIP_YES : GZIP_NO);
    case ITEM_TRAILER:
        return parse_choice(key, value, "yes", "no", &name->has_trailer, error);
    case ITEM_AS:
    case ITEM_SEPARATOR:
    case ITEM_DECIMAL:
    case ITEM_HASH:
    case ITEM_HEADER:
        return text_items_parse(&name->text, key, value, error);
    case ITEM_DTYPE:
        return dtype_parse(value, &name->dtype, error);
    case ITEM_SHAPE:
        return shape_parse(value, true, &name->shape, error);
    case ITEM_SKIP:
        name->skip_given = true;
        return (parse_size(value, &name->skip) && name->skip < INT64_MAX / 4) ||
               fail(error, ERROR_USAGE, "skip= takes a number of bytes, not '%s'", value);
    case ITEM_ENDIAN:
        return parse_choice(key, value, "big", "little", &name->big_endian, error);
    default:
        return parse_choice(key, value, "F", "C", &name->fortran_order, error);
    }
}

/* `given` has the hash of each item's value so far, or 0. */
static bool parse_setting(const char *key, const char *value, ArrayName *name,
                          uint64_t given[ITEM_COUNT], Error *error)
{
    Item item = 0;
    while (item < ITEM_COUNT && strcasecmp(key, KEYS[item]) != 0)
        item++;
    if (item == ITEM_COUNT)
        return fail(
            error, ERROR_USAGE,
            "unknown item '%s='; use dtype=, shape=, skip=, trailer=, endian=, order=, "
            "gzip=, join=, missing=, valid=, decode=, as=, separator=, decimal=, hash= or header=",
            key);
    if (given[item] && given[item] != string_hash(value))
        name->overridden = KEYS[item];
    given[item] = string_hash(value);
    return parse_value(item, value, name, error);
}

static bool describes_raw(const uint64_t given[ITEM_COUNT])
{
    bool any = false;
    for (Item item = ITEM_DTYPE; item < ITEM_COUNT; item++)
        any |= given[item] != 0;
    return any;
}

/* The byte that is written as \xNN at `text`, if that is one which `info` writes so; or else 0. */
static char escaped_byte(const char *text)
{
    if (text[0] != '\\' || text[1] != 'x' || strspn(text + 2, "0123456789abcdef") < 2)
        return 0;
    long byte = strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
    return (char)(isprint((int)byte) ? 0 : byte);
}

static const char *take_item(const char *text, const char *stops, bool has_bytes,
                             char item[PATH_MAX])
{
    size_t length = 0;
    for (; *text && !strchr(stops, *text) && length < PATH_MAX - 1; text++) {
        if (has_bytes && (item[length] = escaped_byte(text))) {
            length++;
            text += strlen("xNN");
            continue;
        }
        if (*text == '\\' && text[1] && strchr(",[\\", text[1]))
            text++;
        item[length++] = *text;
    }
    item[length] = '\0';
    return text;
}

const char *array_name_take_item(const char *text, const char *stops, char item[PATH_MAX])
{
    return take_item(text, stops, false, item);
}

static bool parse_items(const char *text, ArrayName *name, Error *error)
{
    uint64_t given[ITEM_COUNT] = {0};
    for (char separator = ':'; *text == separator; separator = ',') {
        char item[PATH_MAX];
        text = take_item(text + 1, ",[", true, item);
        /* A dataset with '=' in its name is told from a setting by its leading '/'. */
        char *equals = item[0] == '/' ? NULL : strchr(item, '=');
        if (equals) {
            *equals = '\0';
            if (!parse_setting(item, equals + 1, name, given, error))
                return false;
        } else if (name->dataset[0] || (describes_raw(given) && item[0])) {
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
    if (describes_raw(given) && name->dtype == DTYPE_NONE)
        return fail(error, ERROR_USAGE, "raw data needs dtype= as well");
    if (describes_raw(given) && name->text.given)
        return fail(error, ERROR_USAGE, "dtype= declares raw data, and %s= is for text; drop one",
                    name->text.given);
    if (describes_raw(given) && name->dataset[0])
        return fail(error, ERROR_USAGE,
                    "dtype= declares raw data, which has no datasets; to "
                    "change a result's type use --dtype");
    if (name->has_trailer && name->dtype != DTYPE_NONE &&
        shape_elements(&name->shape) == LENGTH_UNKNOWN)
        return fail(error, ERROR_USAGE,
                    "trailer=yes needs a full shape=, to tell where the data ends");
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
    const char *comma = strchr(path, ',');
    if (cause == ENOENT && comma && strchr(comma, '='))
        return fail(error, ERROR_NOT_FOUND,
                    "%s: no such file; the first item follows a colon, as in %.*s:%s", text,
                    (int)(comma - path), path, comma + 1);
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

bool array_name_warn(const ArrayName *name, Error *error)
{
    return (!name->slice.has_decimal_point ||
            warnings_add(name->warnings, error,
                         "%s: a slice takes an index, not a coordinate; select one as in "
                         "[lat=35.5] or [lat=35..70], or write the index "
                         "without the decimal point",
                         name->label)) &&
           (!name->overridden ||
            warnings_add(name->warnings, error,
                         "%s: %s= is given twice, and only the last counts; give it once",
                         name->label, name->overridden));
}
