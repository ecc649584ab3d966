#include "pipeline/blocks/streams.h"

#include "core/sizes.h"
#include "formats/views/rewinding_source.h"
#include "pipeline/run/account.h"

/* The halos may take one part in so many of the memory. Smaller slabs would make short reads. */
enum { KEPT_HALO_SHARE = 16, SHORT_SLAB_BYTES = 4096 };

bool block_keep_halos(Graph *graph, const BlockJob *job, int input, Source **source)
{
    const Reach *reach = job->kernel.input[input].reach;
    const Shape *shape = &job->input_shape[input];
    bool can = (*source)->sequential && !(*source)->reversed &&
               shape_equal(&(*source)->shape, shape) && shape->rank == job->shape.rank &&
               shape_elements(&job->shape) > 0;
    bool has_halo = false;
    int axis = 0;
    int64_t slabs = 1, slab = 0, bytes = source_element_size(*source);
    for (int own = shape->rank - 1; can && own >= 0; bytes *= shape->dim[own--]) {
        bool is_whole = reach[own].axis == NO_AXIS;
        int64_t span =
            is_whole ? shape->dim[own] : min64(reach_span(&reach[own], 1), shape->dim[own]);
        can = is_whole || reach[own].axis == own;
        has_halo |= !is_whole && span > 1;
        if (span > 1 || bytes <= SHORT_SLAB_BYTES) {
            axis = own;
            slabs = span;
            slab = bytes;
        }
    }
    if (can && has_halo && slabs * slab <= memory_target(graph->rules.settings) / KEPT_HALO_SHARE)
        *source = rewinding_source_open(*source, axis, slabs, &graph->arena, graph->error);
    return *source != NULL;
}
