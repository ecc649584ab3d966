/* What --update compares: all that decides a job's result. */
#ifndef PIPELINE_TASK_IDENTITY_H
#define PIPELINE_TASK_IDENTITY_H

#include "formats/files/file_stamps.h"
#include "formats/names/output_name.h"
#include "pipeline/task/task.h"

typedef struct {
    char text[40];
} JobIdentity;

/* That of one output, which gets the value `save`, or for NULL the script's final one.
 * `inputs` also holds the script, and whatever else the operands say. Options count by their
 * values, however they are spelt and ordered. Outputs store this, so how it is made must not change
 * unless its leading number does; that only makes them out of date once. Raise it also when a
 * release corrects a result. */
JobIdentity job_identity(const Task *task, const FileStamps *inputs, const NamedText *save,
                         const OutputName *output);

void digest_add_number(Digest *digest, Number number);

#endif
