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

typedef struct {
    const char *name;
    const char *file;
    const char *package;          /* Debian's */
    const char *version_function; /* returns a string; NULL if it has none */
} Library;

/* Its version, or its file's name if it does not tell. NULL if it is missing. */
const char *library_version(const Library *library);

#endif
