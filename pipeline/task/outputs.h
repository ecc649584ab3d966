/* The outputs of a task, from their names to their commit. They appear together or not at all. */
#ifndef PIPELINE_TASK_OUTPUTS_H
#define PIPELINE_TASK_OUTPUTS_H

#include "formats/files/locks.h"
#include "formats/files/pattern.h"
#include "formats/names/output_name.h"
#include "pipeline/task/identity.h"

typedef struct {
    const NamedText *save; /* NULL for the script's final value */
    OutputOptions options; /* those of the task's that fit it */
    OutputName name;
    int first_in_file; /* the number of the first output with its file, which has the claim */
    Claim claim;
    JobIdentity identity;
    const Result *result; /* once the task is planned; NULL if nothing is stored */
    Legend legend;        /* after the commit */
} TaskOutput;

/* All zeros is none. */
typedef struct {
    int count;
    TaskOutput *item; /* the saved values in their order, then any final value */
    Sink **sink;      /* for each; NULL unless it is open */
    StringList paths; /* of those that are named */
    OutputName parts; /* for a shard, those of all shards; else without a path */
    StagedFile *last_file;
} Outputs;

/* Settles names and options, and claims the files. An option such as --compress goes to the outputs
 * that it fits. Fails with ERROR_USAGE if it fits none, or if outputs would replace each other or
 * the script. Whatever the result, call outputs_close. */
bool outputs_claim(Outputs *outputs, const Task *task, bool has_value, Error *error);

/* Once the results are known: leaves --chunks to those of its rank, if there are any. */
void outputs_fit_chunks(Outputs *outputs);

/* Adds the files that match, other than the outputs and other shards' parts. If it is
 * `for_operand`, fails as output_check_skipped does. */
bool outputs_list_pattern(const Outputs *outputs, const ArrayName *pattern, bool for_operand,
                          StringList *paths, Error *error);

/* Fails with ERROR_USAGE if the operand's pattern of datasets covers an output in its own file,
 * which the next run would then take for an input. */
bool outputs_check_unmatched(const Outputs *outputs, const ArrayName *operand, Error *error);

/* Whether every one is, as output_is_current has it. */
bool outputs_are_current(const Outputs *outputs, struct timespec newest_input);

/* Opens a sink for each result. Whatever comes of it, call outputs_close_sinks. */
bool outputs_open(Outputs *outputs, Error *error);

/* Completes and flushes all the files, then ends the streams, and then names the files. */
bool outputs_commit(Outputs *outputs, Error *error);

/* Discards what was not committed. */
void outputs_close_sinks(Outputs *outputs);

void outputs_close(Outputs *outputs);

#endif
