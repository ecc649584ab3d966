/* Python's arithmetic on written numbers. */
#ifndef PIPELINE_FORMULA_LITERALS_H
#define PIPELINE_FORMULA_LITERALS_H

#include "kernels/expression.h"

/* Reads the number at the start of `text`, in any of Python's forms, and returns its length; or 0
 * with ERROR_USAGE. */
int literal_read(const char *text, Literal *literal, Error *error);

/* Applies an operator to `a`, and to `b` unless that is NULL. False if Python's integers and floats
 * do not settle it, as for a function, a comparison, a complex number or a division by zero, or
 * past 127 bits. */
bool literal_apply(const char *name, const Literal *a, const Literal *b, Literal *result);

#endif
