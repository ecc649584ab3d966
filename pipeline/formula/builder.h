/* Builds a graph from a parsed formula, by running it on nodes. */
#ifndef PIPELINE_FORMULA_BUILDER_H
#define PIPELINE_FORMULA_BUILDER_H

#include "pipeline/formula/syntax.h"

/* What a declared name stands for: an array, or if that is NULL a number. */
typedef struct {
    Source *source;
    Number number;
} Argument;

/* `argument` has one for each of the first `arguments` variables. Returns the values of all the
 * variables, and after them that of the script, in the graph's memory. Errors point into the text.
 */
const Object *build_graph(Graph *graph, const Syntax *syntax, const Argument *argument,
                          int arguments);

/* The array that one of those stands for. */
Node *built_array(Graph *graph, const Object *value);

#endif
