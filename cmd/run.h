/* Runs a planned task, and shows it as the options ask: progress, notes, a report and a trace. */
#ifndef CMD_RUN_H
#define CMD_RUN_H

#include "cmd/options.h"
#include "pipeline/task/batch.h"

bool run_and_show(OpenTask *task, const Options *options, Error *error);

/* The same for an open batch, whose tasks side_files_check has approved. */
bool run_batch_and_show(Batch *batch, const Options *options, Error *error);

#endif
