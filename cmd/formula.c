#include "cmd/formula.h"

#include "cmd/run.h"
#include "pipeline/elementwise.h"

Value formula_identity(Expression *expression, const Value *operands, const Options *options)
{
    (void)expression, (void)options;
    return operands[0];
}

bool run_formula(Formula *formula, const Operands *operands, const Options *options, Error *error)
{
    Expression expression = expression_begin(options->dtype, options->overflow);
    Value values[MAX_SOURCES];
    operands_as_values(operands, &expression, values);
    DType dtype = expression_store(&expression, formula(&expression, values, options));
    ElementwiseJob job = {&expression.program, operands->distinct, dtype, NULL};
    return expression_check(&expression, error) &&
           run_plan(elementwise_plan(&job, error), NULL, options, error);
}

bool run_formula_on_names(Formula *formula, char *const *names, int count, const Options *options,
                          Error *error)
{
    Operands operands;
    bool done = operands_open(&operands, names, count, error) &&
                run_formula(formula, &operands, options, error);
    operands_close(&operands);
    return done;
}
