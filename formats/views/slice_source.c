#include "core/sizes.h"
#include "formats/views/slice.h"
#include "formats/views/view_source.h"
#include "formats/views/wrapped_source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ViewSource view;
    SourceOps ops;
    Selection wanted;
} SliceSource;

static Stretch take_range(const SliceItem *item, int64_t extent)
{
    bool backwards = item->step < 0;
    int64_t start = backwards ? extent - 1 : 0;
    int64_t stop = backwards ? -1 : extent;
    if (item->has_start)
        start =
            clamp64(item->start + (item->start < 0 ? extent : 0), -backwards, extent - backwards);
    if (item->has_stop)
        stop = clamp64(item->stop + (item->stop < 0 ? extent : 0), -backwards, extent - backwards);
    int64_t count = divide_up(max64(backwards ? start - stop : stop - start, 0), llabs(item->step));
    return (Stretch){max64(start, 0), count > 1 ? item->step : 1, count};
}

static void add_axis(IndexMap *map, Shape *shape, int axis, Stretch taken)
{
    index_map_add_axis(map, axis, taken.step);
    shape->dim[shape->rank++] = taken.count;
    if (axis != NO_AXIS)
        map->offset[axis] = taken.first;
}

bool slice_resolve(const Slice *slice, const Shape *whole, IndexMap *map, Shape *shape,
                   Error *error)
{
    static const SliceItem ALL = {SLICE_RANGE, .step = 1};
    int named = 0;
    int rank = whole->rank;
    for (const SliceItem *item = slice->item; item < slice->item + slice->items; item++) {
        named += item->kind == SLICE_RANGE || item->kind == SLICE_INDEX;
        rank += (item->kind == SLICE_NEW_AXIS) - (item->kind == SLICE_INDEX);
    }
    if (named > whole->rank || rank > MAX_RANK)
        return fail(error, ERROR_DATA, "the slice has too many axes for shape %s",
                    shape_text(whole).text);
    *map = (IndexMap){.source_rank = whole->rank};
    *shape = (Shape){0};
    int unnamed = whole->rank - named;
    for (int i = 0, axis = 0; i < slice->items || axis < whole->rank; i++) {
        const SliceItem *item = i < slice->items ? &slice->item[i] : &ALL;
        if (item->kind == SLICE_ELLIPSIS && unnamed-- == 0)
            continue;
        i -= item->kind == SLICE_ELLIPSIS;
        if (item->kind == SLICE_NEW_AXIS) {
            add_axis(map, shape, NO_AXIS, (Stretch){.count = 1});
            continue;
        }
        int64_t extent = whole->dim[axis];
        if (item->kind != SLICE_INDEX)
            add_axis(map, shape, axis, take_range(item->kind == SLICE_RANGE ? item : &ALL, extent));
        else if (item->start >= -extent && item->start < extent)
            map->offset[axis] = item->start + (item->start < 0 ? extent : 0);
        else
            return fail(error, ERROR_DATA, "axis %d of shape %s has no index %" PRId64, axis,
                        shape_text(whole).text, item->start);
        axis++;
    }
    return true;
}

static void slice_dimensions(Metadata *metadata, const IndexMap *map, const Shape *shape)
{
    Dimension *whole = metadata->unsliced;
    memcpy(whole, metadata->dimension, sizeof metadata->unsliced);
    memset(metadata->dimension, 0, sizeof metadata->dimension);
    metadata->sliced = true;
    for (int axis = 0; axis < map->source_rank; axis++)
        whole[axis].taken = (Stretch){map->offset[axis], 1, 1};
    for (int own = 0; own < map->rank; own++) {
        if (map->axis[own] == NO_AXIS)
            continue;
        Dimension *dimension = &whole[map->axis[own]];
        dimension->taken = (Stretch){dimension->taken.first, map->step[own], shape->dim[own]};
        metadata->dimension[own] = *dimension;
    }
}

static void slice_close(Source *source)
{
    source_close(((ViewSource *)source)->whole);
    free(source);
}

static bool describe(SliceSource *self, Source *whole, const Slice *slice, Error *error)
{
    Shape seen = source_shape(whole);
    IndexMap map;
    Shape shape;
    if (!slice_resolve(slice, &seen, &map, &shape, error))
        return fail(error, error->kind, "%s: %s", whole->label, error->message);
    Source *source = view_source_init(&self->view, whole, &map, &shape, error);
    if (!source)
        return false;
    self->ops = *source->ops;
    self->ops.close = slice_close;
    source->ops = &self->ops;
    if (whole->metadata)
        slice_dimensions(whole->metadata, &map, &shape);
    whole->metadata = NULL;
    self->wanted.box =
        index_map_cover(&self->view.map, &(Box){.size = source->shape}, self->wanted.step);
    wrapped_source_want(whole, &self->wanted);
    return true;
}

/* Replaces `whole` by what the plain slice is to be taken of. */
static bool resolve_names(Source **whole, const Slice *slice, int64_t memory, Warnings *warnings,
                          Slice *plain, Error *error)
{
    Wrap wrap[MAX_RANK] = {0};
    if (!slice_locate(slice, *whole, memory, plain, wrap, error))
        return fail(error, error->kind, "%s: %s", (*whole)->label, error->message);
    if (!slice_warn_of_indices(slice, *whole, memory, warnings, error))
        return false;
    for (int axis = 0; axis < (*whole)->shape.rank; axis++) {
        Source *wrapped = wrap[axis].period
                              ? wrapped_source_open(*whole, axis, wrap[axis].period, error)
                              : *whole;
        if (!wrapped)
            return false;
        wrapped->metadata->dimension[axis].wrap = wrap[axis];
        *whole = wrapped;
    }
    return true;
}

Source *slice_open(Source *whole, const Slice *slice, int64_t memory, Warnings *warnings,
                   Error *error)
{
    SliceSource *self = allocate(sizeof *self, error);
    Slice plain;
    if (self && source_learn_length(whole, error) &&
        (slice->named_items == 0 ||
         resolve_names(&whole, slice, memory, warnings, &plain, error)) &&
        describe(self, whole, slice->named_items ? &plain : slice, error))
        return &self->view.base;
    source_close(whole);
    free(self);
    return NULL;
}
