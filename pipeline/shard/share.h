/* One shard's share of a job: what every kind of job has in common. */
#ifndef PIPELINE_SHARD_SHARE_H
#define PIPELINE_SHARD_SHARE_H

#include "formats/parts/part.h"
#include "formats/views/view_source.h"
#include "kernels/expression.h"
#include "pipeline/pass/formula.h"
#include "pipeline/run/job.h"
#include "pipeline/shard/cut.h"

typedef struct Share Share;

/* A reduction of all the data that a formula needs before it can go on, so that it cannot be cut.
 */
typedef struct {
    int column;
    bool is_plain; /* as in Reduction */
    DType dtype;
} Culprit;

typedef struct {
    int count;
    Culprit item[MAX_REDUCTIONS];
} Culprits;

typedef struct {
    /* Only for a share that is not empty. */
    bool (*run)(Share *share, Job *job, Sink *sink, Error *error);
    void (*close)(Share *share);
} ShareOps;

struct Share {
    const ShareOps *ops;
    Result result; /* of the part, for sink_open */
    Demand demand;
    Cut cut;

    Result whole;
    Part part;
    CutProblem problem;
    ViewSource window[MAX_CUT_ARRAYS];
    Text names; /* of the recipe */
};

/* Fails with ERROR_USAGE for a stream, which cannot be cut. Accepts NULL. */
bool share_check_seekable(const Source *source, Error *error);

/* Given `whole` and `problem` but for its result: chooses the cut, and describes the part. */
bool share_cut(Share *share, const OutputOptions *output, Error *error);

/* For a part of states, once `names` is complete. */
bool share_set_recipe(Share *share, const char *formula, DType dtype, uint32_t overflow,
                      Error *error);

/* For the recipe's names. An operand that is not `stored` has only its type and shape. */
void share_name_number(Share *share, const char *name, Literal number);
void share_name_operand(Share *share, const char *name, int operand, bool stored);

/* The name of the first part's array for an operand of the recipe. */
void share_operand_array(PartArray *array, int operand);

bool share_store_operand(Source *source, int operand, bool stored, Job *job, Sink *sink,
                         Error *error);

bool share_run(Share *share, Job *job, Sink *sink, Error *error);

/* Accepts NULL. */
void share_close(Share *share);

#endif
