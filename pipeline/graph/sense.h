/* Follows what values stand for from node to node, by each one's Meaning. */
#ifndef PIPELINE_GRAPH_SENSE_H
#define PIPELINE_GRAPH_SENSE_H

#include "formats/cf/units.h"
#include "pipeline/graph/graph.h"

/* What is known of a node's values. */
typedef struct {
    Likeness keeps;
    const Metadata *variable; /* the first that they are like; NULL for a number, which suits any */
    bool is_difference;       /* so that kelvins and degrees Celsius are the same */
    bool continues_methods;
    const char *methods;       /* NULL for none */
    bool is_used, is_followed; /* by the result; and for what it says of itself */
} Sense;

/* `all` has the senses of the node's inputs, by their numbers. */
Sense sense_derive(const Node *node, const Sense *all);
/* How their units compare. Both must have a variable. */
UnitsRelation sense_relate(const Sense *a, const Sense *b);

#endif
