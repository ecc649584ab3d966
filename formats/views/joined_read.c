#include "core/byte_order.h"
#include "core/sizes.h"
#include "core/strided.h"
#include "formats/files/file_stamps.h"
#include "formats/views/joined.h"

#include <stdlib.h>

int64_t joined_first_row(const JoinedSource *self, int number)
{
    return number ? self->end[number - 1] : 0;
}

int joined_member_axis(const JoinedSource *self, int number, int axis)
{
    if (self->is_stacked && axis == self->axis)
        return NO_AXIS;
    axis -= self->is_stacked && axis > self->axis;
    return self->is_turned[number] ? self->base.shape.rank - self->is_stacked - 1 - axis : axis;
}

/* `part` is counted from the member's first row. */
static Selection in_member(const JoinedSource *self, int number, const Selection *part)
{
    Selection own = {.box.size.rank = part->box.size.rank - self->is_stacked};
    for (int axis = 0; axis < part->box.size.rank; axis++) {
        int stored = joined_member_axis(self, number, axis);
        if (stored == NO_AXIS)
            continue;
        own.box.start[stored] = part->box.start[axis];
        own.box.size.dim[stored] = part->box.size.dim[axis];
        own.step[stored] = part->step[axis];
    }
    return own;
}

/* A member drops each chunk once a slice has taken its share. */
static Source *hold(const JoinedSource *self, int number, Error *error)
{
    if (!self->base.wanted)
        return member_pool_hold(self->pool, number, NULL, error);
    Selection wanted = *self->base.wanted;
    Box *box = &wanted.box;
    int axis = self->axis;
    int64_t before_end =
        divide_up(max64(self->end[number] - box->start[axis], 0), wanted.step[axis]);
    box->size.dim[axis] = min64(box->size.dim[axis], before_end);
    box->start[axis] -= joined_first_row(self, number);
    wanted = in_member(self, number, &wanted);
    return member_pool_hold(self->pool, number, &wanted, error);
}

static int member_with_row(const JoinedSource *self, int64_t row)
{
    int low = 0;
    for (int high = self->paths.count - 1; low < high;) {
        int middle = low + (high - low) / 2;
        if (self->end[middle] > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Reads `part` of a member into `whole`, whose first element is to be the part's first. */
static bool read_part(const JoinedSource *self, int number, const Selection *part,
                      const Strided *whole, bool is_one_run, Error *error)
{
    Selection own = in_member(self, number, part);
    int64_t elements = shape_elements(&own.box.size);
    bool is_in_place = is_one_run && !self->is_turned[number];
    char *dense =
        is_in_place ? whole->first : allocate((size_t)(elements * whole->element_size), error);
    Source *source = dense ? hold(self, number, error) : NULL;
    bool read = source && source->ops->read_every(source, &own.box, own.step, dense, error);
    if (read && source->swapped != self->base.swapped)
        swap_bytes(dense, elements, source->dtype);
    if (source)
        member_pool_release(self->pool, number);
    if (is_in_place)
        return read;
    int64_t own_stride[MAX_RANK];
    int64_t stride[MAX_RANK];
    shape_strides(&own.box.size, own_stride);
    for (int axis = 0; axis < whole->shape->rank; axis++) {
        int stored = joined_member_axis(self, number, axis);
        stride[axis] = stored == NO_AXIS ? 0 : own_stride[stored];
    }
    if (read)
        strided_copy(whole, &(Strided){dense, whole->shape, stride, whole->element_size});
    free(dense);
    return read;
}

static bool joined_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                              Error *error)
{
    JoinedSource *self = (JoinedSource *)source;
    int axis = self->axis;
    int size = dtype_size(source->dtype);
    int64_t stride[MAX_RANK];
    shape_strides(&box->size, stride);
    Selection part = selection_of(box, step);
    int64_t *rows = &part.box.size.dim[axis];
    for (int64_t done = 0; done < box->size.dim[axis]; done += *rows) {
        int64_t row = box->start[axis] + done * part.step[axis];
        int number = member_with_row(self, row);
        part.box.start[axis] = row - joined_first_row(self, number);
        *rows =
            min64(divide_up(self->end[number] - row, part.step[axis]), box->size.dim[axis] - done);
        Strided whole = {(char *)data + done * stride[axis] * size, &part.box.size, stride, size};
        bool is_one_run = box_runs(&(Box){.size = part.box.size}, &box->size).count == 1;
        if (!read_part(self, number, &part, &whole, is_one_run, error))
            return false;
    }
    return true;
}

static bool joined_read(Source *source, Box *box, void *data, Error *error)
{
    return joined_read_every(source, box, NULL, data, error);
}

static int64_t joined_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    const JoinedSource *self = (const JoinedSource *)source;
    if (axis != self->axis)
        return chunk_seam(&source->storage.chunks, axis, position);
    int number = member_with_row(self, position);
    int64_t first = joined_first_row(self, number);
    int64_t end = self->end[number];
    int64_t nearest = position - first < end - position ? first : end;
    if (llabs(nearest - position) <= reach)
        return nearest;
    return min64(first + chunk_seam(&source->storage.chunks, axis, position - first), end);
}

static int64_t joined_packing_end(const Source *source, int64_t row)
{
    const JoinedSource *self = (const JoinedSource *)source;
    bool suits = self->packed_members == self->paths.count && self->axis == 0 && !self->is_stacked;
    return suits ? self->end[member_with_row(self, row)] : 0;
}

static bool joined_read_packed(Source *source, const Box *box, uint16_t *data, PackedShorts *how,
                               Error *error)
{
    const JoinedSource *self = (const JoinedSource *)source;
    int number = member_with_row(self, box->start[0]);
    Source *member = hold(self, number, error);
    if (!member)
        return false;
    Box own = *box;
    own.start[0] -= joined_first_row(self, number);
    bool read = source_packing_end(member, 0) > 0
                    ? member->ops->read_packed(member, &own, data, how, error)
                    : fail(error, ERROR_DATA, "%s: changed while it was read", member->label);
    member_pool_release(self->pool, number);
    return read;
}

static int64_t joined_get_coded(Source *source, const Box *box, uint8_t *buffer, int64_t capacity)
{
    const JoinedSource *self = (const JoinedSource *)source;
    int axis = self->axis;
    int number = member_with_row(self, box->start[axis]);
    if (box->start[axis] + box->size.dim[axis] > self->end[number] || self->is_turned[number])
        return 0;
    Selection part = selection_of(box, NULL);
    part.box.start[axis] -= joined_first_row(self, number);
    Box own = in_member(self, number, &part).box;
    Source *member = hold(self, number, &(Error){0});
    if (!member)
        return 0;
    bool is_alike = member->dtype == source->dtype && member->swapped == source->swapped;
    int64_t length = is_alike ? source_get_coded(member, &own, buffer, capacity) : 0;
    member_pool_release(self->pool, number);
    return length;
}

static bool joined_finish(Source *source, Error *error)
{
    const JoinedSource *self = (const JoinedSource *)source;
    return files_check_unchanged(&self->paths, self->seen, error) &&
           member_pool_finish(self->pool, error);
}

static void joined_close(Source *source)
{
    JoinedSource *self = (JoinedSource *)source;
    member_pool_close(self->pool);
    string_list_free(&self->paths);
    string_list_free(&self->datasets);
    string_list_free(&self->labels);
    shortfalls_free(&source->shortfalls);
    free(self->end);
    free(self->seen);
    free(self->is_turned);
    repeats_free(&self->repeats);
    free(self);
}

const SourceOps JOINED_OPS = {joined_read,
                              joined_read_every,
                              .finish = joined_finish,
                              .close = joined_close,
                              .seam = joined_seam,
                              .packing_end = joined_packing_end,
                              .read_packed = joined_read_packed,
                              .get_coded = joined_get_coded};
