/* The circular and hyperbolic functions of complex numbers, as real operations on their parts. */
#ifndef KERNELS_COMPLEX_TRIGONOMETRY_H
#define KERNELS_COMPLEX_TRIGONOMETRY_H

#include "kernels/complex_math.h"

Complex complex_sin(Expression *expression, Complex z);
Complex complex_cos(Expression *expression, Complex z);
Complex complex_tan(Expression *expression, Complex z);
Complex complex_sinh(Expression *expression, Complex z);
Complex complex_cosh(Expression *expression, Complex z);
Complex complex_tanh(Expression *expression, Complex z);

/* With C's branch cuts, on which the sign of a zero picks the side. */
Complex complex_arcsin(Expression *expression, Complex z);
Complex complex_arccos(Expression *expression, Complex z);
Complex complex_arctan(Expression *expression, Complex z);
Complex complex_arcsinh(Expression *expression, Complex z);
Complex complex_arccosh(Expression *expression, Complex z);
Complex complex_arctanh(Expression *expression, Complex z);

#endif
