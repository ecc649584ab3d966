/* Warnings tell of a job that is probably not what was meant, but could be. */
#ifndef CORE_WARNINGS_H
#define CORE_WARNINGS_H

#include "core/error.h"
#include "core/string_list.h"

/* Not for several threads at once. Call warnings_free when done. */
typedef struct {
    bool are_errors;                /* --strict */
    void (*show)(const char *line); /* hears of each at once; may be NULL */
    StringList lines;
    /* Names such as "in.nc:/t", of variables that each stand for their whole file; may be NULL.
     * Lines that differ only in which of those they name have one cause. */
    const StringList *members;
    StringList causes; /* of the lines */
} Warnings;

/* Records a line, unless its cause is there already or `warnings` is NULL. The line gives the
 * cause, and then the spelling that settles it. Fails with ERROR_DATA if warnings are errors. */
bool warnings_add(Warnings *warnings, Error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void warnings_free(Warnings *warnings);

#endif
