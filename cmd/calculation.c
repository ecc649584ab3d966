#include "cmd/calculation.h"

#include "cmd/run.h"
#include "cmd/two_jobs.h"

Task task_from_options(const Options *options)
{
    Task task = {.kind = {options->words.items[0], options->scale, options->offset, options->alpha,
                          options->beta, options->transpose_a, options->transpose_b, options->shape,
                          options->seed},
                 .dtype = options->dtype,
                 .overflow = options->overflow,
                 .precision = options->precision,
                 .align = options->align,
                 .settings = options->settings,
                 .output = options->output,
                 .part_names = options->part_names};
    task.save = options_saves(options, &task.saves);
    return task;
}

bool calculation_open(Calculation *calculation, char *const *names, int count,
                      const Options *options, Error *error)
{
    NamedText operand[] = {{"a", 1, NULL}, {"b", 1, NULL}, {"c", 1, NULL}};
    for (int i = 0; i < count; i++)
        operand[i].text = names[i];
    Task task = task_from_options(options);
    task.operand = operand;
    task.operands = count;
    return task_open(calculation, &task, error);
}

bool calculation_name_number(Calculation *calculation, const char *name, Number number,
                             Error *error)
{
    return task_name_number(calculation, name, number, error);
}

bool calculation_store_parsed(Calculation *calculation, const Options *options, Error *error)
{
    Culprits culprits = {0};
    if (task_plan(calculation, &culprits, error))
        return run_and_show(calculation, options, error);
    if (culprits.count > 0)
        advise_two_jobs(&calculation->syntax, &culprits, options, error);
    return false;
}

static bool parse_own(Calculation *calculation, const char *text, Error *error)
{
    return task_parse(calculation, &(Script){text, .is_internal = true}, error);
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
    return parse_own(calculation, text, error) && task_plan_figures(calculation, names, error) &&
           run_and_show(calculation, options, error);
}

void calculation_close(Calculation *calculation)
{
    task_close(calculation);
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
