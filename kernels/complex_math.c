#include "kernels/complex_math.h"

#include "kernels/complex_notation.h"

#include <stdlib.h>

static Complex constant(Expression *expression, Complex other, double re, double im)
{
    return (Complex){like(expression, other.re, re), like(expression, other.re, im)};
}

static Value is_zero(Expression *expression, Complex z)
{
    Complex equal = each(expression, z, "==", NUMBER(0));
    return OP(equal.re, "&", equal.im);
}

Complex complex_parts(Expression *expression, Value value)
{
    if (!dtype_is_complex(value.dtype))
        return (Complex){value, expression_real(expression, 0)};
    return (Complex){expression_real_part(expression, value),
                     expression_imaginary_part(expression, value)};
}

Complex complex_where(Expression *expression, Value condition, Complex a, Complex b)
{
    return (Complex){WHERE(condition, a.re, b.re), WHERE(condition, a.im, b.im)};
}

Complex complex_multiply(Expression *expression, Complex a, Complex b)
{
    Complex straight = each(expression, a, "*", b.re);
    Complex crossed = each(expression, a, "*", b.im);
    return (Complex){OP(straight.re, "-", crossed.im), OP(crossed.re, "+", straight.im)};
}

/* Smith's method, step for step as in NumPy. */
Complex complex_divide(Expression *expression, Complex a, Complex b)
{
    Complex size = {OF("abs", b.re), OF("abs", b.im)};
    Value is_flat = OP(size.re, ">=", size.im);
    Value larger = WHERE(is_flat, b.re, b.im);
    Value smaller = WHERE(is_flat, b.im, b.re);
    Value ratio = OP(smaller, "/", larger);
    Value divisor = OP(larger, "+", OP(smaller, "*", ratio));
    Complex turned = each(expression, a, "*", ratio);
    Complex flat = {OP(a.re, "+", turned.im), OP(a.im, "-", turned.re)};
    Complex steep = {OP(turned.re, "+", a.im), OP(turned.im, "-", a.re)};
    /* Over zero, each part is multiplied by infinity. */
    Value by_zero = is_zero(expression, b);
    divisor = WHERE(by_zero, size.re, divisor);
    Complex dividend =
        complex_where(expression, by_zero, a, complex_where(expression, is_flat, flat, steep));
    return each(expression, dividend, "*", OP(NUMBER(1), "/", divisor));
}

Complex complex_whole_power(Expression *expression, Complex base, int exponent)
{
    Complex one = constant(expression, base, 1, 0);
    Complex result = one;
    bool has_factor = false;
    for (int rest = abs(exponent); rest > 0; rest /= 2) {
        if (rest & 1)
            result = has_factor ? complex_multiply(expression, result, base) : base;
        has_factor |= rest & 1;
        base = complex_multiply(expression, base, base);
    }
    return exponent < 0 ? complex_divide(expression, one, result) : result;
}

Complex complex_power(Expression *expression, Complex base, Complex exponent)
{
    Complex power = complex_exp(
        expression, complex_multiply(expression, exponent, complex_log(expression, base)));
    Complex zero = constant(expression, base, 0, 0);
    Complex undefined = constant(expression, base, (double)NAN, (double)NAN);
    Complex of_zero = complex_where(expression, OP(exponent.re, ">", zero.re), zero, undefined);
    power = complex_where(expression, is_zero(expression, base), of_zero, power);
    Complex one = constant(expression, base, 1, 0);
    return complex_where(expression, is_zero(expression, exponent), one, power);
}

/* A number that is scaled so that its magnitude loses nothing. */
typedef struct {
    Value is_large, is_small;
    Complex z;
    Value magnitude;
} Scaled;

static Value by_size(Expression *expression, const Scaled *scaled, double large, double small,
                     double usual)
{
    Value chosen = like(expression, scaled->z.re, usual);
    chosen = WHERE(scaled->is_small, NUMBER(small), chosen);
    return WHERE(scaled->is_large, NUMBER(large), chosen);
}

static Scaled scale(Expression *expression, Complex z)
{
    Complex size = {OF("abs", z.re), OF("abs", z.im)};
    Value larger = OP(size.re, "maximum", size.im);
    Scaled scaled = {OP(larger, ">", NUMBER(LARGE)), OP(larger, "<", NUMBER(1 / LARGE)), .z = z};
    scaled.z = each(expression, z, "*", by_size(expression, &scaled, SHRINKING, LARGE, 1));
    scaled.magnitude = OP(scaled.z.re, "hypot", scaled.z.im);
    return scaled;
}

Complex complex_sign(Expression *expression, Complex z)
{
    Scaled scaled = scale(expression, z);
    Complex unit = each(expression, scaled.z, "/", scaled.magnitude);
    Complex zero = constant(expression, z, 0, 0);
    Complex infinite = {OF("isinf", z.re), OF("isinf", z.im)};
    Complex axis = {WHERE(infinite.re, OF("sign", z.re), zero.re),
                    WHERE(infinite.im, OF("sign", z.im), zero.im)};
    unit = complex_where(expression, OP(infinite.re, "^", infinite.im), axis, unit);
    return complex_where(expression, is_zero(expression, z), zero, unit);
}

Complex complex_sqrt(Expression *expression, Complex z)
{
    Scaled scaled = scale(expression, z);
    Value sum = OP(OF("abs", scaled.z.re), "+", scaled.magnitude);
    Value larger = OF("sqrt", OP(sum, "*", NUMBER(0.5)));
    larger = OP(larger, "*", by_size(expression, &scaled, 1 / sqrt(SHRINKING), 1 / sqrt(LARGE), 1));
    Value smaller = OP(z.im, "/", OP(larger, "+", larger));
    smaller = WHERE(OP(larger, "==", NUMBER(0)), z.im, smaller);
    Value below = is_negative(expression, z.im);
    Complex left = {OF("abs", smaller), WHERE(below, OF("-", larger), larger)};
    Complex root =
        complex_where(expression, OP(z.re, "<", NUMBER(0)), left, (Complex){larger, smaller});
    Complex infinite = {OF("abs", z.im), z.im};
    return complex_where(expression, OF("isinf", z.im), infinite, root);
}

Complex complex_exp(Expression *expression, Complex z)
{
    enum { SAFE_EXPONENT = 64 };
    /* The magnitude may overflow where the parts do not, so a large one is applied in halves. */
    Value in_halves = OP(z.re, ">", NUMBER(SAFE_EXPONENT));
    Value first = OF("exp", WHERE(in_halves, OP(z.re, "*", NUMBER(0.5)), z.re));
    Value second = WHERE(in_halves, first, NUMBER(1));
    Complex unit = {OF("cos", z.im), OF("sin", z.im)};
    Complex result = each(expression, each(expression, unit, "*", first), "*", second);
    result.im = WHERE(OP(z.im, "==", NUMBER(0)), z.im, result.im);
    return result;
}

Complex complex_expm1(Expression *expression, Complex z)
{
    Complex power = complex_exp(expression, z);
    Value half_chord = OF("sin", OP(z.im, "*", NUMBER(0.5)));
    Value sag = OP(OP(half_chord, "*", half_chord), "*", NUMBER(2));
    Value growth = OF("expm1", z.re);
    Value near = OP(OP(growth, "*", OF("cos", z.im)), "-", sag);
    Value far = OP(power.re, "-", NUMBER(1));
    return (Complex){WHERE(OP(z.re, "<", NUMBER(1)), near, far), power.im};
}

/* `step` is the real part less 1, as exactly as it is known. */
static Complex logarithm(Expression *expression, Complex z, Value step)
{
    Scaled scaled = scale(expression, z);
    Value far = OF("log", scaled.magnitude);
    far = OP(far, "-", by_size(expression, &scaled, log(SHRINKING), log(LARGE), 0));
    /* Near 1 the logarithm is small, and rounding the magnitude would swamp it. */
    Value excess = OP(step, "*", OP(z.re, "+", NUMBER(1)));
    Value near = OF("log1p", OP(excess, "+", OP(z.im, "*", z.im)));
    near = OP(near, "*", NUMBER(0.5));
    Value distance = OF("abs", step);
    distance = OP(distance, "maximum", OF("abs", z.im));
    return (Complex){WHERE(OP(distance, "<", NUMBER(0.5)), near, far), OP(z.im, "arctan2", z.re)};
}

Complex complex_log(Expression *expression, Complex z)
{
    return logarithm(expression, z, OP(z.re, "-", NUMBER(1)));
}

Complex complex_log1p(Expression *expression, Complex z)
{
    return logarithm(expression, (Complex){OP(z.re, "+", NUMBER(1)), z.im}, z.re);
}

Complex complex_log2(Expression *expression, Complex z)
{
    Complex natural = complex_log(expression, z);
    return each(expression, natural, "*", NUMBER(M_LOG2E));
}

Complex complex_log10(Expression *expression, Complex z)
{
    Complex natural = complex_log(expression, z);
    return each(expression, natural, "*", NUMBER(M_LOG10E));
}
