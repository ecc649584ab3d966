/* Visits the nodes in a group. */
#ifndef FORMATS_ZARR_WALK_H
#define FORMATS_ZARR_WALK_H

#include "formats/zarr/node.h"

typedef bool NodeVisitor(void *context, ZarrNode *node, Error *error);

/* At any depth, by name, and each group before its members. A link back to a group that is being
 * walked is passed over. Stops when the visitor fails. */
bool zarr_walk(const ZarrNode *group, NodeVisitor *visit, void *context, Error *error);

#endif
