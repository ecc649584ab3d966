#include "cmd/calculation.h"
#include "cmd/commands.h"

/* A factor of 1 is left out, since multiplying by it would change complex infinities. */
static bool scales(Number factor)
{
    return factor.is_float || factor.real != 1;
}

static bool formulate(OpenTask *calculation, const Options *options, Text *formula, Error *error)
{
    const Operands *operands = &calculation->operands;
    for (int i = 0; i < operands->count; i++)
        if (!operands->source[i])
            return fail(error, ERROR_USAGE,
                        "gemm takes arrays, not the number %s; see --alpha and --beta",
                        options->words.items[1 + i]);
    const char *addend = scales(options->beta) ? " + beta * _addend(c, p)" : " + _addend(c, p)";
    text_printf(formula, "p = _gemm(a, b, %d, %d); %sp%s", options->transpose_a,
                options->transpose_b, scales(options->alpha) ? "alpha * " : "",
                operands->count > 2 ? addend : "");
    return (!formula->failed || fail_no_memory(error)) &&
           task_name_number(calculation, "alpha", options->alpha, error) &&
           task_name_number(calculation, "beta", options->beta, error) &&
           calculation_parse(calculation, formula->data, error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    if (options->beta.real == 0 && options->beta.imaginary == 0)
        count = 2;
    else if (count == 2 && options_given(options, "beta"))
        return fail(error, ERROR_USAGE, "--beta scales C, but there is no third array");
    return calculate(formulate, names, count, options, error);
}

const Command GEMM_COMMAND = {
    "gemm", "A B [C]", "the matrix product alpha A B + beta C",
    2,      3,         OPTIONS_JOB | OPTIONS_BATCH | OPTIONS_GEMM,
    run,
};
