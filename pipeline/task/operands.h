/* A task's operands: numbers, and arrays that are opened once however often they are named. */
#ifndef PIPELINE_TASK_OPERANDS_H
#define PIPELINE_TASK_OPERANDS_H

#include "formats/files/file_stamps.h"
#include "formats/source.h"
#include "pipeline/task/outputs.h"

typedef struct {
    int count;
    Source **source; /* NULL for a number */
    Number *number;
    Source **distinct; /* in order of first use */
    int distinct_count;
    Pairing pairing; /* how they are to be checked against each other */
    FileStamps
        stamps; /* whose digest also has the numbers, and the items and slices of the arrays */
} Operands;

/* No pattern matches an output, or another shard's. Whatever the result, call operands_close. */
bool operands_open(Operands *operands, const char *const *names, int count, const Task *task,
                   const Outputs *outputs, Error *error);

/* One array, which it takes over even if it fails. */
bool operands_adopt(Operands *operands, Source *source, Error *error);

bool operand_is_complex(const Operands *operands, int number);

void operands_close(Operands *operands);

#endif
