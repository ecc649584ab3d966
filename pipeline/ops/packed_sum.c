/* A sum or mean over the first axis of a packed operand becomes one of far fewer values: the sums
 * of formats/views/packed_sums.h. */
#include "core/sizes.h"
#include "formats/views/member_pool.h"
#include "formats/views/packed_sums.h"
#include "pipeline/ops/ops.h"

/* The elements of a row that are worth a read of their own. */
enum { LONG_READ = 1 << 16 };

typedef struct {
    Source base;
    PackedRuns runs;
} SumsSource;

static bool sums_read(Source *source, Box *box, void *data, Error *error)
{
    return packed_runs_sum(&((SumsSource *)source)->runs, box, data, error);
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Node *packed = node->input[0];
    *axes = (Axes){.rank = packed->shape.rank};
    for (int i = 0; i < axes->rank; i++)
        axes->axis[i].extent =
            i ? packed->shape.dim[i] : packed_runs_find(node_operand(packed), NULL);
    node->label = packed->label;
    return true;
}

/* Whether a part of a row can be read by itself, as one stretch of the file. */
static bool may_cut_rows(const Source *packed)
{
    const Shape *chunks = &packed->storage.chunks;
    Shape row = shape_collapsed(&packed->shape, 1);
    return chunks->rank == 0 || (packed->storage.reads_stretches && shape_equal(chunks, &row));
}

/* An edge from `least` on that leaves no short piece at the end of `extent`. */
static int64_t even_edge(int64_t extent, int64_t least)
{
    int64_t edge = divide_up(extent, max64(extent / least, 1));
    while (extent % edge != 0 && 2 * (extent % edge) < edge)
        edge++;
    return edge;
}

static Shape grain_of(const Source *packed, int64_t runs)
{
    Shape grain = packed->storage.chunks.rank > 0 ? packed->storage.chunks : packed->shape;
    int64_t elements = 1;
    for (int axis = grain.rank - 1; axis > 0; axis--) {
        if (may_cut_rows(packed))
            grain.dim[axis] = even_edge(grain.dim[axis], max64(LONG_READ / elements, 1));
        elements *= grain.dim[axis];
    }
    /* Some depth spares merging states, as long as the runs' files all stay open. */
    grain.dim[0] = elements <= 2 * LONG_READ ? min64(runs, USUAL_IDLE_MEMBERS) : 1;
    return grain;
}

static Source *open_source(Planner *planner, Node *node)
{
    static const SourceOps OPS = {sums_read, .finish = rearranged_finish};
    Graph *graph = planner->graph;
    Source *packed = planner_input(planner, node->input[0]);
    SumsSource *self = packed ? graph_allocate(graph, sizeof *self) : NULL;
    int64_t *end = self ? graph_allocate(graph, (size_t)node->shape.dim[0] * sizeof *end) : NULL;
    if (!end || !rearranged_source_init(graph, &self->base, &node->shape, &packed, 1))
        return NULL;
    self->runs =
        (PackedRuns){packed, *(const bool *)node->parameters, packed_runs_find(packed, end), end};
    self->base.ops = &OPS;
    self->base.dtype = DTYPE_COMPLEX128;
    self->base.storage = (Storage){.chunks = grain_of(packed, self->runs.runs), .is_virtual = true};
    self->base.decoding_bytes = packed->decoding_bytes;
    return &self->base;
}

static const Op SUMS = {"packed sums", infer, .open_source = open_source};

/* Other users could share the reduction's pass, which is worth more. */
static bool is_only_user(const Graph *graph, const Node *reduction)
{
    const Node *packed = reduction->input[0];
    for (int i = packed->number + 1; i < graph->nodes; i++) {
        const Node *node = graph->node[i];
        for (int k = 0; node != reduction && node->op != &SUMS && k < node->inputs; k++)
            if (node->input[k] == packed)
                return false;
    }
    return true;
}

static Node *sum_like(Graph *graph, const Node *reduction, Node *node)
{
    Fused fused = *(const Fused *)reduction->parameters;
    fused.reduction.rule = (ReductionRule){.reducer = REDUCER_SUM};
    return graph_add(graph, reduction->op, &node, 1, &fused, sizeof fused);
}

Node *rewrite_packed_sum(Graph *graph, Node *node)
{
    const Reduction *reduction = &((const Fused *)node->parameters)->reduction;
    const Source *packed = node_operand(node->input[0]);
    /* The sum of a whole array is exact, so it needs each value as it is rounded. Parts hold the
     * states of reductions as they are written. */
    if (!packed || node->inputs > 1 || reduction->rule.reducer > REDUCER_MEAN ||
        !(reduction->folded & 1) || shape_elements(&node->shape) <= 1 || node->is_kept ||
        graph->rules.is_cut || graph->rules.keeps_spellings ||
        packed_runs_find(packed, NULL) == 0 || !is_only_user(graph, node))
        return node;
    Node *sums = graph_add(graph, &SUMS, node->input, 1, &reduction->rule.skips_nan, sizeof(bool));
    Node *total = sum_like(graph, node, graph_unary(graph, "real", sums));
    if (reduction->rule.reducer == REDUCER_SUM)
        return total;
    Node *counts = graph_unary(graph, "_short", graph_unary(graph, "imag", sums));
    return graph_binary(graph, "/", total, sum_like(graph, node, counts));
}
