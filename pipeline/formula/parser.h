/* Reads formulas: Python's operators, with NumPy's functions and reductions. */
#ifndef PIPELINE_FORMULA_PARSER_H
#define PIPELINE_FORMULA_PARSER_H

#include "pipeline/formula/formula.h"

/* Adds the terms of `text`, which may use the formula's names, and returns the last; or NO_TERM
 * with ERROR_USAGE. Operators between written numbers are worked out at once. */
int formula_parse(Formula *formula, const char *text, Error *error);

/* The same for a command's own text, which is known to be right. Later text may call it `name`,
 * unless that is NULL. */
int formula_define(Formula *formula, const char *name, const char *text);

/* The length of the name that `text` starts with, or 0. */
int formula_name_length(const char *text);

#endif
