/* Turns a graph into stages, joined by temporaries, for running.h. Failures go to the
 * graph's error, or make it stale. */
#ifndef PIPELINE_GRAPH_PLANNER_H
#define PIPELINE_GRAPH_PLANNER_H

#include "formats/internal/temporary.h"
#include "pipeline/graph/op.h"

enum { MAX_STAGES = 1024, NO_OUTPUT_NUMBER = -1 };

typedef struct {
    Stage *stage;
    const char *name;
    int column;            /* of its node */
    int output;            /* the number of the sink that it writes, or NO_OUTPUT_NUMBER */
    Temporary *temporary;  /* that it writes instead; or NULL */
    const Source *operand; /* that, or the window on it through which a shard reads it */
    int last_reader;       /* of that */
    bool is_shared;        /* it writes several sinks instead; see fused_stage.h */
    int readers;           /* the stages and sources that have asked for that */
    uint32_t read_lines;   /* a bit for each axis of that which a reader takes whole */
    bool feeds;            /* its one reader runs it, and the temporary gets no storage */
} PlannedStage;

/* A node that is to be written to a sink. */
typedef struct {
    Node *node;
    Fill fill;
    int number;     /* of the sink */
    Result *result; /* once it is planned; it belongs to the stage */
} PlannedOutput;

/* A node that a stage has asked for as a source. */
typedef struct PlannedInput {
    Source *source;
    PlannedStage *producer; /* if it is a temporary */
    int last_reader;        /* counted from 1 */
    int parts;              /* that the source reads in turn */
    struct PlannedInput **part;
} PlannedInput;

struct Planner {
    Graph *graph;
    int stages;
    Stage *left_out; /* see planner_leave_out_last */
    int depth;       /* of the inputs that are being opened */
    int reads;       /* of the stages and sources that are being opened, the innermost last */
    PlannedInput *read[MAX_GRAPH_NODES];
    PlannedInput input[MAX_GRAPH_NODES]; /* by node */
    PlannedStage stage[MAX_STAGES];
};

/* Borrows the graph. */
Planner *planner_open(Graph *graph);

/* A node's value as a source, for the stage that is being opened. Adds the stages that compute it.
 * A stream is spooled if it is asked for twice. */
Source *planner_input(Planner *planner, Node *node);

/* A stage that computes the node, or reads it if it is a source already, for the stage that is
 * being opened to run and close itself. */
Stage *planner_open_inner(Planner *planner, Node *node, const Storing *storing);

/* The stage whose temporary this is, or NULL. */
PlannedStage *planner_producer(Planner *planner, const Source *source);

/* Adds the stages that write one output, or a group from sharing.h, and returns the last. */
Stage *planner_add_outputs(Planner *planner, PlannedOutput *const *output, int count);

/* Adds the stages that work out whole reductions and store nothing, and returns the last. */
Stage *planner_add_figures(Planner *planner, Node *const *reduction, int count);

/* Adds the stages after which the caller can read the node itself, in the host's byte order. */
Source *planner_add_source(Planner *planner, Node *node);

/* For a shard that leaves the last stage to the merge. The one before it gets its sink. */
void planner_leave_out_last(Planner *planner);

/* Accepts NULL. */
void planner_close(Planner *planner);

#endif
