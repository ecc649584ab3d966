#include "formats/views/view_source.h"

#include "core/sizes.h"
#include "formats/views/mapped_read.h"

#include <stdlib.h>
#include <string.h>

static bool view_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                            Error *error)
{
    const ViewSource *self = (const ViewSource *)source;
    IndexMap every = index_map_identity(box->size.rank);
    for (int axis = 0; axis < every.rank; axis++) {
        every.offset[axis] = box->start[axis];
        every.step[axis] = step ? step[axis] : 1;
    }
    IndexMap map = index_map_compose(&every, &self->map);
    Destination to = dense_destination(data, &box->size);
    return mapped_read(self->whole, &map, &(Box){.size = box->size}, &to, error);
}

static bool view_read(Source *source, Box *box, void *data, Error *error)
{
    return view_read_every(source, box, NULL, data, error);
}

static int64_t view_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    const ViewSource *self = (const ViewSource *)source;
    int stored = self->map.axis[axis];
    int64_t count = source->shape.dim[axis];
    if (stored == NO_AXIS || count <= 1)
        return position;
    bool backwards = self->map.step[axis] < 0;
    int64_t step = llabs(self->map.step[axis]);
    int64_t lowest = self->map.offset[stored] - (backwards ? (count - 1) * step : 0);
    int64_t before = backwards ? count - position : position;
    int64_t seam = source_seam(self->whole, stored, max64(lowest + before * step, 0), reach * step);
    before = min64(divide_up(max64(seam - lowest, 0), step), count);
    return backwards ? count - before : before;
}

static void view_expect(Source *source, const Box *box)
{
    const ViewSource *self = (const ViewSource *)source;
    IndexMap seen = source_storage_map(self->whole);
    IndexMap map = index_map_compose(&self->map, &seen);
    int64_t step[MAX_RANK];
    Box cover = index_map_cover(&map, box, step);
    for (int axis = 0; axis < cover.size.rank; axis++)
        cover.size.dim[axis] = (cover.size.dim[axis] - 1) * step[axis] + 1;
    source_expect(self->whole, &cover);
}

static bool view_place(const Source *source, Placement *placement)
{
    const ViewSource *self = (const ViewSource *)source;
    const IndexMap *map = &self->map;
    Placement whole;
    if (!source_place(self->whole, &whole))
        return false;
    *placement = (Placement){whole.buffer, .first = whole.first};
    for (int axis = 0; axis < map->source_rank; axis++)
        placement->first += map->offset[axis] * whole.stride[axis];
    for (int own = 0; own < map->rank; own++)
        if (map->axis[own] != NO_AXIS)
            placement->stride[own] = map->step[own] * whole.stride[map->axis[own]];
    return true;
}

static int64_t view_get_coded(Source *source, const Box *box, uint8_t *buffer, int64_t capacity)
{
    const ViewSource *self = (const ViewSource *)source;
    return mapped_get_coded(self->whole, &self->map, box, buffer, capacity);
}

static bool view_spool(Source *source, Error *error)
{
    source->sequential = false;
    return source_spool(((ViewSource *)source)->whole, error);
}

static bool view_finish(Source *source, Error *error)
{
    return source_finish(((ViewSource *)source)->whole, error);
}

static void view_cancel(Source *source)
{
    source_cancel(((ViewSource *)source)->whole);
}

/* Whether a later axis of the view steps through an earlier one of the array. */
static bool crosses_axes(const IndexMap *map)
{
    int latest = NO_AXIS;
    for (int own = 0; own < map->rank; own++) {
        if (map->axis[own] != NO_AXIS && map->axis[own] < latest)
            return true;
        latest = (int)max64(latest, map->axis[own]);
    }
    return false;
}

/* A view in Fortran order says so, and is then read as it is stored. */
static void choose_order(ViewSource *self, const IndexMap *seen, const Shape *shape)
{
    IndexMap storage = source_storage_map(self->whole);
    IndexMap turn = index_map_transposed(seen->rank);
    IndexMap order[2] = {index_map_compose(seen, &storage)};
    order[1] = index_map_compose(&turn, &order[0]);
    bool reversed = self->whole->reversed;
    reversed ^= crosses_axes(&order[reversed]) && !crosses_axes(&order[!reversed]);
    self->map = order[reversed];
    self->base.reversed = reversed;
    self->base.shape = reversed ? shape_reversed(shape) : *shape;
}

static const SourceOps OPS = {view_read,           view_read_every,
                              view_spool,          view_finish,
                              view_cancel,         NULL,
                              view_seam,           .expect = view_expect,
                              .place = view_place, .get_coded = view_get_coded};

static void describe(ViewSource *self, Source *whole, const IndexMap *map, const Shape *shape)
{
    Source *view = &self->base;
    *self = (ViewSource){.base = *whole, .whole = whole};
    view->ops = &OPS;
    view->decoder = source_decoder(whole);
    choose_order(self, map, shape);
    int64_t pitch[MAX_RANK];
    source_pitches(whole, pitch);
    for (int own = 0; own < shape->rank; own++) {
        int axis = self->map.axis[own];
        view->pitch[own] = axis == NO_AXIS ? 0 : llabs(self->map.step[own]) * pitch[axis];
    }
    Shape *chunks = &view->storage.chunks;
    *chunks = (Shape){.rank = chunks->rank ? shape->rank : 0};
    for (int own = 0; own < chunks->rank; own++) {
        int axis = self->map.axis[own];
        chunks->dim[own] =
            axis == NO_AXIS
                ? 1
                : clamp64(divide_up(whole->storage.chunks.dim[axis], llabs(self->map.step[own])), 1,
                          view->shape.dim[own]);
    }
    view->storage = chunks->rank ? view->storage : (Storage){0};
    view->is_coded = source_is_coded(whole) && index_map_keeps_order(&self->map) &&
                     shape_elements(chunks) == shape_elements(&whole->storage.chunks);
    if (!index_map_rises(&self->map) && whole->storage.chunks.rank > 0)
        view->decoding_bytes += mapped_read_bytes(whole);
}

Source *view_source_init(ViewSource *view, Source *whole, const IndexMap *map, const Shape *shape,
                         Error *error)
{
    describe(view, whole, map, shape);
    return index_map_rises(&view->map) || source_spool(&view->base, error) ? &view->base : NULL;
}

Source *view_source_of_box(ViewSource *view, Source *whole, const Box *box)
{
    IndexMap map = index_map_identity(box->size.rank);
    memcpy(map.offset, box->start, (size_t)map.rank * sizeof *map.offset);
    describe(view, whole, &map, &box->size);
    /* Tiles that follow the chunks of the whole array suit a share that starts between them. */
    view->base.storage = whole->storage;
    return &view->base;
}

const ViewSource *source_as_view(const Source *source)
{
    return source->ops == &OPS ? (const ViewSource *)source : NULL;
}
