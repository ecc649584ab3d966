#include "cmd/calculation.h"
#include "cmd/commands.h"

static bool multiply_matrices(Calculation *calculation, const Options *options, char *const *names,
                              Error *error)
{
    const Operands *operands = &calculation->operands;
    for (int i = 0; i < operands->count; i++)
        if (!operands->source[i])
            return fail(error, ERROR_USAGE,
                        "gemm takes arrays, not the number %s; see --alpha and --beta", names[i]);
    char text[64];
    snprintf(text, sizeof text, "_gemm(%d, %d, alpha, beta, a, b%s)", options->transpose_a,
             options->transpose_b, operands->count > 2 ? ", c" : "");
    return calculation_name_number(calculation, "alpha", options->alpha, error) &&
           calculation_name_number(calculation, "beta", options->beta, error) &&
           calculation_store(calculation, text, options, error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    if (options->beta.real == 0 && options->beta.imaginary == 0)
        count = 2;
    else if (count == 2 && options_given(options, "beta"))
        return fail(error, ERROR_USAGE, "--beta scales C, but there is no third array");
    Calculation calculation;
    bool done = calculation_open(&calculation, names, count, options, error) &&
                multiply_matrices(&calculation, options, names, error);
    calculation_close(&calculation);
    return done;
}

const Command GEMM_COMMAND = {
    "gemm", "A B [C]", "the matrix product alpha A B + beta C", 2, 3, OPTIONS_JOB | OPTIONS_GEMM,
    run,
};
