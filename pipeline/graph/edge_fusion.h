/* Fuses elementwise work into the edges of an operation that has a stage of its own: into the
 * loading of an input, or the storing of its result. The formulas have no reductions. Their first
 * terms are the operands, in order, and their last is the root. */
#ifndef PIPELINE_GRAPH_EDGE_FUSION_H
#define PIPELINE_GRAPH_EDGE_FUSION_H

#include "pipeline/graph/fusion.h"
#include "pipeline/pass/edge.h"

/* Work on more arrays than these is left to a stage of its own. */
enum { MOST_LOAD_OPERANDS = 8, MOST_STORE_OPERANDS = 16 };

/* Gives the formula for `node`, which at the least is one operand. */
bool fuse_load(Planner *planner, Node *node, Fusion *fusion);

/* The node whose stage is to compute `node`. That is `node` itself, unless it is elementwise work
 * on a node of its shape whose operation `fuses_store`, and which nothing else needs. NULL after a
 * failure. */
Node *find_producer(Graph *graph, Node *node);

/* Gives the formula that makes `node` of its producer. That is operand 0, and has no source. */
bool fuse_store(Planner *planner, Node *node, const Node *producer, Fusion *fusion);

/* The edge whose sources are the operands from `first_source` on. */
Edge fusion_edge(const Fusion *fusion, int first_source);

#endif
