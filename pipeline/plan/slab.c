/* The pieces lie in C order, each dense, so that a source can decode straight into one. */
#include "pipeline/plan/slab.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "pipeline/plan/tiling.h"

#include <stdlib.h>

bool slab_open(Slab *slab, const Source *source, const Shape *size, int64_t piece_bytes,
               Error *error)
{
    int element_size = source_element_size(source);
    TileConstraints constraints = {.target = target_for_source(source, piece_bytes / element_size),
                                   .limit = shape_elements(size)};
    constrain_to_chunks(&constraints, source->storage.chunks);
    *slab = (Slab){source, *size, choose_tile(size, &constraints),
                   machine_buffer(shape_elements(size) * element_size)};
    return slab->memory || fail_no_memory(error);
}

/* The box, counted from the start of its slab. Sets `own` to that slab's size. */
static Box within_slab(const Slab *slab, const Box *box, Shape *own)
{
    Box inner = *box;
    *own = slab->size;
    for (int axis = 0; axis < own->rank; axis++) {
        inner.start[axis] %= own->dim[axis];
        int64_t first = box->start[axis] - inner.start[axis];
        own->dim[axis] = min64(own->dim[axis], slab->source->shape.dim[axis] - first);
    }
    return inner;
}

/* The piece at `origin` in a slab of size `own`. Sets `size` to the piece's. */
static char *find_piece(const Slab *slab, const Shape *own, const int64_t *origin, Shape *size)
{
    int64_t offset = 0;
    int64_t across = 1;
    size->rank = own->rank;
    for (int axis = 0; axis < own->rank; axis++) {
        offset = offset * own->dim[axis] + origin[axis] * across;
        size->dim[axis] = min64(slab->piece.dim[axis], own->dim[axis] - origin[axis]);
        across *= size->dim[axis];
    }
    return slab->memory + offset * source_element_size(slab->source);
}

void *slab_piece(const Slab *slab, const Box *piece)
{
    Shape own;
    Shape size;
    Box inner = within_slab(slab, piece, &own);
    return find_piece(slab, &own, inner.start, &size);
}

void slab_copy(const Slab *slab, const Box *box, void *data)
{
    Shape own;
    Box inner = within_slab(slab, box, &own);
    Selection selection = selection_of(&inner, NULL);
    for (ChunkVisit visit = {0}; chunk_visit_next(&visit, &selection, &slab->piece);) {
        Shape size;
        char *piece = find_piece(slab, &own, visit.origin, &size);
        chunk_visit_copy(&visit, &selection, &size, piece, data, source_element_size(slab->source),
                         false);
    }
}

void slab_close(Slab *slab)
{
    free(slab->memory);
    slab->memory = NULL;
}
