#include "cmd/calculation.h"
#include "cmd/commands.h"
#include "formats/internal/generated.h"

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    (void)count;
    if (!options_given(options, "shape"))
        return fail(error, ERROR_USAGE, "generate needs --shape, such as --shape 100x200");
    Options typed = *options;
    if (typed.dtype == DTYPE_NONE)
        typed.dtype = DTYPE_FLOAT64;
    OpenTask calculation;
    Source *source =
        calculation_open(&calculation, NULL, 0, &typed, error)
            ? generated_open(operands[0], &options->shape, typed.dtype, options->seed, error)
            : NULL;
    bool done = source && task_adopt(&calculation, "a", source, error);
    digest_add_string(&calculation.operands.stamps.digest, operands[0]);
    done = done && calculation_parse(&calculation, "a", error) &&
           calculation_store(&calculation, &typed, error);
    task_close(&calculation);
    return done;
}

const Command GENERATE_COMMAND = {
    "generate",
    "KIND --shape S",
    "zeros, ones, ramp, uniform or normal",
    1,
    1,
    OPTIONS_JOB | OPTIONS_GENERATE,
    run,
};
