/* What the parser's two halves share: parser.c reads operators, and calls.c reads calls. */
#ifndef PIPELINE_FORMULA_READER_H
#define PIPELINE_FORMULA_READER_H

#include "pipeline/formula/parser.h"

/* Functions that return a term return NO_TERM once they have set the error. */
typedef struct {
    Formula *formula;
    const char *text;
    int at; /* never at a space */
    int depth;
    Error *error;
} Reader;

/* Sets a usage error that points at `column`. */
int reader_fail(Reader *reader, int column, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Explains what stands at the reader's position instead of `expected`. */
int reader_fail_expecting(Reader *reader, const char *expected);

void reader_advance(Reader *reader, int length);

/* Moves past `token`, which is one whole symbol or name, if it comes next. */
bool reader_take(Reader *reader, const char *token);

int reader_expression(Reader *reader);

int reader_add(Reader *reader, Term term);

/* `count` arguments must suit the operator. */
int reader_apply(Reader *reader, const char *name, const int *argument, int count, int column);

/* Reads the arguments of the function `name`, from after the opening parenthesis. */
int reader_call(Reader *reader, const char *name, int column);

bool is_function_name(const char *name);

#endif
