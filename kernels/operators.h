/* The table of operators and functions: each one's name, type rule and instructions. */
#ifndef KERNELS_OPERATORS_H
#define KERNELS_OPERATORS_H

#include "kernels/expression.h"

typedef struct Operator Operator;

/* The fields are in the order in which the table reads best. */
struct Operator {     /* NOLINT(clang-analyzer-optin.performance.Padding) */
    const char *name; /* one that starts with '_' is only for the commands' own formulas */
    int arguments;
    Value (*rule)(Expression *expression, const Operator *self, const Value *argument);
    Family family;
    Opcode on_bools; /* if two bools give a bool */
};

/* Ends with a NULL name. */
extern const Operator OPERATORS[];

/* NULL if there is none. */
const Operator *operator_named(const char *name, int arguments);

Value expression_apply(Expression *expression, const Operator *op, const Value *argument);

/* The same by name. */
Value expression_unary(Expression *expression, const char *name, Value a);
Value expression_binary(Expression *expression, const char *name, Value a, Value b);
Value expression_where(Expression *expression, Value condition, Value a, Value b);

#endif
