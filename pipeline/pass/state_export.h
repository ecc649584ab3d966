/* Stores the states of a shard's reductions in its part, for a merge to finish. */
#ifndef PIPELINE_PASS_STATE_EXPORT_H
#define PIPELINE_PASS_STATE_EXPORT_H

#include "formats/parts/part.h"
#include "kernels/stored_states.h"
#include "pipeline/pass/code.h"

struct StateExport {
    uint32_t reductions;
    const Shapes *whole; /* of the job that the shard is a part of */
    Sink *array[MAX_REDUCTIONS][MOST_STATE_ARRAYS];
};

/* Names one of a reduction's arrays. */
void export_name(PartArray *array, int reduction, const char *name);

/* One of a reduction's arrays. Its place is all the results of `shapes`, from the origin. */
PartArray export_array(const Shapes *shapes, int reduction, const StatesForm *form);

/* Adds the arrays that a pass will fill to the part. Whatever the result, call export_end. */
bool export_begin(const Context *context, const PassCode *code, Sink *part, Error *error);

/* Takes the first copy of a group's states for a box of its results, in the axes of the pass.
 * Threads may call it at once. */
bool export_write(const Context *context, const PassCode *code, int group, const Box *results,
                  const char *states, int copies, Error *error);

/* Returns `done`, unless the last writes fail. */
bool export_end(StateExport *state_export, bool done, Error *error);

#endif
