#include "cmd/console.h"

#include <stdarg.h>
#include <stdio.h>

void console_say(const char *format, ...)
{
    char line[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    Text printable = {0};
    text_add_printable(&printable, line);
    fprintf(stderr, "gpuproc: %s\n", printable.failed ? "out of memory" : text_string(&printable));
    text_free(&printable);
}

bool console_print(Text *text, Error *error)
{
    bool whole = !text->failed || fail_no_memory(error);
    if (whole)
        fputs(text_string(text), stdout);
    text_free(text);
    return whole;
}
