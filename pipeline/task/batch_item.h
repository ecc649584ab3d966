/* The task of one variable in a batch. */
#ifndef PIPELINE_TASK_BATCH_ITEM_H
#define PIPELINE_TASK_BATCH_ITEM_H

#include "pipeline/task/batch.h"

/* It must not move while it is open. */
typedef struct {
    OpenTask task;
    BatchMember member;
    StringList names;   /* of its operands, and then of its output */
    Warnings *warnings; /* which know those names meanwhile; may be NULL */
    Result joined;      /* for characters that a store keeps as strings, without their last axis */
    bool fits_chunks;   /* its result has the rank of --chunks */
} OpenItem;

/* Opens and plans it. `numbered_axes`, which may be NULL, is as in BatchMember. Whatever the
 * result, call item_close. */
bool item_open(OpenItem *self, Batch *batch, const BatchItem *item, Text *numbered_axes,
               Error *error);

JobIdentity item_identity(const OpenItem *self);

void item_close(OpenItem *self);

/* Where the item's result lies in the output, from its root. */
void item_path(const Batch *batch, const BatchItem *item, char path[PATH_MAX + 1]);

/* Says which variable the error is of, unless it does already. Returns false. */
bool item_blame(const BatchItem *item, Error *error);

#endif
