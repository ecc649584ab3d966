#include "core/sizes.h"
#include "formats/views/slice.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DROPPED = -1 };

/* The elements taken along one of the whole array's axes. */
typedef struct {
    int64_t lowest, count, step; /* the step is positive */
    bool backwards;
    int own_axis; /* or DROPPED */
} Taken;

typedef struct {
    Source base;
    Source *whole;
    Taken taken[MAX_RANK]; /* by stored axis */
    Selection wanted;
} SliceSource;

static inline void swap_sized(char *low, char *high, int64_t pairs, size_t size)
{
    char spare[256];
    for (; pairs > 0; pairs--, low += size, high -= size) {
        for (size_t at = 0; at < size; at += sizeof spare) {
            size_t part = size - at < sizeof spare ? size - at : sizeof spare;
            memcpy(spare, low + at, part);
            memcpy(low + at, high + at, part);
            memcpy(high + at, spare, part);
        }
    }
}

static void reverse_axis(char *data, const Shape *size, int axis, int element_size)
{
    int64_t stride[MAX_RANK];
    shape_strides(size, stride);
    int64_t bytes = stride[axis] * element_size;
    int64_t count = size->dim[axis];
    for (char *end = data + shape_elements(size) * element_size; data < end;
         data += count * bytes) {
        /* A constant size lets the compiler swap in registers. */
        if (bytes == 4)
            swap_sized(data, data + (count - 1) * bytes, count / 2, 4);
        else if (bytes == 8)
            swap_sized(data, data + (count - 1) * bytes, count / 2, 8);
        else
            swap_sized(data, data + (count - 1) * bytes, count / 2, (size_t)bytes);
    }
}

static bool slice_read(Source *source, Box *box, void *data, Error *error)
{
    const SliceSource *self = (const SliceSource *)source;
    Box part = {.size.rank = self->whole->shape.rank};
    int64_t step[MAX_RANK];
    for (int axis = 0; axis < part.size.rank; axis++) {
        const Taken *taken = &self->taken[axis];
        int64_t first = taken->own_axis == DROPPED ? 0 : box->start[taken->own_axis];
        int64_t count = taken->own_axis == DROPPED ? 1 : box->size.dim[taken->own_axis];
        first = taken->backwards ? taken->count - first - count : first;
        part.start[axis] = taken->lowest + first * taken->step;
        part.size.dim[axis] = count;
        step[axis] = count > 1 ? taken->step : 1;
    }
    if (!self->whole->ops->read_every(self->whole, &part, step, data, error))
        return false;
    for (int axis = 0; axis < part.size.rank; axis++)
        if (self->taken[axis].backwards)
            reverse_axis(data, &part.size, axis, dtype_size(source->dtype));
    return true;
}

static int64_t slice_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    const SliceSource *self = (const SliceSource *)source;
    for (int stored = 0; stored < self->whole->shape.rank; stored++) {
        const Taken *taken = &self->taken[stored];
        if (taken->own_axis != axis || taken->count <= 1)
            continue;
        int64_t before = taken->backwards ? taken->count - position : position;
        int64_t seam = source_seam(self->whole, stored, taken->lowest + before * taken->step,
                                   reach * taken->step);
        before = min64(divide_up(max64(seam - taken->lowest, 0), taken->step), taken->count);
        return taken->backwards ? taken->count - before : before;
    }
    return position;
}

static bool slice_spool(Source *source, Error *error)
{
    source->sequential = false;
    return source_spool(((SliceSource *)source)->whole, error);
}

static bool slice_finish(Source *source, Error *error)
{
    return source_finish(((SliceSource *)source)->whole, error);
}

static void slice_cancel(Source *source)
{
    source_cancel(((SliceSource *)source)->whole);
}

static void slice_close(Source *source)
{
    source_close(((SliceSource *)source)->whole);
    free(source);
}

static Taken take_range(const SliceItem *item, int64_t extent)
{
    bool backwards = item->step < 0;
    int64_t start = backwards ? extent - 1 : 0;
    int64_t stop = backwards ? -1 : extent;
    if (item->has_start)
        start =
            clamp64(item->start + (item->start < 0 ? extent : 0), -backwards, extent - backwards);
    if (item->has_stop)
        stop = clamp64(item->stop + (item->stop < 0 ? extent : 0), -backwards, extent - backwards);
    int64_t step = llabs(item->step);
    int64_t count = divide_up(max64(backwards ? start - stop : stop - start, 0), step);
    return (Taken){backwards ? start - max64(count - 1, 0) * step : start, count, step,
                   backwards && count > 1, 0};
}

/* Works in the axes that the user sees. */
static bool take_axes(const Source *whole, const Slice *slice, Taken *taken, Shape *own,
                      Error *error)
{
    static const SliceItem ALL = {SLICE_RANGE, .step = 1};
    Shape shape = source_shape(whole);
    int named = 0;
    int rank = shape.rank;
    for (const SliceItem *item = slice->item; item < slice->item + slice->items; item++) {
        named += item->kind == SLICE_RANGE || item->kind == SLICE_INDEX;
        rank += (item->kind == SLICE_NEW_AXIS) - (item->kind == SLICE_INDEX);
    }
    if (named > shape.rank || rank > MAX_RANK)
        return fail(error, ERROR_DATA, "%s: the slice has too many axes for shape %s", whole->label,
                    shape_text(&shape).text);
    int unnamed = shape.rank - named;
    for (int i = 0, axis = 0; i < slice->items || axis < shape.rank; i++) {
        const SliceItem *item = i < slice->items ? &slice->item[i] : &ALL;
        if (item->kind == SLICE_ELLIPSIS && unnamed-- == 0)
            continue;
        i -= item->kind == SLICE_ELLIPSIS;
        if (item->kind == SLICE_NEW_AXIS) {
            own->dim[own->rank++] = 1;
            continue;
        }
        int64_t extent = shape.dim[axis];
        if (item->kind != SLICE_INDEX) {
            taken[axis] = take_range(item->kind == SLICE_RANGE ? item : &ALL, extent);
            taken[axis].own_axis = own->rank;
            own->dim[own->rank++] = taken[axis++].count;
        } else if (item->start >= -extent && item->start < extent) {
            taken[axis++] =
                (Taken){item->start + (item->start < 0 ? extent : 0), 1, 1, false, DROPPED};
        } else {
            return fail(error, ERROR_DATA, "%s: axis %d of shape %s has no index %" PRId64,
                        whole->label, axis, shape_text(&shape).text, item->start);
        }
    }
    return true;
}

static void slice_dimensions(Metadata *metadata, const Taken *taken, int rank)
{
    Dimension *whole = metadata->unsliced;
    memcpy(whole, metadata->dimension, sizeof metadata->unsliced);
    memset(metadata->dimension, 0, sizeof metadata->dimension);
    metadata->sliced = true;
    for (int axis = 0; axis < rank; axis++, taken++) {
        whole[axis].taken =
            (Stretch){taken->lowest + (taken->backwards ? (taken->count - 1) * taken->step : 0),
                      taken->count <= 1  ? 1
                      : taken->backwards ? -taken->step
                                         : taken->step,
                      taken->count};
        if (taken->own_axis != DROPPED)
            metadata->dimension[taken->own_axis] = whole[axis];
    }
}

static bool describe(SliceSource *self, const Slice *slice, Error *error)
{
    Source *whole = self->whole;
    Taken taken[MAX_RANK] = {0};
    Shape own = {0};
    if (!source_learn_length(whole, error) || !take_axes(whole, slice, taken, &own, error))
        return false;
    Shape chunks = {whole->storage.chunks.rank ? own.rank : 0, {0}};
    for (int axis = 0; axis < chunks.rank; axis++)
        chunks.dim[axis] = 1;
    for (int axis = 0; axis < whole->shape.rank; axis++) {
        Taken *stored = &self->taken[axis];
        *stored = taken[whole->reversed ? whole->shape.rank - 1 - axis : axis];
        self->wanted.box.start[axis] = stored->lowest;
        self->wanted.box.size.dim[self->wanted.box.size.rank++] = stored->count;
        self->wanted.step[axis] = stored->step;
        if (stored->backwards && !source_spool(whole, error))
            return false;
        if (stored->own_axis == DROPPED)
            continue;
        stored->own_axis = whole->reversed ? own.rank - 1 - stored->own_axis : stored->own_axis;
        if (chunks.rank)
            chunks.dim[stored->own_axis] =
                clamp64(divide_up(whole->storage.chunks.dim[axis], stored->step), 1, stored->count);
    }
    const SourceOps *ops = self->base.ops;
    self->base = *whole;
    self->base.ops = ops;
    self->base.decoder = whole;
    if (whole->metadata)
        slice_dimensions(whole->metadata, taken, whole->shape.rank);
    whole->metadata = NULL;
    whole->wanted = &self->wanted;
    self->base.shape = whole->reversed ? shape_reversed(&own) : own;
    self->base.storage = chunks.rank ? whole->storage : (Storage){0};
    self->base.storage.chunks = chunks;
    return true;
}

Source *slice_open(Source *whole, const Slice *slice, Error *error)
{
    static const SourceOps OPS = {slice_read,   NULL,        slice_spool, slice_finish,
                                  slice_cancel, slice_close, slice_seam};
    SliceSource *self = allocate(sizeof *self, error);
    if (!self) {
        source_close(whole);
        return NULL;
    }
    self->base.ops = &OPS;
    self->whole = whole;
    if (describe(self, slice, error))
        return &self->base;
    slice_close(&self->base);
    return NULL;
}
