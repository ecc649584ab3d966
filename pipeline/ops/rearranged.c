/* What the sources that merge, join and pick from others have in common. */
#include "core/sizes.h"
#include "formats/views/mapped_read.h"
#include "pipeline/ops/ops.h"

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
    source->standing_bytes = 0;
    int64_t pitch[MAX_RANK];
    source_pitches(part[0], pitch);
    for (int axis = 0; axis < part[0]->shape.rank; axis++)
        source->pitch[axis] = pitch[source_stored_axis(part[0], axis)];
    if (part[0]->reversed)
        source->storage.chunks = shape_reversed(&part[0]->storage.chunks);
    for (int i = 0; i < parts; i++) {
        bool has_chunks = part[i]->storage.chunks.rank > 0;
        source->standing_bytes += part[i]->standing_bytes;
        source->decoding_bytes =
            max64(source->decoding_bytes,
                  part[i]->decoding_bytes + has_chunks * mapped_read_bytes(part[i]));
    }
    return true;
}
