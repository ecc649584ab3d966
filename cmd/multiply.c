#include "cmd/commands.h"
#include "cmd/formula.h"

static Value product(Expression *expression, const Value *operands, const Options *options)
{
    (void)options;
    return expression_multiply(expression, operands[0], operands[1]);
}

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    return run_formula_on_names(product, operands, count, options, error);
}

const Command MULTIPLY_COMMAND = {
    "multiply", "A B", "A * B, element by element", 2, 2, OPTIONS_RUN | OPTIONS_OUTPUT, run,
};
