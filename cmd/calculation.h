/* What the commands that compute share: making a task of their arguments, and running it. */
#ifndef CMD_CALCULATION_H
#define CMD_CALCULATION_H

#include "cmd/options.h"
#include "pipeline/task/open_task.h"

/* The task that the options describe, as yet without operands or a script. */
Task task_from_options(const Options *options);

/* Opens that task with up to three operands, which the formula calls a, b and c. Whatever the
 * result, call task_close. */
bool calculation_open(OpenTask *calculation, char *const *names, int count, const Options *options,
                      Error *error);

/* Gives a task the command's own formula, which it borrows. */
bool calculation_parse(OpenTask *calculation, const char *text, Error *error);

/* Writes the results of a task that has its script. */
bool calculation_store(OpenTask *calculation, const Options *options, Error *error);

/* Works out the whole reductions that the statements of `text` give these NULL-ended names, for
 * task_figure. */
bool calculation_measure(OpenTask *calculation, const char *text, const char *const *names,
                         const Options *options, Error *error);

/* Gives an open task its formula, for which it may write in `formula`. */
typedef bool Formulator(OpenTask *calculation, const Options *options, Text *formula, Error *error);

/* Opens the task, stores its results and closes it; with --all, for each variable. `formulate` is
 * NULL if the task has a script. */
bool calculate_task(const Task *task, Formulator *formulate, const Options *options, Error *error);

/* The same for the task that calculation_open would open. */
bool calculate(Formulator *formulate, char *const *names, int count, const Options *options,
               Error *error);

#endif
