#include "cmd/formula_file.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/files/input.h"
#include "formats/names/array_name.h"

#include <stdlib.h>
#include <unistd.h>

/* Twice what Linux allows an argument. */
#define MOST_FORMULA_BYTES (256 * KIB)

static bool look_at(const char *path, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static bool check_operands(const char *path, const Task *task, Error *error)
{
    struct stat formula;
    struct stat array;
    if (!look_at(path, &formula))
        return true;
    for (const NamedText *each = task->operand; each < task->operand + task->operands; each++) {
        ArrayName name;
        Error ignored;
        if (array_name_parse(each->text, &name, &ignored) && look_at(name.path, &array) &&
            same_file(&formula, &array))
            return fail(error, ERROR_USAGE,
                        "%s cannot hold both the formula and %.*s; give one a file of its own",
                        task->script.file, each->length, each->name);
    }
    return true;
}

static bool check_is_text(const char *bytes, int64_t length, const char *label, Error *error)
{
    bool has_wide_mark = memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0;
    bool has_wide_letters =
        length >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3];
    if (has_wide_mark || has_wide_letters)
        return fail(error, ERROR_USAGE, "%s: is UTF-16 text; save the formula as UTF-8", label);
    if ((int64_t)strlen(bytes) < length)
        return fail(error, ERROR_USAGE,
                    "%s: has a NUL byte at offset %zu, so it is not a formula's text", label,
                    strlen(bytes));
    return length <= MOST_FORMULA_BYTES || fail(error, ERROR_USAGE, "%s: a formula has at most %s",
                                                label, size_text(MOST_FORMULA_BYTES).text);
}

/* A lone carriage return ends a line too, or a comment would swallow the lines after it. */
static void add_lines(Text *text, const char *next)
{
    static const char MARK[] = "\xef\xbb\xbf";
    next += strncmp(next, MARK, strlen(MARK)) == 0 ? strlen(MARK) : 0;
    while (*next) {
        size_t length = strcspn(next, "\r\n");
        text_add_bytes(text, next, length);
        next += length;
        next += *next == '\r';
        next += *next == '\n';
        text_add(text, *next ? "\n" : "");
    }
}

bool formula_file_read(const char *path, Task *task, Text *text, Error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    const char *label = task->script.file = is_standard ? "standard input" : path;
    task->script_path = is_standard ? "/dev/stdin" : path;
    char *bytes =
        check_operands(path, task, error) ? allocate(MOST_FORMULA_BYTES + 2, error) : NULL;
    Input *input = bytes ? input_open(path, label, error) : NULL;
    int64_t length = input ? input_read(input, bytes, MOST_FORMULA_BYTES + 1, error) : -1;
    bool done = length >= 0 && input_check_unchanged(input, error) &&
                check_is_text(bytes, length, label, error);
    if (done)
        add_lines(text, bytes);
    input_close(input);
    free(bytes);
    task->script.text = text_string(text);
    return done && (!text->failed || fail_no_memory(error));
}
