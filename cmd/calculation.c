#include "cmd/calculation.h"

#include "cmd/run.h"
#include "cmd/two_jobs.h"
#include "formats/metadata/fill_choice.h"
#include "pipeline/shard/formula_share.h"

#include <stdlib.h>

void calculation_name(Calculation *calculation, const char *name, int length, int number)
{
    Operands *operands = &calculation->operands;
    digest_add(&operands->stamps.digest, name, (size_t)length);
    digest_add_integer(&operands->stamps.digest, number);
    Term term = {TERM_NUMBER, .literal = literal_from_number(operands->number[number])};
    if (operands->source[number])
        term = (Term){.kind = TERM_OPERAND};
    while (term.kind == TERM_OPERAND && operands->distinct[term.number] != operands->source[number])
        term.number++;
    formula_name(calculation->formula, name, length, formula_add(calculation->formula, term));
}

bool calculation_open(Calculation *calculation, char *const *names, int count,
                      const Options *options, Error *error)
{
    *calculation = (Calculation){.formula = allocate(sizeof(Formula), error)};
    if (!calculation->formula ||
        !operands_open(&calculation->operands, names, count, options, error))
        return false;
    for (int i = 0; i < count; i++)
        calculation_name(calculation, i ? "b" : "a", 1, i);
    return true;
}

bool calculation_open_source(Calculation *calculation, Source *source, Error *error)
{
    *calculation = (Calculation){
        .formula = source ? allocate(sizeof(Formula), error) : NULL,
        .operands = {.count = 1, .source = {source}, .distinct = {source}, .distinct_count = 1},
    };
    if (calculation->formula)
        calculation_name(calculation, "a", 1, 0);
    return calculation->formula != NULL;
}

static bool evaluate(void *evaluation, Job *job, Sink *sink, Error *error)
{
    return evaluation_run(evaluation, job, sink, error);
}

static FormulaJob job_for(const Calculation *calculation, int root, const Options *options)
{
    const Operands *operands = &calculation->operands;
    const Metadata *first = operands->distinct_count > 0 ? operands->distinct[0]->metadata : NULL;
    return (FormulaJob){calculation->formula,
                        operands->distinct,
                        operands->distinct_count,
                        root,
                        options->dtype,
                        options->overflow,
                        fill_choose(&options->output, options->target.format, first),
                        .pairing = &operands->pairing};
}

static bool run_whole(Calculation *calculation, int root, const Options *options, Error *error)
{
    FormulaJob job = job_for(calculation, root, options);
    Task task = {&calculation->operands.stamps, .stores = root != NO_TERM, .run = evaluate};
    task.context = calculation->evaluation =
        evaluation_open(&job, &options->settings, &task.result, &task.demand, error);
    return task.context && run_task(&task, options, error);
}

bool calculation_reduce(Calculation *calculation, const Options *options, Error *error)
{
    return run_whole(calculation, NO_TERM, options, error);
}

bool calculation_store_term(Calculation *calculation, int root, const char *text,
                            const Options *options, Error *error)
{
    if (!options->shard)
        return run_whole(calculation, root, options, error);
    FormulaJob job = job_for(calculation, root, options);
    Culprits culprits = {0};
    Share *share =
        formula_share_open(&job, text, &options->output, &options->settings, &culprits, error);
    if (culprits.reductions)
        advise_two_jobs(job.formula, &culprits, options, error);
    if (share && share->whole.original)
        share->part.is_packed = share->whole.original->keeps_packing;
    return run_share(share, &calculation->operands.stamps, options, error);
}

bool calculation_store(Calculation *calculation, const char *text, const Options *options,
                       Error *error)
{
    return calculation_store_term(calculation, formula_define(calculation->formula, NULL, text),
                                  text, options, error);
}

void calculation_close(Calculation *calculation)
{
    evaluation_close(calculation->evaluation);
    operands_close(&calculation->operands);
    free(calculation->formula);
}

bool calculate(const char *text, char *const *names, int count, const Options *options,
               Error *error)
{
    Calculation calculation;
    bool done = calculation_open(&calculation, names, count, options, error) &&
                calculation_store(&calculation, text, options, error);
    calculation_close(&calculation);
    return done;
}
