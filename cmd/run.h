/* Runs a planned task, and shows it as the options ask: progress, notes, a report and a trace. */
#ifndef CMD_RUN_H
#define CMD_RUN_H

#include "cmd/options.h"
#include "pipeline/task/open_task.h"

bool run_and_show(OpenTask *task, const Options *options, Error *error);

#endif
