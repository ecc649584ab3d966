#include "formats/views/wrapped_source.h"

#include "core/sizes.h"
#include "formats/views/mapped_read.h"

#include <stdlib.h>

typedef struct {
    Source base;
    Source *whole;
    int axis; /* a stored one */
    int64_t period;
    bool reads_rows; /* both ends lie in one chunk, which two reads might decode twice */
    Selection wanted;
} WrappedSource;

/* The part of a selection that lies before the end of the axis, or after it. Moves `to` on to where
 * that goes. */
static Selection lap_of(const WrappedSource *self, Selection selection, int lap, Destination *to)
{
    int axis = self->axis;
    Box *box = &selection.box;
    int64_t skipped;
    Stretch run =
        stretch_within((Stretch){box->start[axis], selection.step[axis], box->size.dim[axis]},
                       lap * self->period, self->period, &skipped);
    box->start[axis] = run.first;
    box->size.dim[axis] = run.count;
    to->first += skipped * to->stride[axis] * dtype_size(self->base.dtype);
    return selection;
}

static bool read_selection(Source *source, const Selection *selection, const Destination *to,
                           Error *error)
{
    IndexMap map = index_map_identity(source->shape.rank);
    for (int axis = 0; axis < map.rank; axis++) {
        map.offset[axis] = selection->box.start[axis];
        map.step[axis] = selection->step[axis];
    }
    return mapped_read(source, &map, &(Box){.size = selection->box.size}, to, error);
}

static bool read_laps(const WrappedSource *self, const Selection *selection, const Destination *to,
                      Error *error)
{
    for (int lap = 0; lap < 2; lap++) {
        Destination own = *to;
        Selection part = lap_of(self, *selection, lap, &own);
        if (!read_selection(self->whole, &part, &own, error))
            return false;
    }
    return true;
}

static Selection whole_rows(const WrappedSource *self, Selection selection)
{
    selection.box.start[self->axis] = 0;
    selection.box.size.dim[self->axis] = self->whole->shape.dim[self->axis];
    selection.step[self->axis] = 1;
    return selection;
}

static bool read_from_rows(const WrappedSource *self, const Selection *selection,
                           const Destination *to, Error *error)
{
    int axis = self->axis;
    int size = dtype_size(self->base.dtype);
    Selection rows = whole_rows(self, *selection);
    char *buffer = malloc((size_t)(shape_elements(&rows.box.size) * size));
    Destination from = dense_destination(buffer, &rows.box.size);
    bool read = buffer ? read_selection(self->whole, &rows, &from, error) : fail_no_memory(error);
    int64_t stride = from.stride[axis];
    from.stride[axis] *= selection->step[axis];
    for (int lap = 0; read && lap < 2; lap++) {
        Destination own = *to;
        Box part = lap_of(self, *selection, lap, &own).box;
        if (part.size.dim[axis] > 0)
            strided_copy(&(Strided){own.first, &part.size, own.stride, size},
                         &(Strided){buffer + part.start[axis] * stride * size, &part.size,
                                    from.stride, size});
    }
    free(buffer);
    return read;
}

static bool wrapped_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                               Error *error)
{
    const WrappedSource *self = (const WrappedSource *)source;
    Selection selection = selection_of(box, step);
    Destination to = dense_destination(data, &box->size);
    if (!self->reads_rows)
        return read_laps(self, &selection, &to, error);
    Selection rows = whole_rows(self, selection);
    for (ChunkVisit visit = {0}; chunk_visit_next(&visit, &rows, &self->whole->storage.chunks);) {
        Selection part = selection;
        Destination own = to;
        for (int axis = 0; axis < box->size.rank; axis++) {
            if (axis == self->axis)
                continue;
            part.box.start[axis] += visit.part.start[axis] * part.step[axis];
            part.box.size.dim[axis] = visit.part.size.dim[axis];
            own.first += visit.part.start[axis] * to.stride[axis] * dtype_size(source->dtype);
        }
        if (!read_from_rows(self, &part, &own, error))
            return false;
    }
    return true;
}

static bool wrapped_read(Source *source, Box *box, void *data, Error *error)
{
    return wrapped_read_every(source, box, NULL, data, error);
}

static int64_t wrapped_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    const WrappedSource *self = (const WrappedSource *)source;
    if (axis != self->axis)
        return source_seam(self->whole, axis, position, reach);
    int64_t start = position / self->period * self->period;
    return start + min64(source_seam(self->whole, axis, position - start, reach), self->period);
}

static bool wrapped_finish(Source *source, Error *error)
{
    return source_finish(((WrappedSource *)source)->whole, error);
}

static void wrapped_close(Source *source)
{
    source_close(((WrappedSource *)source)->whole);
    free(source);
}

static const SourceOps OPS = {wrapped_read, wrapped_read_every, .finish = wrapped_finish,
                              .close = wrapped_close, .seam = wrapped_seam};

Source *wrapped_source_open(Source *whole, int axis, int64_t period, Error *error)
{
    WrappedSource *self = source_spool(whole, error) ? allocate(sizeof *self, error) : NULL;
    if (!self)
        return NULL;
    const Shape *chunks = &whole->storage.chunks;
    axis = source_stored_axis(whole, axis);
    *self = (WrappedSource){*whole, whole, axis, period,
                            .reads_rows =
                                chunks->rank > 0 && chunks->dim[axis] >= whole->shape.dim[axis]};
    Source *source = &self->base;
    source->ops = &OPS;
    source->decoder = source_decoder(whole);
    source->shape.dim[axis] = 2 * period;
    source_pitches(whole, source->pitch);
    if (chunks->rank > 0)
        source->decoding_bytes += mapped_read_bytes(whole);
    whole->metadata = NULL;
    return source;
}

void wrapped_source_want(Source *source, const Selection *wanted)
{
    source->wanted = wanted;
    if (source->ops != &OPS)
        return;
    WrappedSource *self = (WrappedSource *)source;
    self->wanted = whole_rows(self, *wanted);
    wrapped_source_want(self->whole, &self->wanted);
}
