#include "core/script.h"

#include "core/sizes.h"

#include <stdio.h>
#include <string.h>

enum { CONTEXT_COLUMNS = 28 };
/* The lines of an error's log are indented by this much more than its message. */
enum { LOG_INDENT = 2 };

/* Narrows the text to the line that holds the column, and returns that line's number. */
static int find_line(const char **text, int *length, int *column)
{
    int number = 1;
    for (const char *end; (end = memchr(*text, '\n', (size_t)*column)); number++) {
        *column -= (int)(end + 1 - *text);
        *text = end + 1;
    }
    *length = (int)strcspn(*text, "\n");
    return number;
}

bool script_point_at(const Script *script, int column, Error *error)
{
    if (!script || script->is_internal)
        return false;
    const char *text = script->text;
    int length = (int)strlen(text);
    int line = script->file ? find_line(&text, &length, &column) : 0;
    int first = (int)clamp64(column - CONTEXT_COLUMNS, 0, length - 2 * CONTEXT_COLUMNS);
    char excerpt[2 * CONTEXT_COLUMNS + 1];
    snprintf(excerpt, sizeof excerpt, "%.*s", length - first, text + first);
    /* Each byte must take one column. */
    for (unsigned char *byte = (unsigned char *)excerpt; *byte; byte++)
        *byte = *byte > '~' ? '?' : *byte < ' ' ? ' ' : *byte;
    const char *lead = first > 0 ? "cannot evaluate ..." : "cannot evaluate ";
    snprintf(error->log, sizeof error->log, "%*s^ %.3900s",
             (int)strlen(lead) - LOG_INDENT + column - first, "", error->message);
    for (char *line_end; (line_end = strchr(error->log, '\n'));)
        *line_end = ' ';
    error_set(error, error->kind, "%s%s%s", lead, excerpt,
              first + 2 * CONTEXT_COLUMNS < length ? "..." : "");
    return script->file &&
           fail(error, error->kind, "%s (line %d of %s)", error->message, line, script->file);
}
