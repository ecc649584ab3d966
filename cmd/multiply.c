#include "cmd/calculation.h"
#include "cmd/commands.h"

static bool formulate(OpenTask *calculation, const Options *options, Text *formula, Error *error)
{
    (void)options, (void)formula;
    return calculation_parse(calculation, "a * b", error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    return calculate(formulate, names, count, options, error);
}

const Command MULTIPLY_COMMAND = {
    "multiply", "A B", "A * B, element by element", 2, 2, OPTIONS_JOB | OPTIONS_BATCH, run,
};
