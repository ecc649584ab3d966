/* What the graph and the planner know of an operation. Each is a file in pipeline/ops/. */
#ifndef PIPELINE_GRAPH_OP_H
#define PIPELINE_GRAPH_OP_H

#include "pipeline/graph/graph.h"
#include "pipeline/graph/stage.h"
#include "pipeline/pass/formula.h"

typedef struct Planner Planner;

/* The parameters of an operation that is fused. The fusion fills in the numbers of terms. */
typedef struct {
    Term term;
    Reduction reduction; /* of a TERM_REDUCTION */
    uint64_t spelling;   /* see Rules.keeps_spellings */
    Spanning spanning;   /* of a TERM_SPANNING */
} Fused;

/* An operation is computed in one of three ways: it `is_fused` with its neighbours into the passes
 * of a stage; or it opens a source, and is done as that is read; or it opens a stage of its own.
 * One that spans whole axes is fused where span_fit.h allows, and needs a stage for the rest. */
struct Op {
    const char *name; /* for -v */
    /* Gives the result's axes, and so its shape. May set the node's truth, meaning and label. */
    bool (*infer)(Graph *graph, Node *node, Axes *axes);
    /* Checks the coordinates of the axes that it pairs by position. May be NULL. */
    bool (*check_pairing)(const Graph *graph, const Node *node);
    /* Compares parameters. If NULL their bytes are compared, so they must have no padding. */
    bool (*equal)(const void *a, const void *b);
    /* A node with the same value that can be fused, or else the node itself. May be NULL. */
    Node *(*rewrite)(Graph *graph, Node *node);
    /* A node for every step[axis]-th element from the box's start on, which computes only those;
     * the box's size counts them. May be NULL. */
    Node *(*slice)(Graph *graph, Node *node, const Box *box, const int64_t *step);

    bool is_fused;
    /* The source lives in the graph's memory, and is never closed. */
    Source *(*open_source)(Planner *planner, Node *node);
    Stage *(*open_stage)(Planner *planner, Node *node, const Storing *storing);
    bool stores_own_type; /* its stage ignores the storing, so an output takes another to copy it */
    bool fuses_store; /* open_stage also takes elementwise work on its node; see edge_fusion.h */
};

/* The term of a node that is fused, or NULL. */
const Term *node_term(const Node *node);

/* Whether it is an operator or a cast. */
bool node_is_elementwise(const Node *node);
/* Whether it is the operator of that name on two inputs. */
bool node_is_operator(const Node *node, const char *name);

#endif
