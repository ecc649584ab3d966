/* Reads JSON with json-c, which is loaded by the first parse. It takes Python's bare NaN and
 * Infinity, and keeps all integers of 64 bits. */
#ifndef CORE_JSON_H
#define CORE_JSON_H

#include "core/library.h"
#include "core/number.h"
#include "core/text.h"

extern const Library JSON_LIBRARY;

/* The most levels of a document, and the most memory that its values may take. */
enum { JSON_DEEPEST = 64, JSON_MOST_MEMORY = 32 << 20 };

/* NULL is JSON's null, and also what is absent. The functions below accept any value. */
typedef struct json_object Json;

typedef enum {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_FLOAT,
    JSON_INTEGER,
    JSON_OBJECT,
    JSON_ARRAY,
    JSON_STRING
} JsonKind;

/* Returns the object that is all of the text, for json_free. Fails with ERROR_DATA, naming `label`,
 * if there is none or it is past the limits; and with ERROR_UNAVAILABLE without the library. */
Json *json_parse(const char *text, size_t length, const char *label, Error *error);

void json_free(Json *document);

JsonKind json_kind(const Json *value);

Json *json_member(const Json *object, const char *name);

/* Where a walk through an object stands. All zeros is before its first member. */
typedef struct {
    const char *name;
    Json *value;
    const void *place;
} JsonMember;

/* Moves to the next member, in the document's order. False if none is left. */
bool json_next_member(Json *object, JsonMember *member);

/* Of an array; 0 for any other value. */
int64_t json_length(const Json *array);
Json *json_item(const Json *array, int64_t index);

/* Up to its first zero byte; "" unless it is a string. */
const char *json_string(Json *value);

/* False unless it is a number, or a boolean, which is 0 or 1. */
bool json_number(const Json *value, Number *number);

/* Adds the value as JSON on one line. */
void json_add_text(Json *value, Text *text);

#endif
