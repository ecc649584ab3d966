#include "pipeline/graph/index_check.h"

#include "core/sizes.h"

#include <float.h>
#include <inttypes.h>

enum { HALF_MANT_DIG = 11 };

const int64_t *graph_trace_positions(Graph *graph)
{
    int64_t *positions = graph_allocate(graph, (size_t)graph->nodes * sizeof *positions);
    for (int i = 0; positions && i < graph->nodes; i++) {
        const Node *node = graph->node[i];
        const Meaning *meaning = &node->meaning;
        bool moves = node->inputs > 0 && meaning->keeps == KEEPS_QUANTITY && !meaning->method;
        positions[i] = meaning->positions;
        for (int k = meaning->first; moves && k <= meaning->last; k++)
            positions[i] = max64(positions[i], positions[node->input[k]->number]);
    }
    return positions;
}

bool graph_check_positions(const Graph *graph, int64_t positions)
{
    DType dtype = graph->rules.dtype;
    if (dtype_part(dtype) != DTYPE_FLOAT16 && dtype_part(dtype) != DTYPE_FLOAT32)
        return true;
    int64_t exact = (int64_t)1 << (dtype == DTYPE_FLOAT16 ? HALF_MANT_DIG : FLT_MANT_DIG);
    return positions - 1 <= exact ||
           warnings_add(graph->rules.pairing->warnings, graph->error,
                        "--dtype %s rounds indices over %" PRId64 ", and these go up to %" PRId64
                        "; leave it out, and cast values in the formula, as in %s(x)",
                        dtype_name(dtype), exact, positions - 1, dtype_name(dtype));
}

bool graph_warn_of_rounded_values(const Graph *graph)
{
    const char *name = dtype_name(graph->rules.dtype);
    return warnings_add(graph->rules.pairing->warnings, graph->error,
                        "--dtype %s applies to all results, so it rounds the floats beside the "
                        "indices; leave it out, and cast in the formula, as in i = %s(i)",
                        name, name);
}
