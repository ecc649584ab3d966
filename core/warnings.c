#include "core/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool warnings_add(Warnings *warnings, Error *error, const char *format, ...)
{
    if (!warnings)
        return true;
    char line[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (warnings->are_errors)
        return fail(error, ERROR_DATA, "%s (refused by --strict)", line);
    for (int i = 0; i < warnings->lines.count; i++)
        if (strcmp(warnings->lines.items[i], line) == 0)
            return true;
    if (!string_list_add(&warnings->lines, line))
        return fail_no_memory(error);
    if (warnings->show)
        warnings->show(line);
    return true;
}
