#include "core/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Cuts the members' names down to their files'. */
static void generalise(char *line, const StringList *members)
{
    for (int i = 0; members && i < members->count; i++) {
        const char *name = members->items[i];
        const char *variable = strstr(name, ":/");
        for (char *found = line; variable && (found = strstr(found, name));) {
            const char *rest = found + strlen(name);
            found += variable - name;
            memmove(found, rest, strlen(rest) + 1);
        }
    }
}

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
    char cause[sizeof line];
    generalise(memcpy(cause, line, sizeof line), warnings->members);
    if (string_list_has(&warnings->causes, cause))
        return true;
    if (!string_list_add(&warnings->causes, cause) || !string_list_add(&warnings->lines, line))
        return fail_no_memory(error);
    if (warnings->show)
        warnings->show(line);
    return true;
}

void warnings_free(Warnings *warnings)
{
    string_list_free(&warnings->lines);
    string_list_free(&warnings->causes);
}
