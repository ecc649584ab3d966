/* What the sources that merge, join and pick from others have in common. */
#include "core/sizes.h"
#include "formats/views/mapped_read.h"
#include "pipeline/ops/ops.h"

static void add_origin(Source *source, Source *origin)
{
    for (int i = 0; i < source->origins; i++)
        if (source_decoder(source->origin[i]) == source_decoder(origin))
            return;
    source->origin[source->origins++] = origin;
    source->standing_bytes += origin->standing_bytes;
}

/* Parts often share an array, and the paths to it multiply as joins nest. */
static bool list_origins(Graph *graph, Source *source, Source *const *part, int parts)
{
    size_t most = 0;
    for (int i = 0; i < parts; i++)
        most += (size_t)max64(part[i]->origins, 1);
    source->origins = 0;
    source->standing_bytes = 0;
    if (!(source->origin = graph_allocate(graph, most * sizeof(Source *))))
        return false;
    for (int i = 0; i < parts; i++) {
        if (part[i]->origins == 0)
            add_origin(source, part[i]);
        for (int k = 0; k < part[i]->origins; k++)
            add_origin(source, part[i]->origin[k]);
    }
    return true;
}

bool rearranged_source_init(Graph *graph, Source *source, const Shape *shape, Source *const *part,
                            int parts)
{
    for (int i = 0; i < parts; i++)
        if (!graph_require_seekable(graph, part[i]))
            return false;
    *source = *part[0];
    source->shape = *shape;
    source->reversed = false;
    source->decoder = source_decoder(part[0]);
    int64_t pitch[MAX_RANK];
    source_pitches(part[0], pitch);
    for (int axis = 0; axis < part[0]->shape.rank; axis++)
        source->pitch[axis] = pitch[source_stored_axis(part[0], axis)];
    Shape *chunks = &source->storage.chunks;
    for (int i = 0; i < parts; i++) {
        const Shape *own = &part[i]->storage.chunks;
        bool has_chunks = own->rank > 0;
        /* A thin first part, as of a roll, has only a sliver of each chunk. */
        if (i == 0 || (chunks->rank == own->rank && shape_elements(own) > shape_elements(chunks)))
            *chunks = part[i]->reversed ? shape_reversed(own) : *own;
        source->decoding_bytes =
            max64(source->decoding_bytes,
                  part[i]->decoding_bytes + has_chunks * mapped_read_bytes(part[i]));
    }
    return list_origins(graph, source, part, parts);
}

bool rearranged_finish(Source *source, Error *error)
{
    for (int i = 0; i < source->origins; i++)
        if (!source_finish(source->origin[i], error))
            return false;
    return true;
}
