/* A task is all that a caller asks for, as a value: the operands, the formula, where the results go
 * and what the work may use. open_task.h carries one out, and a Job runs its plans. */
#ifndef PIPELINE_TASK_TASK_H
#define PIPELINE_TASK_TASK_H

#include "core/script.h"
#include "formats/metadata/pairing.h"
#include "formats/sink.h"
#include "pipeline/settings.h"

enum { MOST_RESULTS = 256 };

/* A name in the formula, and an array's name, an output's name or a number that goes with it. */
typedef struct {
    const char *name; /* not terminated */
    int length;
    const char *text;
} NamedText;

/* What tells tasks apart for --update, where the caller writes the formula from its own options. */
typedef struct {
    const char *command;
    Number scale, offset, alpha, beta;
    bool transpose_a, transpose_b;
    Shape shape;
    uint64_t seed;
} TaskKind;

/* All that it points to is borrowed; `operand` only by task_open. */
typedef struct {
    TaskKind kind;
    const NamedText *operand;
    int operands;
    Script script;           /* without a text if that depends on the operands; see task_parse */
    const char *script_path; /* the file that it was read from, which is kept safe; or NULL */
    const char *axes;        /* that a script to come will work along, with commas; or NULL */
    BatchMember *member;     /* set if it is one of a batch, which has claimed the output */

    DType dtype; /* of the results, or DTYPE_NONE */
    uint32_t overflow;
    Precision precision;
    AlignRule align;
    Settings settings;

    OutputOptions output;  /* for all results, but its name is for the script's final value */
    const NamedText *save; /* the named values to store */
    int saves;
    const char *part_names; /* for a shard: the output's name with SHARD_MARK; else NULL */
} Task;

#endif
