/* The mathematics of complex numbers, as real operations on parts of one float type. */
#ifndef KERNELS_COMPLEX_MATH_H
#define KERNELS_COMPLEX_MATH_H

#include "kernels/expression.h"

typedef struct {
    Value re, im;
} Complex;

/* The parts in the types that they have. A real value has the imaginary part 0. */
Complex complex_parts(Expression *expression, Value value);

Complex complex_where(Expression *expression, Value condition, Complex a, Complex b);

Complex complex_multiply(Expression *expression, Complex a, Complex b);
Complex complex_divide(Expression *expression, Complex a, Complex b);
Complex complex_power(Expression *expression, Complex base, Complex exponent);
Complex complex_whole_power(Expression *expression, Complex base, int exponent);

Complex complex_sign(Expression *expression, Complex z);
Complex complex_sqrt(Expression *expression, Complex z);
Complex complex_exp(Expression *expression, Complex z);
Complex complex_expm1(Expression *expression, Complex z);
Complex complex_log(Expression *expression, Complex z);
Complex complex_log1p(Expression *expression, Complex z);
Complex complex_log2(Expression *expression, Complex z);
Complex complex_log10(Expression *expression, Complex z);

#endif
