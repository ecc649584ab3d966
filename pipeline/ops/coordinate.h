/* The coordinates and dates along a node's axes. */
#ifndef PIPELINE_OPS_COORDINATE_H
#define PIPELINE_OPS_COORDINATE_H

#include "formats/time/date_parts.h"
#include "formats/time/time_scale.h"
#include "pipeline/ops/ops.h"

/* What a text such as "lat" or "time.month" names. */
typedef struct {
    int axis;
    DatePart part;          /* PART_COUNT for the coordinate itself */
    const Dimension *dates; /* auxiliary ones that it names; or NULL */
} CoordinateName;

/* Reads an OBJECT_TEXT. Fails with ERROR_DATA if the array has no such dimension. */
bool call_coordinate_name(Call *call, const Object *text, const Node *array, CoordinateName *name);

/* The dimension whose coordinates the axis has. Fails with ERROR_DATA if there is none. */
const Dimension *node_coordinates(Graph *graph, const Node *node, int axis);

/* Sets whether its own coordinates are dates. */
bool axis_holds_dates(Graph *graph, const Axis *axis, bool *found);

/* The auxiliary dates of an axis whose own coordinates are none. Sets NULL if it has no such. */
bool node_auxiliary_dates(Graph *graph, const Node *node, int axis, const Dimension **dates);

/* Where the dates lie that a name with a part means. Fails as node_coordinates does. */
const Dimension *node_dates(Graph *graph, const Node *node, CoordinateName name);

/* Room for so many words of 8 bytes that stem from the coordinate of that name. It counts among the
 * indexes. */
void *graph_allocate_words(Graph *graph, const char *name, int64_t count);

/* Sets a number for each of the dimension's dates: their part, or if `counts_periods` the number of
 * their period. Fails with ERROR_DATA unless all are dates. `scale` is set if there are any. */
bool dates_number(Graph *graph, const Dimension *dimension, DatePart part, bool counts_periods,
                  int64_t *number, TimeScale *scale);

#endif
