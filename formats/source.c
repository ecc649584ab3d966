#include "formats/source.h"

#include "core/sizes.h"

/* A call of read costs as much as copying so many bytes. */
#define SHORTEST_READ (2 * KIB)

Shape source_shape(const Source *source)
{
    return source->reversed ? shape_reversed(&source->shape) : source->shape;
}

IndexMap source_storage_map(const Source *source)
{
    return (source->reversed ? index_map_transposed : index_map_identity)(source->shape.rank);
}

int source_stored_axis(const Source *source, int axis)
{
    return source->reversed ? source->shape.rank - 1 - axis : axis;
}

int64_t source_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    return source->ops->seam ? source->ops->seam(source, axis, position, reach)
                             : chunk_seam(&source->storage.chunks, axis, position);
}

int64_t source_packing_end(const Source *source, int64_t row)
{
    return source->ops->packing_end ? source->ops->packing_end(source, row) : 0;
}

void source_pitches(const Source *source, int64_t pitch[MAX_RANK])
{
    shape_strides(&source->shape, pitch);
    for (int axis = 0; axis < source->shape.rank; axis++)
        pitch[axis] = source->pitch[axis] ? source->pitch[axis] : pitch[axis];
}

int source_fast_axes(const Source *source, int axis[MAX_RANK])
{
    int64_t pitch[MAX_RANK];
    source_pitches(source, pitch);
    int count = 0;
    for (int next = source->shape.rank - 1; next >= 0; next--) {
        if (source->shape.dim[next] == 1)
            continue;
        int place = count++;
        for (; place > 0 && pitch[axis[place - 1]] > pitch[next]; place--)
            axis[place] = axis[place - 1];
        axis[place] = next;
    }
    return count;
}

Shape source_grain(const Source *source)
{
    const Shape *chunks = &source->storage.chunks;
    Shape grain = {source->shape.rank, {0}};
    for (int axis = 0; axis < grain.rank; axis++)
        grain.dim[axis] = chunks->rank ? clamp64(chunks->dim[axis], 1, source->shape.dim[axis]) : 1;
    int64_t least =
        max64(source->least_read, chunks->rank ? 0 : SHORTEST_READ) / source_element_size(source);
    int64_t pitch[MAX_RANK];
    int fast[MAX_RANK];
    source_pitches(source, pitch);
    for (int i = 0, count = source_fast_axes(source, fast); i < count; i++) {
        int64_t *extent = &grain.dim[fast[i]];
        int64_t wanted = min64(least / max64(pitch[fast[i]], 1), source->shape.dim[fast[i]]);
        *extent = max64(*extent, wanted / *extent * *extent);
    }
    return grain;
}

Source *source_decoder(Source *source)
{
    return source->decoder ? source->decoder : source;
}

bool source_warn_of_shortfalls(Source *source, bool is_read, Warnings *warnings, Error *error)
{
    const Source *whole = source_decoder(source);
    const Selection *wanted = whole->wanted;
    if (whole->shortfalls.count == 0 || shape_elements(&source->shape) == 0)
        return true;
    Stretch taken[MAX_RANK];
    for (int axis = 0; wanted && axis < whole->shape.rank; axis++)
        taken[axis] =
            (Stretch){wanted->box.start[axis], wanted->step[axis], wanted->box.size.dim[axis]};
    ShortArray array = {source->label, whole->shape.rank, whole->reversed, wanted ? taken : NULL,
                        is_read};
    return shortfalls_warn(&whole->shortfalls, &array, warnings, error);
}

void source_allow_cache(Source *source, int64_t bytes)
{
    source_decoder(source)->cache_bytes = bytes;
}

int64_t source_count_decoded(Source *source)
{
    return atomic_exchange(&source_decoder(source)->chunks_decoded, 0);
}

int source_element_size(const Source *source)
{
    return source->untyped_size > 0 ? source->untyped_size : dtype_size(source->dtype);
}

bool source_read(Source *source, Box *box, void *data, Error *error)
{
    return shape_elements(&box->size) == 0 || source->ops->read(source, box, data, error);
}

bool source_is_coded(const Source *source)
{
    const Shape *chunks = &source->storage.chunks;
    return source->is_coded && source->ops->get_coded && chunks->rank > 0 &&
           box_runs(&(Box){.size = *chunks}, &source->shape).count == 1;
}

int64_t source_get_coded(Source *source, const Box *box, uint8_t *buffer, int64_t capacity)
{
    return source_is_coded(source) ? source->ops->get_coded(source, box, buffer, capacity) : 0;
}

bool source_place(const Source *source, Placement *placement)
{
    return source->ops->place && source->ops->place(source, placement);
}

void source_expect(Source *source, const Box *box)
{
    IndexMap storage = source_storage_map(source);
    Box stored = index_map_box(&storage, box);
    if (source->ops->expect && shape_elements(&box->size) > 0)
        source->ops->expect(source, &stored);
}

bool source_spool(Source *source, Error *error)
{
    if (!source->sequential)
        return true;
    source->is_spooled = true;
    return source->ops->spool(source, error);
}

bool source_learn_length(Source *source, Error *error)
{
    return shape_elements(&source->shape) != LENGTH_UNKNOWN || source_spool(source, error);
}

bool source_assume_shape(Source *source, const Source *other, Error *error)
{
    if (shape_elements(&source->shape) != LENGTH_UNKNOWN)
        return true;
    if (source->shape.dim[0] != LENGTH_UNKNOWN || source->shape.rank != other->shape.rank ||
        (source->reversed && source->shape.rank > 1))
        return source_spool(source, error);
    Shape shape = source_shape(other);
    if (shape_elements(&shape) == LENGTH_UNKNOWN &&
        (other->reversed || shape.dim[0] != LENGTH_UNKNOWN))
        return source_spool(source, error);
    source->shape.dim[0] = shape.dim[0];
    source->length_assumed = shape.dim[0] != LENGTH_UNKNOWN;
    return true;
}

bool source_finish(Source *source, Error *error)
{
    return (!source->ops->finish || source->ops->finish(source, error)) &&
           metadata_check_unchanged(source->metadata, source->label, error);
}

void source_cancel(Source *source)
{
    if (source->ops->cancel)
        source->ops->cancel(source);
}

void source_close(Source *source)
{
    if (!source)
        return;
    metadata_free(source->metadata);
    source->ops->close(source);
}
