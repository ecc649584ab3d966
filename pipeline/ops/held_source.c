/* A source of values that the graph holds. */
#include "pipeline/ops/ops.h"

#include <string.h>

typedef struct {
    Source base;
    const char *values;
} HeldSource;

static bool held_read(Source *source, Box *box, void *data, Error *error)
{
    (void)error;
    const char *values = ((const HeldSource *)source)->values;
    int64_t size = dtype_size(source->dtype);
    Runs runs = box_runs(box, &source->shape);
    for (int64_t run = 0; run < runs.count; run++)
        memcpy((char *)data + run * runs.length * size, values + runs_offset(&runs, run) * size,
               (size_t)(runs.length * size));
    return true;
}

Source *held_source_open(Graph *graph, const char *label, DType dtype, const Shape *shape,
                         const void *values)
{
    static const SourceOps OPS = {.read = held_read};
    HeldSource *self = graph_allocate(graph, sizeof *self);
    if (!self)
        return NULL;
    *self = (HeldSource){{&OPS, label, dtype, .shape = *shape}, values};
    return &self->base;
}
