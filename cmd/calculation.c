#include "cmd/calculation.h"

#include "cmd/run.h"
#include "cmd/two_jobs.h"
#include "formats/metadata/fill_choice.h"

void calculation_bind(Calculation *calculation, Argument argument)
{
    text_add_bytes(&calculation->argument_bytes, &argument, sizeof argument);
}

static bool name_argument(Calculation *calculation, const char *name, Argument argument,
                          Error *error)
{
    calculation_bind(calculation, argument);
    return syntax_declare(&calculation->syntax, name, (int)strlen(name), error);
}

bool calculation_name_number(Calculation *calculation, const char *name, Number number,
                             Error *error)
{
    return name_argument(calculation, name, (Argument){.number = number}, error);
}

bool calculation_open(Calculation *calculation, char *const *names, int count,
                      const Options *options, Error *error)
{
    static const char *const NAMES[] = {"a", "b", "c"};
    *calculation = (Calculation){0};
    const Operands *operands = &calculation->operands;
    bool done = operands_open(&calculation->operands, names, count, options, error);
    for (int i = 0; done && i < count; i++)
        done = name_argument(calculation, NAMES[i],
                             (Argument){operands->source[i], operands->number[i]}, error);
    return done;
}

bool calculation_open_source(Calculation *calculation, Source *source, Error *error)
{
    *calculation = (Calculation){0};
    return source && operands_adopt(&calculation->operands, source, error) &&
           name_argument(calculation, "a", (Argument){.source = source}, error);
}

static bool compute(void *computation, Job *job, Sink *sink, Error *error)
{
    return computation_run(computation, job, &sink, error);
}

static bool open_computation(Calculation *calculation, ComputationGoal goal, const Wanted *wanted,
                             int results, const Options *options, Error *error)
{
    const Text *arguments = &calculation->argument_bytes;
    if (arguments->failed)
        return fail_no_memory(error);
    Request request = {&calculation->syntax,
                       (const Argument *)(const void *)arguments->data,
                       (int)(arguments->length / sizeof(Argument)),
                       {.dtype = options->dtype,
                        .overflow = options->overflow,
                        .precision = options->precision,
                        .settings = &options->settings,
                        .pairing = &calculation->operands.pairing},
                       goal,
                       wanted,
                       results};
    calculation->computation = computation_open(&request, error);
    return calculation->computation != NULL;
}

static Task task_for(const Calculation *calculation)
{
    const Operands *operands = &calculation->operands;
    return (Task){&operands->stamps,        operands->distinct,
                  operands->distinct_count, *computation_demand(calculation->computation),
                  .run = compute,           .context = calculation->computation};
}

static bool store_share(Calculation *calculation, const Options *options, Error *error)
{
    Culprits culprits = {0};
    Share *share = computation_share(calculation->computation, &options->output, &culprits, error);
    if (culprits.count > 0)
        advise_two_jobs(&calculation->syntax, &culprits, options, error);
    Task task = task_for(calculation);
    return run_share(share, &task, options, error);
}

bool calculation_store_parsed(Calculation *calculation, const Options *options, Error *error)
{
    const Operands *operands = &calculation->operands;
    const Metadata *first = operands->distinct_count > 0 ? operands->distinct[0]->metadata : NULL;
    Wanted wanted = {NO_VARIABLE, fill_choose(&options->output, options->target.format, first)};
    if (!open_computation(calculation, GOAL_ARRAYS, &wanted, 1, options, error))
        return false;
    if (options->shard)
        return store_share(calculation, options, error);
    Task task = task_for(calculation);
    task.result = computation_result(calculation->computation, 0);
    return run_task(&task, options, error);
}

static bool parse_own(Calculation *calculation, const char *text, Error *error)
{
    return syntax_parse(&calculation->syntax, &(Script){text, .is_internal = true}, error);
}

bool calculation_store(Calculation *calculation, const char *text, const Options *options,
                       Error *error)
{
    return parse_own(calculation, text, error) &&
           calculation_store_parsed(calculation, options, error);
}

bool calculation_measure(Calculation *calculation, const char *text, const char *const *names,
                         const Options *options, Error *error)
{
    if (!parse_own(calculation, text, error))
        return false;
    Wanted wanted[MAX_REDUCTIONS] = {0};
    int count = 0;
    for (; names[count]; count++)
        wanted[count].variable =
            syntax_find(&calculation->syntax, names[count], (int)strlen(names[count]));
    if (!open_computation(calculation, GOAL_FIGURES, wanted, count, options, error))
        return false;
    Task task = task_for(calculation);
    return run_task(&task, options, error);
}

const Figure *calculation_figure(const Calculation *calculation, int number)
{
    return computation_figure(calculation->computation, number);
}

void calculation_close(Calculation *calculation)
{
    computation_close(calculation->computation);
    operands_close(&calculation->operands);
    syntax_free(&calculation->syntax);
    text_free(&calculation->argument_bytes);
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
