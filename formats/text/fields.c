#include "formats/text/fields.h"

#include "core/sizes.h"
#include "formats/text/cell.h"

#include <pthread.h>

const Library CSV_LIBRARY = {"libcsv", "libcsv.so.3", "libcsv3", NULL};

enum { CSV_STRICT = 1, CSV_STRICT_FINI = 4, CSV_EMPTY_IS_NULL = 16 };

/* Room for libcsv's struct csv_parser, which is under half as large. */
typedef struct {
    void *words[32];
} CsvParser;

typedef void FieldHandler(void *field, size_t length, void *context);
typedef void RowHandler(int terminator, void *context);

static struct {
    bool is_bound;
    int (*init)(CsvParser *, unsigned char options);
    int (*set_opts)(CsvParser *, unsigned char options);
    void (*set_delim)(CsvParser *, unsigned char delimiter);
    size_t (*parse)(CsvParser *, const void *, size_t, FieldHandler *, RowHandler *, void *);
    int (*fini)(CsvParser *, FieldHandler *, RowHandler *, void *);
    void (*free)(CsvParser *);
} csv;

static void bind_csv(void)
{
    csv.is_bound = library_bind(CSV_LIBRARY.file, (Symbol[]){{"csv_init", &csv.init},
                                                             {"csv_set_opts", &csv.set_opts},
                                                             {"csv_set_delim", &csv.set_delim},
                                                             {"csv_parse", &csv.parse},
                                                             {"csv_fini", &csv.fini},
                                                             {"csv_free", &csv.free},
                                                             {NULL, NULL}});
}

bool begins_as_hash_cell(const char *text)
{
    size_t signs = strspn(text, "#");
    return signs > 2 || (signs > 0 && !strchr(" \t\r\n", text[signs]));
}

bool is_comment(const char *text, HashMeaning hash)
{
    if (*text == '#')
        return !begins_as_sheet_error(text) && !(hash == HASH_ROW && begins_as_hash_cell(text));
    return strncmp(text, "% ", 2) == 0 || strncmp(text, "```", 3) == 0;
}

/* The length of the blank at the start of the text, or else at its end; or 0. Joining files leaves
 * byte order marks within them. */
static size_t blank_length(const char *text, size_t length, bool at_end)
{
    static const char *const WIDE[] = {"\u00a0", "\ufeff", "\u200b"};
    char outer = (char)(length ? text[at_end ? length - 1 : 0] : 0);
    for (int i = 0; outer & 0x80 && i < COUNT_OF(WIDE); i++) {
        size_t size = strlen(WIDE[i]);
        if (size <= length && memcmp(text + (at_end ? length - size : 0), WIDE[i], size) == 0)
            return size;
    }
    return outer == ' ' || outer == '\t';
}

static void add_field(Fields *fields, const char *text, size_t length)
{
    for (size_t blank; (blank = blank_length(text, length, false)); length -= blank)
        text += blank;
    for (size_t blank; (blank = blank_length(text, length, true));)
        length -= blank;
    char *room = text_reserve(&fields->text, length + 1);
    if (!room)
        return;
    *(char *)mempcpy(room, text, length) = '\0';
    text_advance(&fields->text, length + 1);
    fields->count++;
    fields->filled = length ? fields->count : fields->filled;
}

static void split_plain(Fields *fields, const char *line, const char *end, char separator)
{
    bool by_blanks = separator == SEPARATOR_BLANKS;
    for (const char *next = line; next <= end; line = ++next) {
        while (next < end && *next != separator && !(by_blanks && *next == '\t'))
            next++;
        if (next > line || !by_blanks)
            add_field(fields, line, (size_t)(next - line));
    }
}

typedef struct {
    Fields *fields;
    bool by_blanks;
} Splitting;

/* An empty field without quotes is NULL. */
static void take_field(void *field, size_t length, void *context)
{
    const Splitting *splitting = context;
    if (field || !splitting->by_blanks)
        add_field(splitting->fields, field ? field : "", length);
}

static bool split_quoted(Fields *fields, const char *line, const char *end, char separator,
                         const char *label, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_csv);
    if (!csv.is_bound)
        return fail(error, ERROR_UNAVAILABLE, "%s: has quotes, which need %s; install %s", label,
                    CSV_LIBRARY.name, CSV_LIBRARY.package);
    CsvParser parser;
    Splitting splitting = {fields, separator == SEPARATOR_BLANKS};
    csv.init(&parser, CSV_EMPTY_IS_NULL);
    csv.set_delim(&parser, (unsigned char)separator);
    size_t length = (size_t)(end - line);
    bool parsed = csv.parse(&parser, line, length, take_field, NULL, &splitting) == length;
    /* A quote within a cell, as in 5", is no fault, but one that stays open is. */
    csv.set_opts(&parser, CSV_EMPTY_IS_NULL | CSV_STRICT | CSV_STRICT_FINI);
    if (parsed && csv.fini(&parser, take_field, NULL, &splitting) != 0)
        fields->fault = "a quote is still open at its end; a row must be on one line";
    csv.free(&parser);
    return parsed || fail_no_memory(error);
}

/* Between other separators than blanks a cell may well be "Room #5", so there it takes " # ". */
static const char *before_comment(const char *line, const char *end, char separator)
{
    const char *sign = memchr(line, '#', (size_t)(end - line));
    if (!sign || sign == line + strspn(line, " \t") || memchr(line, '"', (size_t)(sign - line)))
        return end;
    bool begins = separator == SEPARATOR_BLANKS
                      ? strchr(" \t", sign[-1]) && is_comment(sign, HASH_COMMENT)
                      : sign[-1] == ' ' && sign[1] == ' ';
    return begins ? sign : end;
}

bool fields_split(Fields *fields, const char *line, const char *end, char separator,
                  const char *label, Error *error)
{
    text_clear(&fields->text);
    *fields = (Fields){.text = fields->text};
    if (memchr(line, '\0', (size_t)(end - line))) {
        fields->fault = "has zero bytes; it is damaged, or raw data that needs its dtype=";
        return true;
    }
    end = before_comment(line, end, separator);
    if (!memchr(line, '"', (size_t)(end - line)))
        split_plain(fields, line, end, separator);
    else if (!split_quoted(fields, line, end, separator, label, error))
        return false;
    return !fields->text.failed || fail_no_memory(error);
}
