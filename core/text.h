/* A growing byte buffer. A failed allocation is remembered, so callers check once at the end. */
#ifndef CORE_TEXT_H
#define CORE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *data; /* terminated unless it is empty; NULL until something is added */
    size_t length;
    size_t capacity;
    bool failed;
} Text;

/* Returns room for `extra` more bytes and a terminator, or NULL. text_advance keeps them. */
char *text_reserve(Text *text, size_t extra);
void text_advance(Text *text, size_t used);

void text_add_bytes(Text *text, const void *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The length of the longest start of `string` that is UTF-8. */
size_t text_valid_length(const char *string);

/* Adds `string` with control characters, direction marks and invalid UTF-8 written as \xNN: safe
 * on a terminal. */
void text_add_printable(Text *text, const char *string);

/* Adds `string` as a quoted JSON string. Bytes that are not UTF-8 are read as Latin-1. */
void text_add_json(Text *text, const char *string);

/* Adds a name as UTF-8 that no other name gives: invalid bytes become \xNN, and a backslash goes
 * before each of the `specials`, and before a backslash that might pass for an escape. */
void text_add_name(Text *text, const char *name, const char *specials);

/* The contents; never NULL. */
const char *text_string(const Text *text);

/* Empties the text but keeps its memory. */
void text_clear(Text *text);

void text_free(Text *text);

#endif
