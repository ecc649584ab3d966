#include "kernels/complex.h"

#include "core/sizes.h"
#include "kernels/complex_math.h"
#include "kernels/complex_trigonometry.h"

/* NumPy multiplies out the powers below this. */
enum { LONGEST_POWER = 100 };

typedef struct Rule Rule;

struct Rule {
    const char *name;
    int arguments;
    Value (*apply)(Expression *expression, const Rule *self, const Value *in);
    Complex (*function)(Expression *expression, Complex z);
};

static Complex parts_as(Expression *expression, Value value, DType part)
{
    Complex z = complex_parts(expression, value);
    return (Complex){expression_as_float(expression, z.re, part),
                     expression_as_float(expression, z.im, part)};
}

/* Of the complex type in which NumPy combines two values. */
static DType common_part(Value a, Value b)
{
    a.dtype = dtype_part(a.dtype);
    b.dtype = dtype_part(b.dtype);
    return common_dtype(a, b);
}

/* The parts of `a` for arithmetic with `b`. */
static Complex operand(Expression *expression, Value a, Value b)
{
    return parts_as(expression, a, expression_float_dtype(expression, common_part(a, b)));
}

static Value join(Expression *expression, Complex z)
{
    return expression_complex(expression, z.re, z.im, dtype_with_parts(z.re.dtype));
}

static Value function(Expression *expression, const Rule *self, const Value *in)
{
    return join(expression, self->function(expression, operand(expression, in[0], in[0])));
}

static Value arithmetic(Expression *expression, const Rule *self, const Value *in)
{
    Complex a = operand(expression, in[0], in[1]);
    Complex b = operand(expression, in[1], in[0]);
    if (self->name[0] == '*' || self->name[0] == '/')
        return join(expression,
                    (self->name[0] == '*' ? complex_multiply : complex_divide)(expression, a, b));
    return join(expression, (Complex){expression_binary(expression, self->name, a.re, b.re),
                                      expression_binary(expression, self->name, a.im, b.im)});
}

static Value power(Expression *expression, const Rule *self, const Value *in)
{
    (void)self;
    Complex base = operand(expression, in[0], in[1]);
    bool is_written = in[1].literal && !dtype_is_complex(in[1].dtype);
    double exponent = in[1].real;
    if (is_written && exponent == 0.5)
        return join(expression, complex_sqrt(expression, base));
    if (is_written && exponent == floor(exponent) && fabs(exponent) < LONGEST_POWER)
        return join(expression, complex_whole_power(expression, base, (int)exponent));
    return join(expression, complex_power(expression, base, operand(expression, in[1], in[0])));
}

/* Applies the real operator to each part, with any further argument as it is. */
static Complex on_parts(Expression *expression, const Rule *self, Complex z, const Value *in)
{
    const Operator *op = operator_named(self->name, self->arguments);
    Value last = in[self->arguments - 1];
    return (Complex){expression_apply(expression, op, (Value[]){z.re, last}),
                     expression_apply(expression, op, (Value[]){z.im, last})};
}

static Value partwise(Expression *expression, const Rule *self, const Value *in)
{
    if (self->arguments == 2 && dtype_is_complex(in[1].dtype))
        return expression_require_real(expression, in[1]);
    return join(expression, on_parts(expression, self, operand(expression, in[0], in[0]), in));
}

static Value replace_special(Expression *expression, const Rule *self, const Value *in)
{
    if (dtype_is_complex(in[1].dtype))
        return expression_require_real(expression, in[1]);
    const Operator *op = operator_named(self->name, self->arguments);
    Complex z = complex_parts(expression, in[0]);
    Complex rest = complex_parts(expression, in[2]);
    return join(expression,
                (Complex){expression_apply(expression, op, (Value[]){z.re, in[1], rest.re}),
                          expression_apply(expression, op, (Value[]){z.im, in[1], rest.im})});
}

static Value classify(Expression *expression, const Rule *self, const Value *in)
{
    Complex is = on_parts(expression, self, complex_parts(expression, in[0]), in);
    return expression_binary(expression, strcmp(self->name, "isfinite") == 0 ? "&" : "|", is.re,
                             is.im);
}

/* As for real numbers, --dtype does not widen a comparison. */
static Value equality(Expression *expression, const Rule *self, const Value *in)
{
    Complex a = parts_as(expression, in[0], common_part(in[0], in[1]));
    Complex b = parts_as(expression, in[1], a.re.dtype);
    Complex is = {expression_binary(expression, self->name, a.re, b.re),
                  expression_binary(expression, self->name, a.im, b.im)};
    return expression_binary(expression, self->name[0] == '=' ? "&" : "|", is.re, is.im);
}

static Value choose(Expression *expression, const Rule *self, const Value *in)
{
    (void)self;
    Value condition = in[0];
    if (dtype_is_complex(condition.dtype))
        condition = expression_binary(expression, "!=", in[0], expression_integer(expression, 0));
    if (!dtype_is_complex(in[1].dtype) && !dtype_is_complex(in[2].dtype))
        return expression_where(expression, condition, in[1], in[2]);
    Complex a = operand(expression, in[1], in[2]);
    return join(expression,
                complex_where(expression, condition, a, operand(expression, in[2], in[1])));
}

static Value part(Expression *expression, const Rule *self, const Value *in)
{
    Complex z = complex_parts(expression, in[0]);
    return self->name[0] == 'r' ? z.re : z.im;
}

static Value polar(Expression *expression, const Rule *self, const Value *in)
{
    Complex z = operand(expression, in[0], in[0]);
    return expression_binary(expression, strcmp(self->name, "abs") == 0 ? "hypot" : "arctan2", z.im,
                             z.re);
}

static Complex conjugate(Expression *expression, Complex z)
{
    return (Complex){z.re, expression_unary(expression, "-", z.im)};
}

/* Two NaNs are alike, whichever of their parts makes them so. */
static Value distance(Expression *expression, const Rule *self, const Value *in)
{
    Complex a = complex_parts(expression, in[0]);
    Complex b = complex_parts(expression, in[1]);
    Complex apart = {expression_binary(expression, self->name, a.re, b.re),
                     expression_binary(expression, self->name, a.im, b.im)};
    Value nan_a = expression_unary(expression, "isnan", in[0]);
    Value nans =
        expression_binary(expression, "&", nan_a, expression_unary(expression, "isnan", in[1]));
    Value length = expression_binary(expression, "hypot", apart.re, apart.im);
    return expression_where(expression, nans, expression_real(expression, 0), length);
}

static Value unchanged(Expression *expression, const Rule *self, const Value *in)
{
    (void)expression;
    (void)self;
    return in[0];
}

static const Rule RULES[] = {
    {"+", 2, arithmetic, NULL},
    {"-", 2, arithmetic, NULL},
    {"*", 2, arithmetic, NULL},
    {"/", 2, arithmetic, NULL},
    {"**", 2, power, NULL},
    {"==", 2, equality, NULL},
    {"!=", 2, equality, NULL},
    {"+", 1, partwise, NULL},
    {"-", 1, partwise, NULL},
    {"round", 1, partwise, NULL},
    {"round", 2, partwise, NULL},
    {"_widen", 1, unchanged, NULL},
    {"_finite", 1, partwise, NULL},
    {"_if_nan", 3, replace_special, NULL},
    {"_if_posinf", 3, replace_special, NULL},
    {"_if_neginf", 3, replace_special, NULL},
    {"where", 3, choose, NULL},
    {"isnan", 1, classify, NULL},
    {"isinf", 1, classify, NULL},
    {"isfinite", 1, classify, NULL},
    {"real", 1, part, NULL},
    {"imag", 1, part, NULL},
    {"abs", 1, polar, NULL},
    {"angle", 1, polar, NULL},
    {"_distance", 2, distance, NULL},
    {"conj", 1, function, conjugate},
    {"sign", 1, function, complex_sign},
    {"sqrt", 1, function, complex_sqrt},
    {"exp", 1, function, complex_exp},
    {"expm1", 1, function, complex_expm1},
    {"log", 1, function, complex_log},
    {"log1p", 1, function, complex_log1p},
    {"log2", 1, function, complex_log2},
    {"log10", 1, function, complex_log10},
    {"sin", 1, function, complex_sin},
    {"cos", 1, function, complex_cos},
    {"tan", 1, function, complex_tan},
    {"sinh", 1, function, complex_sinh},
    {"cosh", 1, function, complex_cosh},
    {"tanh", 1, function, complex_tanh},
    {"arcsin", 1, function, complex_arcsin},
    {"arccos", 1, function, complex_arccos},
    {"arctan", 1, function, complex_arctan},
    {"arcsinh", 1, function, complex_arcsinh},
    {"arccosh", 1, function, complex_arccosh},
    {"arctanh", 1, function, complex_arctanh},
};

Value complex_apply(Expression *expression, const Operator *op, const Value *argument)
{
    for (const Rule *rule = RULES; rule < RULES + COUNT_OF(RULES); rule++)
        if (rule->arguments == op->arguments && strcmp(rule->name, op->name) == 0)
            return rule->apply(expression, rule, argument);
    return expression_require_real(expression,
                                   argument[dtype_is_complex(argument[0].dtype) ? 0 : 1]);
}
