#include "cmd/calculation.h"
#include "cmd/commands.h"

static bool formulate(OpenTask *calculation, const Options *options, Text *formula, Error *error)
{
    (void)formula;
    return task_name_number(calculation, "scale", options->scale, error) &&
           task_name_number(calculation, "offset", options->offset, error) &&
           calculation_parse(calculation, "sqrt(a * scale + offset)", error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    return calculate(formulate, names, count, options, error);
}

const Command SCALE_SQRT_COMMAND = {
    "scale-sqrt",
    "A",
    "sqrt(A * scale + offset)",
    1,
    1,
    OPTIONS_JOB | OPTIONS_BATCH | OPTIONS_SCALE,
    run,
};
