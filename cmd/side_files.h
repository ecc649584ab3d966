/* Reports and traces replace files unasked, so they must not be aimed at the job's own. */
#ifndef CMD_SIDE_FILES_H
#define CMD_SIDE_FILES_H

#include "cmd/options.h"

/* Fails with ERROR_USAGE if --report or --trace names an input, the output or the other's file. */
bool side_files_check(const Options *options, Error *error);

#endif
