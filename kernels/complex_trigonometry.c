#include "kernels/complex_trigonometry.h"

#include "kernels/complex_notation.h"

/* Beyond this, a real tanh rounds to 1 in either type; up to it, the square of sinh is finite. */
#define TANH_LIMIT 22

/* Mirroring the argument and the result turns an odd hyperbolic function into its circular one. */
static Complex mirrored(Complex z)
{
    return (Complex){z.im, z.re};
}

static Value square(Expression *expression, Value x)
{
    return OP(x, "*", x);
}

static Value within(Expression *expression, Value x, double limit)
{
    Value below = OP(x, "minimum", NUMBER(limit));
    return OP(below, "maximum", NUMBER(-limit));
}

static Value with_sign_of(Expression *expression, Value size, Value x)
{
    Value negative = is_negative(expression, x);
    return WHERE(negative, OF("-", size), size);
}

/* A factor that has overflowed still gives zero with the sine of zero. */
static Value times_wave(Expression *expression, Value growth, Value wave)
{
    Value sign = OF("sign", growth);
    Value vanishes = OP(wave, "==", NUMBER(0));
    return OP(WHERE(OP(vanishes, "&", OF("isinf", growth)), sign, growth), "*", wave);
}

/* first(x) cos(y) + i second(x) sin(y) */
static Complex hyperbolic(Expression *expression, const char *first, const char *second, Value x,
                          Value y)
{
    Complex growth = {OF(first, x), OF(second, x)};
    return (Complex){OP(growth.re, "*", OF("cos", y)),
                     times_wave(expression, growth.im, OF("sin", y))};
}

Complex complex_sinh(Expression *expression, Complex z)
{
    return hyperbolic(expression, "sinh", "cosh", z.re, z.im);
}

Complex complex_cosh(Expression *expression, Complex z)
{
    return hyperbolic(expression, "cosh", "sinh", z.re, z.im);
}

Complex complex_sin(Expression *expression, Complex z)
{
    return mirrored(complex_sinh(expression, mirrored(z)));
}

Complex complex_cos(Expression *expression, Complex z)
{
    return hyperbolic(expression, "cosh", "sinh", OF("-", z.im), z.re);
}

/* (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), in which nothing cancels. */
Complex complex_tanh(Expression *expression, Complex z)
{
    Value x = within(expression, z.re, TANH_LIMIT);
    Value excess = OF("abs", OP(z.re, "-", x));
    Value growth = OF("sinh", x);
    Value wave = OF("cos", z.im);
    Value divisor = square(expression, growth);
    divisor = OP(divisor, "+", square(expression, wave));
    Complex dividend = {OP(growth, "*", OF("cosh", x)), OP(wave, "*", OF("sin", z.im))};
    Complex ratio = each(expression, dividend, "/", divisor);
    Value is_flat = OP(excess, ">", NUMBER(0));
    Value decay = OF("exp", OP(excess, "*", NUMBER(-2)));
    Value im = OP(ratio.im, "*", decay);
    /* Infinitely far out, even an unknown angle leaves nothing. */
    Value is_lost = OP(OF("isinf", z.re), "&", OF("isnan", im));
    return (Complex){WHERE(is_flat, OF("sign", x), ratio.re), WHERE(is_lost, NUMBER(0), im)};
}

Complex complex_tan(Expression *expression, Complex z)
{
    return mirrored(complex_tanh(expression, mirrored(z)));
}

/* What arcsin and arccos are made of in Kahan's "Branch Cuts for Complex Elementary Functions". */
typedef struct {
    Value x;
    Complex below, above; /* the square roots of 1 - z and 1 + z */
    Value height;         /* the imaginary part of arcsin */
} Roots;

/* Far out, shrinking z keeps the angles and takes a logarithm off the height. */
static Roots roots_of(Expression *expression, Complex z)
{
    Complex size = {OF("abs", z.re), OF("abs", z.im)};
    Value larger = OP(size.re, "maximum", size.im);
    Value is_large = OP(larger, ">", NUMBER(LARGE));
    Value is_infinite = OF("isinf", larger);
    Complex direction = {
        WHERE(OF("isinf", z.re), within(expression, z.re, LARGE), OP(z.re, "*", NUMBER(0))),
        WHERE(OF("isinf", z.im), within(expression, z.im, LARGE), OP(z.im, "*", NUMBER(0)))};
    z = complex_where(expression, is_infinite, direction, z);
    z = complex_where(expression, is_large, each(expression, z, "*", NUMBER(SHRINKING)), z);
    Value lost = WHERE(is_large, NUMBER(-log(SHRINKING)), like(expression, z.re, 0));
    lost = WHERE(is_infinite, larger, lost);

    Complex below = complex_sqrt(expression, (Complex){OP(NUMBER(1), "-", z.re), OF("-", z.im)});
    Complex above = complex_sqrt(expression, (Complex){OP(NUMBER(1), "+", z.re), z.im});
    Value cross = OP(below.re, "*", above.im);
    cross = OP(cross, "-", OP(below.im, "*", above.re));
    Value height = OP(OF("arcsinh", OF("abs", cross)), "+", lost);
    return (Roots){z.re, below, above, with_sign_of(expression, height, z.im)};
}

Complex complex_arcsin(Expression *expression, Complex z)
{
    Roots roots = roots_of(expression, z);
    Value cosine = complex_multiply(expression, roots.below, roots.above).re;
    return (Complex){OP(roots.x, "arctan2", cosine), roots.height};
}

Complex complex_arccos(Expression *expression, Complex z)
{
    Roots roots = roots_of(expression, z);
    Value half = OP(roots.below.re, "arctan2", roots.above.re);
    /* The roots of a number with an infinite imaginary part forget its real one. */
    half = WHERE(OF("isnan", z.re), z.re, half);
    return (Complex){OP(half, "+", half), OF("-", roots.height)};
}

Complex complex_arcsinh(Expression *expression, Complex z)
{
    return mirrored(complex_arcsin(expression, mirrored(z)));
}

Complex complex_arccosh(Expression *expression, Complex z)
{
    Complex arc = complex_arccos(expression, z);
    return (Complex){OF("abs", arc.im), with_sign_of(expression, arc.re, z.im)};
}

/* Half the logarithm of (1 + z) / (1 - z), worked out in the right half-plane. */
Complex complex_arctanh(Expression *expression, Complex z)
{
    Value x = OF("abs", z.re);
    Value below = OP(NUMBER(1), "-", x);
    Value above = OP(NUMBER(1), "+", x);
    Value to_pole = OP(below, "hypot", z.im);
    Value excess = OP(OP(OP(x, "/", to_pole), "/", to_pole), "*", NUMBER(4));
    Value far = OP(OF("log1p", excess), "*", NUMBER(0.5));
    far = WHERE(OF("isinf", to_pole), NUMBER(0), far);
    /* Beside the pole, that excess would overflow. */
    Value near = OF("log", OP(above, "hypot", z.im));
    near = OP(near, "-", OF("log", to_pole));
    Value size = WHERE(OP(to_pole, "<", NUMBER(0.5)), near, far);

    Value y = within(expression, z.im, LARGE);
    Value across = OP(below, "*", above);
    across = OP(across, "-", square(expression, y));
    Complex twice = {with_sign_of(expression, size, z.re), OP(OP(y, "+", y), "arctan2", across)};
    return each(expression, twice, "*", NUMBER(0.5));
}

Complex complex_arctan(Expression *expression, Complex z)
{
    return mirrored(complex_arctanh(expression, mirrored(z)));
}
