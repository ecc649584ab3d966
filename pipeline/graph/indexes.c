#include "pipeline/graph/indexes.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "formats/views/mapped_read.h"
#include "pipeline/graph/running.h"

#include <stdlib.h>

static bool run_on_host(Planner *planner)
{
    Graph *graph = planner->graph;
    Settings settings = *graph->rules.settings;
    settings.device = DEVICE_HOST;
    Demand demand;
    Job job = {0};
    bool done = planner->stages == 0 ||
                (planner_demand(planner, &demand) &&
                 job_open(&job, &demand, NULL, settings, &SILENT_OBSERVER, graph->error) &&
                 planner_run(planner, &job, (Sink *[]){NULL}, graph->error));
    job_close(&job);
    return done;
}

static void *read_whole(Graph *graph, Source *source, const Shape *shape)
{
    int64_t bytes = shape_elements(shape) * dtype_size(source->dtype);
    void *data = allocate((size_t)max64(bytes, 1), graph->error);
    if (data)
        machine_prefer_huge_pages(data, bytes);
    IndexMap map = source_storage_map(source);
    Destination to = dense_destination(data, shape);
    if (data && mapped_read(source, &map, &(Box){.size = *shape}, &to, graph->error))
        return data;
    free(data);
    return NULL;
}

static int64_t room_for_indexes(const Graph *graph)
{
    return memory_ceiling(graph->rules.settings) / TEMPORARY_SHARE;
}

/* Names the memory that would hold `count` more indexes. */
static void *refuse_indexes(Graph *graph, const Node *node, int64_t count)
{
    int64_t size = sizeof(int64_t);
    int64_t needed =
        graph->index_bytes + min64(count, INT64_MAX / size / TEMPORARY_SHARE / 2) * size;
    memory_refuse(graph->rules.settings, node_label(node, "the index"), "elements",
                  needed * TEMPORARY_SHARE, graph->error);
    return NULL;
}

int64_t *graph_allocate_indexes(Graph *graph, const Node *node, int64_t count)
{
    int64_t bytes = count * (int64_t)sizeof(int64_t);
    if (bytes > room_for_indexes(graph) - graph->index_bytes)
        return refuse_indexes(graph, node, count);
    graph->index_bytes += bytes;
    int64_t *indexes = graph_allocate(graph, (size_t)bytes);
    if (indexes)
        machine_prefer_huge_pages(indexes, bytes);
    return indexes;
}

/* The job may read them again. */
static bool spool_streams_behind(Planner *planner, const Node *node)
{
    Graph *graph = planner->graph;
    const bool *behind = graph_nodes_behind(graph, node);
    for (int i = 0; behind && i <= node->number; i++) {
        Node *own = graph->node[i];
        if (!behind[i] || own->inputs > 0 || !own->op->open_source)
            continue;
        Source *source = own->op->open_source(planner, own);
        if (!source || !graph_require_seekable(graph, source))
            return false;
    }
    return behind != NULL;
}

void *graph_compute(Graph *graph, Node *node, DType *dtype)
{
    Planner *planner = planner_open(graph);
    Source *source =
        planner && spool_streams_behind(planner, node) ? planner_add_source(planner, node) : NULL;
    int64_t count = shape_elements(&node->shape);
    if (source && count > room_for_indexes(graph) / dtype_size(source->dtype))
        source = refuse_indexes(graph, node, count);
    void *data = source && run_on_host(planner) ? read_whole(graph, source, &node->shape) : NULL;
    *dtype = data ? source->dtype : DTYPE_NONE;
    planner_close(planner);
    return data;
}
