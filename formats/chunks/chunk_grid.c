#include "formats/chunks/chunk_grid.h"

#include "core/sizes.h"
#include "core/strided.h"

Selection selection_of(const Box *box, const int64_t *step)
{
    Selection selection = {.box = *box};
    for (int axis = 0; axis < box->size.rank; axis++)
        selection.step[axis] = step ? step[axis] : 1;
    return selection;
}

/* The selected elements along the axis that come before `index`. */
static int64_t count_before(const Selection *selection, int axis, int64_t index)
{
    int64_t distance = max64(index - selection->box.start[axis], 0);
    return min64(divide_up(distance, selection->step[axis]), selection->box.size.dim[axis]);
}

static void visit_from(ChunkVisit *visit, const Selection *selection, const Shape *chunk, int axis,
                       int64_t first)
{
    int64_t index = selection->box.start[axis] + first * selection->step[axis];
    visit->origin[axis] = index - index % chunk->dim[axis];
    visit->part.start[axis] = first;
    visit->part.size.dim[axis] =
        count_before(selection, axis, visit->origin[axis] + chunk->dim[axis]) - first;
}

bool chunk_visit_next(ChunkVisit *visit, const Selection *selection, const Shape *chunk)
{
    int axis = chunk->rank - 1;
    for (; visit->started && axis >= 0; axis--) {
        int64_t next = visit->part.start[axis] + visit->part.size.dim[axis];
        bool has_more = next < selection->box.size.dim[axis];
        visit_from(visit, selection, chunk, axis, has_more ? next : 0);
        if (has_more)
            return true;
    }
    if (visit->started)
        return false;
    visit->part.size.rank = chunk->rank;
    for (; axis >= 0; axis--)
        visit_from(visit, selection, chunk, axis, 0);
    visit->started = true;
    return shape_elements(&selection->box.size) > 0;
}

int64_t selected_in_chunk(const Selection *selection, const int64_t *origin, const Shape *chunk)
{
    int64_t count = 1;
    for (int axis = 0; axis < chunk->rank; axis++)
        count *= count_before(selection, axis, origin[axis] + chunk->dim[axis]) -
                 count_before(selection, axis, origin[axis]);
    return count;
}

int64_t chunks_touched(const Selection *selection, const Shape *chunk)
{
    int64_t count = 1;
    for (int axis = 0; axis < chunk->rank; axis++) {
        int64_t elements = selection->box.size.dim[axis];
        int64_t first = selection->box.start[axis];
        int64_t last = first + (elements - 1) * selection->step[axis];
        count *= min64(elements, last / chunk->dim[axis] - first / chunk->dim[axis] + 1);
    }
    return count;
}

int64_t chunk_visit_in_place(const ChunkVisit *visit, const Selection *selection,
                             const Shape *chunk)
{
    if (!shape_equal(&visit->part.size, chunk))
        return -1;
    Runs runs = box_runs(&visit->part, &selection->box.size);
    return runs.count == 1 ? runs.first : -1;
}

void chunk_visit_copy(const ChunkVisit *visit, const Selection *selection, const Shape *chunk,
                      void *chunk_data, void *selected_data, int element_size, bool into_chunk)
{
    int64_t chunk_stride[MAX_RANK];
    int64_t selected_stride[MAX_RANK];
    shape_strides(chunk, chunk_stride);
    shape_strides(&selection->box.size, selected_stride);
    Strided in_chunk = {chunk_data, &visit->part.size, chunk_stride, element_size};
    Strided selected = {selected_data, &visit->part.size, selected_stride, element_size};
    for (int axis = 0; axis < chunk->rank; axis++) {
        int64_t first = visit->part.start[axis];
        int64_t index = selection->box.start[axis] + first * selection->step[axis];
        in_chunk.first += (index - visit->origin[axis]) * chunk_stride[axis] * element_size;
        selected.first += first * selected_stride[axis] * element_size;
        chunk_stride[axis] *= visit->part.size.dim[axis] > 1 ? selection->step[axis] : 1;
    }
    strided_copy(into_chunk ? &in_chunk : &selected, into_chunk ? &selected : &in_chunk);
}

int64_t chunk_seam(const Shape *chunk, int axis, int64_t position)
{
    return chunk->rank ? round_to_nearest(position, max64(chunk->dim[axis], 1)) : position;
}
