/* Reports and traces replace files unasked, so they must not be aimed at the job's own. */
#ifndef CMD_SIDE_FILES_H
#define CMD_SIDE_FILES_H

#include "cmd/options.h"
#include "pipeline/task/open_task.h"

/* Fails with ERROR_USAGE if --report or --trace names an output, the other's file, or any that the
 * job's data or formula comes from. */
bool side_files_check(const Options *options, const OpenTask *task, Error *error);

#endif
