#include "cmd/calculation.h"
#include "cmd/commands.h"

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    Calculation calculation;
    bool done = calculation_open(&calculation, operands, count, options, error) &&
                calculation_name_number(&calculation, "scale", options->scale, error) &&
                calculation_name_number(&calculation, "offset", options->offset, error) &&
                calculation_store(&calculation, "sqrt(a * scale + offset)", options, error);
    calculation_close(&calculation);
    return done;
}

const Command SCALE_SQRT_COMMAND = {
    "scale-sqrt", "A", "sqrt(A * scale + offset)", 1, 1, OPTIONS_JOB | OPTIONS_SCALE, run,
};
