/* The commands that compute each element of their result from the same element of their operands.
 */
#ifndef CMD_FORMULA_H
#define CMD_FORMULA_H

#include "cmd/operands.h"
#include "cmd/options.h"

typedef Value Formula(Expression *expression, const Value *operands, const Options *options);

/* The first operand as it is. */
Formula formula_identity;

bool run_formula(Formula *formula, const Operands *operands, const Options *options, Error *error);

/* The same for operands that are still names. */
bool run_formula_on_names(Formula *formula, char *const *names, int count, const Options *options,
                          Error *error);

#endif
