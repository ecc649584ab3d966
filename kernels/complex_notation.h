/* Shorthand for the files that spell out complex functions. The macros use `expression`. */
#ifndef KERNELS_COMPLEX_NOTATION_H
#define KERNELS_COMPLEX_NOTATION_H

#include "kernels/complex_math.h"
#include "kernels/operators.h"

#define OF(name, a) expression_unary(expression, name, a)
#define OP(a, name, b) expression_binary(expression, name, a, b)
#define WHERE(condition, a, b) expression_where(expression, condition, a, b)
#define NUMBER(real) expression_real(expression, real)

/* Beyond 2^64 and below 2^-64, numbers are scaled by 2^-32 and 2^64. That keeps the magnitude of
 * either type finite and normal. */
#define LARGE 0x1p64
#define SHRINKING 0x1p-32

/* A constant of the type of `other`. */
static inline Value like(Expression *expression, Value other, double real)
{
    return expression_as_float(expression, NUMBER(real), other.dtype);
}

/* Applies a real operator to both parts. */
static inline Complex each(Expression *expression, Complex z, const char *name, Value real)
{
    return (Complex){OP(z.re, name, real), OP(z.im, name, real)};
}

/* True for -0 too. */
static inline Value is_negative(Expression *expression, Value x)
{
    Value away_from_zero = OP(x, "+", OP(NUMBER(1), "/", x));
    return OP(away_from_zero, "<", NUMBER(0));
}

#endif
