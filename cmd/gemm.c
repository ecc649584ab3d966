#include "pipeline/gemm/plan.h"

#include "cmd/commands.h"
#include "cmd/operands.h"
#include "cmd/run.h"
#include "formats/metadata/fill_choice.h"
#include "pipeline/shard/gemm_share.h"

static bool multiply_matrices(const Options *options, const Operands *operands, char *const *names,
                              Error *error)
{
    for (int i = 0; i < operands->count; i++)
        if (!operands->source[i])
            return fail(error, ERROR_USAGE,
                        "gemm takes arrays, not the number %s; see --alpha and --beta", names[i]);
    GemmJob job = {
        .a = operands->source[0],
        .b = operands->source[1],
        .c = operands->source[2],
        .transpose_a = options->transpose_a,
        .transpose_b = options->transpose_b,
        .alpha = options->alpha,
        .beta = options->beta,
        .precision = options->precision,
        .dtype = options->dtype,
        .overflow = options->overflow,
        .fill = fill_choose(&options->output, options->target.format, NULL),
        .pairing = &operands->pairing,
    };
    if (options->shard)
        return run_share(gemm_share_open(&job, &options->output, error), &operands->stamps, options,
                         error);
    Task task = {&operands->stamps, .stores = true};
    return run_plan(gemm_plan(&job, &task.result, &task.demand, error), &task, options, error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    if (options->beta.real == 0 && options->beta.imaginary == 0)
        count = 2;
    else if (count == 2 && options_given(options, "beta"))
        return fail(error, ERROR_USAGE, "--beta scales C, but there is no third array");
    Operands operands;
    bool done = operands_open(&operands, names, count, options, error) &&
                multiply_matrices(options, &operands, names, error);
    operands_close(&operands);
    return done;
}

const Command GEMM_COMMAND = {
    "gemm", "A B [C]", "the matrix product alpha A B + beta C", 2, 3, OPTIONS_JOB | OPTIONS_GEMM,
    run,
};
