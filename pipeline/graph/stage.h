/* A stage computes one node: into an output, or into a temporary that later stages read. Only a
 * fused stage can have several outputs. */
#ifndef PIPELINE_GRAPH_STAGE_H
#define PIPELINE_GRAPH_STAGE_H

#include "core/fill.h"
#include "pipeline/graph/cutting.h"
#include "pipeline/run/job.h"

/* How a stage's values are to be stored. */
typedef struct {
    DType dtype; /* --dtype, or DTYPE_NONE */
    uint32_t overflow;
    Fill fill;
    bool is_intermediate; /* then `dtype` only widens the arithmetic, and nothing may overflow */
} Storing;

typedef struct {
    /* Leaves the sink uncommitted. */
    bool (*run)(Stage *stage, Job *job, Sink *sink, Error *error);
    void (*close)(Stage *stage);
    const CuttingOps *cutting; /* NULL if it runs only whole; it then writes no output */
    /* The contract of evaluation_take_product. NULL if no such stage can. */
    bool (*take_product)(Stage *stage, const Source *operand, Plan *product);
} StageOps;

struct Stage {
    const StageOps *ops;
    Result result; /* its axes and original are the planner's to set */
    DType nominal; /* as in Source */
    Demand demand;
    bool finishes_on_host;  /* its temporary stays there, and reading that counts as no pass */
    Plan *product;          /* all that it runs, if it is a matrix product; else NULL */
    uint32_t written_lines; /* a bit for each axis of the result that all its boxes hold whole */
};

/* The type that an intermediate of floats, or of complex numbers, must be widened to; DTYPE_NONE if
 * its own will do. For a result, the type that was asked for. */
DType storing_dtype(const Storing *storing, bool is_complex);

#endif
