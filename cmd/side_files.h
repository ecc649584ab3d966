/* Reports and traces replace files unasked, so they must not be aimed at the job's own. */
#ifndef CMD_SIDE_FILES_H
#define CMD_SIDE_FILES_H

#include "cmd/options.h"
#include "pipeline/plan/plan.h"

/* Fails with ERROR_USAGE if --report or --trace names the output, the other's file, or any that the
 * job's data comes from. */
bool side_files_check(const Options *options, const Demand *demand, Error *error);

#endif
