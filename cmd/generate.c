#include "cmd/commands.h"
#include "cmd/formula.h"
#include "formats/generated.h"

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    (void)count;
    if (!options_given(options, "shape"))
        return fail(error, ERROR_USAGE, "generate needs --shape, such as --shape 100x200");
    Options typed = *options;
    if (typed.dtype == DTYPE_NONE)
        typed.dtype = DTYPE_FLOAT64;
    Source *source =
        generated_open(operands[0], &options->shape, typed.dtype, options->seed, error);
    Operands generated = {
        .count = 1, .source = {source}, .distinct = {source}, .distinct_count = 1};
    bool done = source && run_formula(formula_identity, &generated, &typed, error);
    operands_close(&generated);
    return done;
}

const Command GENERATE_COMMAND = {
    "generate",
    "KIND --shape S",
    "zeros, ones, ramp, uniform or normal",
    1,
    1,
    OPTIONS_RUN | OPTIONS_OUTPUT | OPTIONS_GENERATE,
    run,
};
