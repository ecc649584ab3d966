#include "cmd/history.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

static bool needs_quotes(const char *word)
{
    const char *next = word;
    while (isalnum((unsigned char)*next) || (*next && strchr("%+,-./:=@_", *next)))
        next++;
    return *next || next == word;
}

void history_add_word(Text *out, const char *word)
{
    Text printable = {0};
    text_add_printable(&printable, word);
    bool has_escapes = strcmp(text_string(&printable), word) != 0;
    out->failed |= printable.failed;
    text_free(&printable);
    const char *quote = needs_quotes(word) ? "'" : "";
    text_printf(out, " %s%s", has_escapes ? "$" : "", quote);
    for (const unsigned char *next = (const unsigned char *)word; *next; next++) {
        if (has_escapes && (!isprint(*next) || *next == '\'' || *next == '\\'))
            text_printf(out, "\\x%02x", *next);
        else if (*next == '\'')
            text_add(out, "'\\''");
        else
            text_add_bytes(out, next, 1);
    }
    text_add(out, quote);
}

void history_add(Text *out, char *const *arguments)
{
    struct tm now;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    text_printf(out, "%s: gpuproc", stamp);
    for (; *arguments; arguments++)
        history_add_word(out, *arguments);
}

void history_add_lines(Text *out, const char *lines)
{
    Text copy = {0};
    text_add(&copy, lines);
    text_add(out, " # formula:");
    for (char *rest = copy.data, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            history_add_word(out, line);
    out->failed |= copy.failed;
    text_free(&copy);
}
