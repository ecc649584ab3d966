#include "cmd/calculation.h"
#include "cmd/commands.h"

static bool check_shapes(const Operands *operands, Error *error)
{
    Source *a = operands->source[0];
    Source *b = operands->source[1];
    const Source *array = a ? a : b;
    if (!a || !b)
        return !array || array->shape.rank == 0 ||
               fail(error, ERROR_DATA, "dot needs two arrays of one shape, not %s and a number",
                    array->label);
    if (!source_assume_shape(a, b, error) || !source_assume_shape(b, a, error))
        return false;
    Shape first = source_shape(a);
    Shape second = source_shape(b);
    return shape_equal(&first, &second) ||
           fail(error, ERROR_DATA,
                "%s has shape %s and %s has shape %s, which dot needs to be the same", a->label,
                shape_text(&first).text, b->label, shape_text(&second).text);
}

static bool formulate(OpenTask *calculation, const Options *options, Text *formula, Error *error)
{
    (void)options, (void)formula;
    return check_shapes(&calculation->operands, error) &&
           calculation_parse(calculation, "_dot(a, b)", error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    return calculate(formulate, names, count, options, error);
}

const Command DOT_COMMAND = {
    "dot", "A B", "the exact sum of A * B", 2, 2, OPTIONS_JOB | OPTIONS_BATCH, run,
};
