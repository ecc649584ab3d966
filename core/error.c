#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A message is long because of what it quotes, and the reason may come after that. */
enum { KEPT_AT_EACH_END = 300 };

void error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof message) {
        char *whole;
        va_start(arguments, format);
        length = vasprintf(&whole, format, arguments);
        va_end(arguments);
        if (length >= 0) {
            snprintf(message, sizeof message, "%.*s...%s", KEPT_AT_EACH_END, whole,
                     whole + length - KEPT_AT_EACH_END);
            free(whole);
        }
    }
    memcpy(error->message, message, strlen(message) + 1);
    error->kind = kind;
}

void *allocate(size_t bytes, Error *error)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        (void)fail_no_memory(error);
    return memory;
}
