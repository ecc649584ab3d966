/* Warnings tell of a job that is probably not what was meant, but could be. */
#ifndef CORE_WARNINGS_H
#define CORE_WARNINGS_H

#include "core/error.h"
#include "core/string_list.h"

/* Not for several threads at once. Free `lines` when done. */
typedef struct {
    bool are_errors;                /* --strict */
    void (*show)(const char *line); /* hears of each at once; may be NULL */
    StringList lines;
} Warnings;

/* Records a line, unless it is there already or `warnings` is NULL. The line gives the cause, and
 * then the spelling that settles it. Fails with ERROR_DATA if warnings are errors. */
bool warnings_add(Warnings *warnings, Error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
