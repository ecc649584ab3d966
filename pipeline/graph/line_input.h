/* Inputs of operations that take whole lines, a few at a time. A source that mixes many lines, such
 * as a stack of compressed frames, would be read again for each few; it is copied to a temporary
 * instead, which is laid out for lines. Sets of axes are masks over those that the user sees. */
#ifndef PIPELINE_GRAPH_LINE_INPUT_H
#define PIPELINE_GRAPH_LINE_INPUT_H

#include "pipeline/graph/planner.h"

/* Roughly how many lines of that length a tile holds. */
int64_t lines_in_tile(const Graph *graph, const Source *source, int64_t length);

/* Whether copying is faster than reading the source's lines along `axes`, so many at once. */
bool lines_are_worth_copying(Planner *planner, const Source *source, uint32_t axes,
                             int64_t at_once);

/* A node with the same value, which always gets a stage of its own. */
Node *graph_copy(Graph *graph, Node *node);

/* As planner_input, but gives a copy that is laid out for lines along `axes`. */
Source *planner_copy_lines(Planner *planner, Node *node, uint32_t axes);

/* Tells the source, if it is a temporary, that it will be read in lines along `axes`. */
void planner_expect_lines(Planner *planner, const Source *source, uint32_t axes);

#endif
