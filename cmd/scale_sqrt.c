#include "cmd/commands.h"
#include "cmd/formula.h"

static Value scaled_root(Expression *expression, const Value *operands, const Options *options)
{
    Value scaled = expression_multiply(expression, operands[0], expression_number(options->scale));
    return expression_sqrt(expression,
                           expression_add(expression, scaled, expression_number(options->offset)));
}

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    return run_formula_on_names(scaled_root, operands, count, options, error);
}

const Command SCALE_SQRT_COMMAND = {
    "scale-sqrt",
    "A",
    "sqrt(A * scale + offset)",
    1,
    1,
    OPTIONS_RUN | OPTIONS_OUTPUT | OPTIONS_SCALE,
    run,
};
