/* How a table is punctuated. */
#ifndef FORMATS_TEXT_DIALECT_H
#define FORMATS_TEXT_DIALECT_H

#include "core/dtype.h"

/* Any run of spaces and tabs; and none, for a line that is one cell. */
enum { SEPARATOR_BLANKS = ' ', SEPARATOR_NONE = '\n' };

/* What a line is whose first cell begins with #, as in #1001,2.5. See hash_lines.h. */
typedef enum { HASH_UNSAID, HASH_COMMENT, HASH_ROW } HashMeaning;

typedef struct {
    char separator;
    char decimal; /* '.' or ','; or 0, and then each cell must show which it has */
    bool groups;  /* the other of the two may stand between thousands */
    uint8_t hash; /* a HashMeaning */
} Dialect;

/* What the items of a name say about text. All zeros leaves everything to be found out. */
typedef struct {
    const char *given; /* the key of any one of them, or NULL */
    DType as;
    char separator;
    char decimal;
    HashMeaning hash;
    bool has_header;
    int64_t header; /* the number of lines above the first row */
} TextItems;

/* `key` is as, separator, decimal, hash or header, and is borrowed. Fails with ERROR_USAGE. */
bool text_items_parse(TextItems *items, const char *key, const char *value, Error *error);

#endif
