/* What --update compares: all that decides a job's result. */
#ifndef CMD_JOB_IDENTITY_H
#define CMD_JOB_IDENTITY_H

#include "cmd/options.h"
#include "formats/files/file_stamps.h"

typedef struct {
    char text[40];
} JobIdentity;

/* `inputs` also holds whatever else the command's operands say. Options count by their values,
 * however they are spelt and ordered. Outputs store this, so how it is made must not change unless
 * its leading number does; that only makes them out of date once. Raise it also when a release
 * corrects a result. */
JobIdentity job_identity(const Options *options, const FileStamps *inputs);

void digest_add_number(Digest *digest, Number number);

#endif
