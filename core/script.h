/* The text of a formula, and errors that point into it. */
#ifndef CORE_SCRIPT_H
#define CORE_SCRIPT_H

#include "core/error.h"

typedef struct {
    const char *text;
    const char *file; /* that it came from, in which a line ends a statement; or NULL */
    bool is_internal; /* a command's own, which may use private functions and is never shown */
} Script;

/* Makes `error` show the text and point at byte `column` of it, unless the script is NULL or
 * internal. Returns false. */
bool script_point_at(const Script *script, int column, Error *error);

#endif
