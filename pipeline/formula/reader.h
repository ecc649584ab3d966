/* What the parser's parts share: reader.c has the tokens, parser.c the statements and operators,
 * and calls.c the names and calls. */
#ifndef PIPELINE_FORMULA_READER_H
#define PIPELINE_FORMULA_READER_H

#include "pipeline/formula/syntax.h"

/* Functions that read add items to the syntax, and return false once they have set the error. */
typedef struct {
    Syntax *syntax;
    const char *text;
    int at;       /* never at a space or a comment */
    int brackets; /* that are open; inside them a new line is a space */
    int depth;
    bool wants_axis; /* so that an unknown name may be a dimension's */
    Error *error;
} Reader;

/* Sets a usage error that points at `column`. */
bool reader_fail(Reader *reader, int column, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Explains what stands at the reader's position instead of `expected`. */
bool reader_fail_expecting(Reader *reader, const char *expected);

void reader_advance(Reader *reader, int length);

/* Whether `token`, which is one whole symbol or name, comes next. */
bool reader_sees(const Reader *reader, const char *token);

/* Moves past it if so. */
bool reader_take(Reader *reader, const char *token);

bool reader_add(Reader *reader, Item item);

/* Adds an object of the last `count` values. */
bool reader_add_object(Reader *reader, ObjectKind kind, int count, int column);

/* Applies the operator of that name to the last `count` values. */
bool reader_apply(Reader *reader, const char *name, int count, int column);

bool reader_expression(Reader *reader);

/* Reads a variable, a constant or a call. */
bool reader_name(Reader *reader);

#endif
