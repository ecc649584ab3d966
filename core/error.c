#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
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

static _Thread_local bool allocation_failed;

void *note_allocation(void *memory)
{
    allocation_failed |= !memory;
    return memory;
}

bool take_allocation_failure(void)
{
    bool failed = allocation_failed;
    allocation_failed = false;
    return failed;
}
