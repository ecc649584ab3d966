/* The labels of groups. They are computed while the graph is built if that costs little, or if the
 * groups must be counted. A plan can then tell which groups each of its tiles holds. */
#include "core/sizes.h"
#include "core/widen.h"
#include "pipeline/graph/indexes.h"
#include "pipeline/ops/grouping.h"
#include "pipeline/ops/ops.h"

#include <stdlib.h>

/* One array of known labels may take one part in so many of the memory. */
enum { KNOWN_LABELS_SHARE = 16 };
/* So many take longer to store than trivial work takes twice. A shard's part is smaller for knowing
 * them, though. */
enum { MANY_LABELS = 1 << 18 };

typedef struct {
    const int32_t *label;
    const Node *origin; /* that they were computed from, or NULL */
    Shape shape;
} Known;

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Shape *shape = &((const Known *)node->parameters)->shape;
    for (; axes->rank < shape->rank; axes->rank++)
        axes->axis[axes->rank] = (Axis){.extent = shape->dim[axes->rank]};
    return true;
}

static bool equal(const void *first, const void *second)
{
    const Known *a = first;
    const Known *b = second;
    return shape_equal(&a->shape, &b->shape) &&
           memcmp(a->label, b->label, (size_t)shape_elements(&a->shape) * sizeof(int32_t)) == 0;
}

static Source *open_source(Planner *planner, Node *node)
{
    Source *source = held_source_open(planner->graph, "the labels", DTYPE_INT32, &node->shape,
                                      node_known_labels(node));
    if (source)
        source->is_scratch = true;
    return source;
}

static const Op KNOWN = {"labels", infer, .equal = equal, .open_source = open_source};

Node *graph_known_labels(Graph *graph, const int32_t *label, const Shape *shape)
{
    return graph_add(graph, &KNOWN, NULL, 0, &(Known){label, NULL, *shape}, sizeof(Known));
}

const int32_t *node_known_labels(const Node *node)
{
    return node->op == &KNOWN ? ((const Known *)node->parameters)->label : NULL;
}

Node *graph_compute_labels(Graph *graph, Node *labels)
{
    if (node_known_labels(labels))
        return labels;
    for (int i = labels->number; i < graph->nodes; i++)
        if (graph->node[i]->op == &KNOWN &&
            ((const Known *)graph->node[i]->parameters)->origin == labels)
            return graph->node[i];
    int64_t count = shape_elements(&labels->shape);
    void *computed = graph_compute(graph, labels, &(DType){0});
    int32_t *label = computed ? (void *)graph_allocate_indexes(graph, labels, count / 2 + 1) : NULL;
    if (label)
        memcpy(label, computed, (size_t)count * sizeof *label);
    free(computed);
    Known known = {label, labels, labels->shape};
    return label ? graph_add(graph, &KNOWN, NULL, 0, &known, sizeof known) : NULL;
}

static bool count_groups(Graph *graph, Node *labels, int64_t *count)
{
    const int32_t *label = node_known_labels(labels);
    int32_t known = -1;
    for (int64_t i = label ? shape_elements(&labels->shape) : 0; i-- > 0;)
        known = label[i] > known ? label[i] : known;
    double greatest = known;
    if (!label) {
        DType dtype;
        Node *node = graph_reduce_all(graph, labels, REDUCER_MAX);
        void *data = node ? graph_compute(graph, node, &dtype) : NULL;
        if (!data)
            return false;
        widen(&greatest, data, 1, dtype);
        free(data);
    }
    *count = max64((int64_t)greatest + 1, 0);
    return true;
}

/* Work is cheap if nothing behind it is larger than its result, and else best left to the job's
 * engine. It is trivial if it is also elementwise, on arrays that need no decoding. */
typedef enum { WORK_TRIVIAL, WORK_CHEAP, WORK_COSTLY } Effort;

static bool judge_effort(Graph *graph, const Node *node, Effort *effort)
{
    const bool *behind = graph_nodes_behind(graph, node);
    *effort = WORK_TRIVIAL;
    for (int i = 0; behind && i < node->number && *effort != WORK_COSTLY; i++) {
        const Node *own = graph->node[i];
        const Source *source = node_operand(own);
        int64_t elements = shape_elements(&own->shape);
        if (behind[i] && (elements < 0 || elements > shape_elements(&node->shape)))
            *effort = WORK_COSTLY;
        else if (behind[i] &&
                 (source ? source->decoding_bytes > 0 || source->sequential : !own->op->is_fused))
            *effort = WORK_CHEAP;
    }
    return behind != NULL;
}

static bool is_worth_knowing(const Graph *graph, int64_t elements, Effort effort, int64_t uses,
                             bool is_counted)
{
    int64_t room = memory_target(graph->rules.settings) / KNOWN_LABELS_SHARE;
    if (elements > room / (int64_t)sizeof(int32_t))
        return false;
    if (is_counted)
        return effort != WORK_COSTLY && uses > 1;
    return effort != WORK_TRIVIAL || uses > 1 || elements < MANY_LABELS || graph->rules.is_cut;
}

Node *graph_labels(Graph *graph, Node *integers, int64_t uses, int64_t *count)
{
    bool is_counted = *count != LENGTH_UNKNOWN;
    Node *labels = integers ? graph_binary(graph, "_label", integers,
                                           graph_integer(graph, is_counted ? *count : MOST_GROUPS))
                            : NULL;
    Effort effort;
    if (!labels || !judge_effort(graph, labels, &effort))
        return NULL;
    if (is_worth_knowing(graph, shape_elements(&labels->shape), effort, uses, is_counted))
        labels = graph_compute_labels(graph, labels);
    return labels && (is_counted || count_groups(graph, labels, count)) ? labels : NULL;
}
