#include "cmd/calculation.h"
#include "cmd/commands.h"

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    return calculate("a * b", operands, count, options, error);
}

const Command MULTIPLY_COMMAND = {
    "multiply", "A B", "A * B, element by element", 2, 2, OPTIONS_JOB, run,
};
