#include "cmd/calculation.h"

#include "cmd/run.h"
#include "cmd/side_files.h"
#include "cmd/two_jobs.h"

Task task_from_options(const Options *options)
{
    Task task = {.kind = {options->words.items[0], options->scale, options->offset, options->alpha,
                          options->beta, options->transpose_a, options->transpose_b, options->shape,
                          options->seed},
                 .axes = options->axis,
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

enum { MOST_LETTERED = 3 };

/* The task borrows `operand`, which this fills in. */
static Task lettered_task(NamedText operand[MOST_LETTERED], char *const *names, int count,
                          const Options *options)
{
    for (int i = 0; i < count; i++)
        operand[i] = (NamedText){&"abc"[i], 1, names[i]};
    Task task = task_from_options(options);
    task.operand = operand;
    task.operands = count;
    return task;
}

bool calculation_open(OpenTask *calculation, char *const *names, int count, const Options *options,
                      Error *error)
{
    NamedText operand[MOST_LETTERED];
    Task task = lettered_task(operand, names, count, options);
    return task_open(calculation, &task, error);
}

bool calculation_store(OpenTask *calculation, const Options *options, Error *error)
{
    Culprits culprits = {0};
    if (task_plan(calculation, &culprits, error))
        return run_and_show(calculation, options, error);
    if (culprits.count > 0)
        advise_two_jobs(&calculation->syntax, &culprits, options, error);
    return false;
}

bool calculation_parse(OpenTask *calculation, const char *text, Error *error)
{
    return task_parse(calculation, &(Script){text, .is_internal = true}, error);
}

bool calculation_measure(OpenTask *calculation, const char *text, const char *const *names,
                         const Options *options, Error *error)
{
    return calculation_parse(calculation, text, error) &&
           task_plan_figures(calculation, names, error) &&
           run_and_show(calculation, options, error);
}

typedef struct {
    Formulator *formulate;
    const Options *options;
    Text *formula;
} Formulation;

static bool formulate_task(OpenTask *task, const void *context, Error *error)
{
    const Formulation *formulation = context;
    text_clear(formulation->formula);
    return !formulation->formulate ||
           formulation->formulate(task, formulation->options, formulation->formula, error);
}

static bool approve_task(const OpenTask *task, const void *context, Error *error)
{
    return side_files_check(((const Formulation *)context)->options, task, error);
}

bool calculate_task(const Task *task, Formulator *formulate, const Options *options, Error *error)
{
    Text formula = {0};
    Formulation formulation = {formulate, options, &formula};
    bool done;
    if (options->all) {
        Batch batch;
        done = batch_open(&batch, task, &(BatchHooks){formulate_task, approve_task, &formulation},
                          error) &&
               run_batch_and_show(&batch, options, error);
        batch_close(&batch);
    } else {
        OpenTask calculation;
        done = task_open(&calculation, task, error) &&
               formulate_task(&calculation, &formulation, error) &&
               calculation_store(&calculation, options, error);
        task_close(&calculation);
    }
    text_free(&formula);
    return done;
}

bool calculate(Formulator *formulate, char *const *names, int count, const Options *options,
               Error *error)
{
    NamedText operand[MOST_LETTERED];
    Task task = lettered_task(operand, names, count, options);
    return calculate_task(&task, formulate, options, error);
}
