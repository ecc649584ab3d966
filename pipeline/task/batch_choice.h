/* Decides which variables a batch works on, copies and leaves out. */
#ifndef PIPELINE_TASK_BATCH_CHOICE_H
#define PIPELINE_TASK_BATCH_CHOICE_H

#include "pipeline/task/batch.h"

/* Sets the items, once the operands are open. `axes` has a NamedAxis for each that the formula
 * names. Fails with ERROR_DATA for a name that no variable has, or if nothing would be written. */
bool batch_choose(Batch *self, const Text *axes, Error *error);

/* Warns if an axis's number has meant two dimensions. `axes` has a NumberedAxis for each that was
 * used so far. */
bool batch_check_numbers(const Batch *self, const Text *axes, Error *error);

#endif
