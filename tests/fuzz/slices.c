/* Parses a slice and takes it of a small raw array, against indices counted one by one. */
#include "core/sizes.h"
#include "formats/views/slice.h"
#include "tests/fuzz/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ELEMENTS = SAMPLE_BYTES / 16 };
enum { REVERSED = 1, PIPED = 2, UNSIZED = 4, CHUNKED = 8 };

/* Element [i, j, ...] of the slice is number `first + i * stride[0] + ...` of the file. */
typedef struct {
    Shape shape;
    int64_t first, stride[2 * MAX_RANK + 1];
} View;

/* Python's rule, by walking the axis. */
static void add_range(View *view, const SliceItem *item, int64_t extent, int64_t stride)
{
    int64_t start = item->start < 0 ? item->start + extent : item->start;
    int64_t stop = item->stop < 0 ? item->stop + extent : item->stop;
    int direction = item->step < 0 ? -1 : 1;
    int64_t count = 0;
    for (int64_t i = direction < 0 ? extent - 1 : 0, passed = 0; i >= 0 && i < extent;
         i += direction) {
        if ((item->has_start && (i - start) * direction < 0) ||
            (item->has_stop && (i - stop) * direction >= 0))
            continue;
        view->first += passed == 0 ? i * stride : 0;
        count += passed++ % item->step == 0;
    }
    view->stride[view->shape.rank] = count > 1 ? item->step * stride : 0;
    view->shape.dim[view->shape.rank++] = count;
}

/* False if NumPy would refuse the slice. */
static bool view_of(const Source *whole, const Slice *slice, const Shape *stored, View *view)
{
    static const SliceItem ALL = {SLICE_RANGE, .step = 1};
    int64_t stride[MAX_RANK];
    shape_strides(stored, stride);
    int unnamed = stored->rank;
    for (const SliceItem *item = slice->item; item < slice->item + slice->items; item++)
        unnamed -= item->kind == SLICE_RANGE || item->kind == SLICE_INDEX;
    const SliceItem *full[COUNT_OF(slice->item) + MAX_RANK];
    int count = 0;
    for (int i = 0; i <= slice->items; i++) {
        if (i < slice->items && slice->item[i].kind != SLICE_ELLIPSIS)
            full[count++] = &slice->item[i];
        else
            for (; unnamed > 0; unnamed--)
                full[count++] = &ALL;
    }
    *view = (View){0};
    for (int i = 0, axis = 0; unnamed == 0 && i < count; i++) {
        if (full[i]->kind != SLICE_INDEX && view->shape.rank == MAX_RANK)
            return false;
        if (full[i]->kind == SLICE_NEW_AXIS) {
            view->shape.dim[view->shape.rank++] = 1;
            continue;
        }
        int own = whole->reversed ? stored->rank - ++axis : axis++;
        int64_t index = full[i]->start + (full[i]->start < 0 ? stored->dim[own] : 0);
        if (full[i]->kind == SLICE_RANGE)
            add_range(view, full[i], stored->dim[own], stride[own]);
        else if (index >= 0 && index < stored->dim[own])
            view->first += index * stride[own];
        else
            return false;
    }
    return unnamed == 0;
}

static void check_box(Source *source, const View *view, Box box)
{
    size_t size = (size_t)dtype_size(source->dtype);
    int64_t elements = shape_elements(&box.size);
    uint8_t *data = must_allocate((size_t)elements * size);
    Error error;
    require(source_read(source, &box, data, &error));
    for (int64_t i = 0; i < elements; i++) {
        int64_t position = view->first;
        int64_t rest = i;
        for (int axis = box.size.rank - 1; axis >= 0; rest /= box.size.dim[axis--])
            position += (box.start[axis] + rest % box.size.dim[axis]) *
                        view->stride[source->reversed ? box.size.rank - 1 - axis : axis];
        require(memcmp(data + i * size, sample_bytes() + position * size, size) == 0);
    }
    free(data);
}

/* Reads all of it in two parts, and then a box from the middle if it is no stream. */
static void check_elements(Source *source, const View *view, int cut)
{
    Box box = {.size = source->shape};
    if (box.size.rank > 0) {
        box.size.dim[0] = cut % (source->shape.dim[0] + 1);
        check_box(source, view, box);
        box.start[0] = box.size.dim[0];
        box.size.dim[0] = source->shape.dim[0] - box.start[0];
    }
    check_box(source, view, box);
    for (int axis = 0; axis < box.size.rank; axis++) {
        box.start[axis] = source->shape.dim[axis] / 3;
        box.size.dim[axis] = (source->shape.dim[axis] + 1) / 2;
    }
    if (!source->sequential)
        check_box(source, view, box);
    Error error;
    require(source_finish(source, &error));
}

/* The chunks that a reader would visit must hold every element of the slice, once. */
static void check_chunks(const Source *whole, int64_t elements)
{
    const Shape *chunk = &whole->storage.chunks;
    for (ChunkVisit visit = {0}; chunk_visit_next(&visit, whole->wanted, chunk);) {
        int64_t held = selected_in_chunk(whole->wanted, visit.origin, chunk);
        require(held > 0 && held == shape_elements(&visit.part.size));
        elements -= held;
    }
    require(elements == 0);
}

static void check_slice(Source layout, int traits, const Slice *slice, int cut)
{
    Shape stored = layout.shape;
    int64_t bytes = shape_elements(&stored) * dtype_size(layout.dtype);
    if (traits & UNSIZED && stored.rank > 0 && bytes > 0)
        layout.shape.dim[0] = LENGTH_UNKNOWN;
    View view;
    bool suits = slice->named_items == 0 && view_of(&layout, slice, &stored, &view);
    Source *whole = source_holding(&layout, sample_bytes(), (size_t)bytes, traits & PIPED);
    Error error;
    Source *source = slice_open(whole, slice, 0, NULL, &error);
    require(suits == (source != NULL));
    if (!source) {
        require(error.kind == ERROR_DATA);
        return;
    }
    Shape shape = source_shape(source);
    require(shape_equal(&shape, &view.shape));
    check_elements(source, &view, cut);
    if (layout.storage.chunks.rank > 0 && shape_elements(&shape) > 0)
        check_chunks(whole, shape_elements(&shape));
    source_close(source);
}

static Source take_layout(Bytes *bytes, DType dtype, int traits)
{
    Source layout = {.label = "x", .dtype = dtype, .reversed = traits & REVERSED};
    layout.shape.rank = take_choice(bytes, MAX_RANK + 1);
    layout.storage.chunks.rank = traits & CHUNKED && !layout.reversed ? layout.shape.rank : 0;
    int64_t room = MOST_ELEMENTS;
    int64_t chunk_room = 4 * GIB; /* as in HDF5 */
    for (int axis = 0; axis < layout.shape.rank; axis++) {
        layout.shape.dim[axis] = take_number(bytes, 2) % (room + 1);
        layout.storage.chunks.dim[axis] = 1 + take_number(bytes, 1) % chunk_room;
        chunk_room /= layout.storage.chunks.dim[axis];
        room /= max64(layout.shape.dim[axis], 1);
    }
    return layout;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes bytes = {data, size};
    DType dtype = take_dtype(&bytes);
    int traits = (int)take_number(&bytes, 1);
    int cut = (int)take_number(&bytes, 1);
    Source layout = take_layout(&bytes, dtype, traits);
    /* Callers have found the opening bracket. */
    char *rest = take_text(&bytes);
    char *text;
    require(asprintf(&text, "[%s", rest) > 0);
    Slice slice;
    Error error;
    if (slice_parse(text, &slice, &error))
        check_slice(layout, traits, &slice, cut);
    else
        require(error.kind == ERROR_USAGE);
    free(text);
    free(rest);
    return 0;
}
