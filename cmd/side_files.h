/* Reports and traces replace files unasked, so they must not be aimed at the job's own. */
#ifndef CMD_SIDE_FILES_H
#define CMD_SIDE_FILES_H

#include "cmd/options.h"
#include "formats/source.h"

/* Fails with ERROR_USAGE if --report or --trace names the output, the other's file, or any that the
 * job's data comes from. */
bool side_files_check(const Options *options, Source *const *operand, int operands, Error *error);

#endif
