/* Errors are values: a function that fails fills in an Error and returns false or NULL. */
#ifndef CORE_ERROR_H
#define CORE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    ERROR_NONE,
    ERROR_USAGE,
    ERROR_DATA,
    ERROR_NOT_FOUND,
    ERROR_UNAVAILABLE,
    ERROR_INTERNAL,
    ERROR_CANNOT_CREATE,
    ERROR_IO,
    ERROR_LOCKED,
    ERROR_DIFFERENT, /* not a fault: compare's answer, with no message */
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[4096]; /* one line; may quote the user's text unescaped */
    char log[4096];     /* lines to show under it, such as a compiler's output; or empty */
} Error;

/* Replaces the kind and message. The arguments may point into the old message. A message that does
 * not fit loses its middle. */
void error_set(Error *error, ErrorKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* error_set as an expression that is false: `return fail(error, ...);` */
#define fail(error, kind, ...) (error_set((error), (kind), __VA_ARGS__), false)

#define fail_no_memory(error) fail((error), ERROR_UNAVAILABLE, "out of memory; lower --memory")

/* calloc that fills in `error` when it returns NULL. */
void *allocate(size_t bytes, Error *error);

#endif
