/* Shared libraries that are loaded only when a job needs them. They are never unloaded. */
#ifndef CORE_LIBRARY_H
#define CORE_LIBRARY_H

#include <stdbool.h>

typedef struct {
    const char *name;
    void *function; /* the address of a function pointer */
} Symbol;

/* `symbols` ends with a NULL name. False if the library or one of them is missing. */
bool library_bind(const char *library, const Symbol *symbols);

#endif
