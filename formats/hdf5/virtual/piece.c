#include "formats/hdf5/virtual/piece.h"

#include "core/sizes.h"
#include "core/strided.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/virtual/narrowing.h"

#include <stdlib.h>

/* A run of so many bytes is worth a read of its own, which spares copying it. */
enum { LONG_RUN_BYTES = 8 << 10, LONG_CHUNK_BYTES = 1 << 10 };
enum { SCATTERED_RUN_BYTES = 1 << 10 };
enum { CONVERTED_AT_ONCE = 2048 };

static bool is_dense(const Shape *size, const int64_t *stride)
{
    int64_t run = 1;
    for (int axis = size->rank - 1; axis >= 0; run *= size->dim[axis--])
        if (size->dim[axis] > 1 && stride[axis] != run)
            return false;
    return true;
}

static hid_t type_of(const Source *source)
{
    hid_t type = h5_type(source->dtype);
    if (source->swapped)
        H5Tset_order(type, H5T_ORDER_BE);
    return type;
}

static bool convert(const PieceReader *reader, long double *elements, int64_t count, Error *error)
{
    h5_lock(reader->to->label);
    hid_t from = type_of(reader->from);
    hid_t to = reader->narrows ? H5Tcopy(H5T_NATIVE_LDOUBLE) : type_of(reader->to);
    bool converted = H5Tconvert(from, to, (size_t)count, elements, NULL, H5P_DEFAULT) >= 0 ||
                     h5_fail(error, ERROR_DATA, reader->to->label, "read");
    h5_release(to);
    h5_release(from);
    return h5_finish(converted, "read", error) &&
           (!reader->narrows ||
            narrow_elements(reader->to, reader->rounds_integers, elements, count, elements, error));
}

static bool place(const PieceReader *reader, char *dense, const Strided *places, Error *error)
{
    if (!reader->from) {
        int64_t stride[MAX_RANK];
        shape_strides(places->shape, stride);
        strided_copy(places, &(Strided){dense, places->shape, stride, places->element_size});
        return true;
    }
    long double batch[CONVERTED_AT_ONCE];
    int size = dtype_size(reader->from->dtype);
    int64_t at_once = reader->narrows ? CONVERTED_AT_ONCE
                                      : (int64_t)sizeof batch / max64(size, places->element_size);
    for (int64_t done = 0, all = shape_elements(places->shape); done < all; done += at_once) {
        int64_t count = min64(at_once, all - done);
        copy_strided(batch, 1, dense + done * size, 1, count, size);
        if (!convert(reader, batch, count, error))
            return false;
        strided_scatter(places, done, count, batch);
    }
    return true;
}

/* How many selected elements a cell of the grid may hold along the axis. */
static int64_t held_along(const Selection *from, const Shape *grid, int axis)
{
    return min64(divide_up(grid->dim[axis], from->step[axis]), from->box.size.dim[axis]);
}

/* Whole chunks, as many as the buffer holds. Returns the most bytes that one cell holds. */
static int64_t choose_grid(const Piece *piece, const Shape *chunks, int size, Shape *grid)
{
    const Selection *from = &piece->from;
    int64_t bytes = size;
    *grid = from->box.size;
    for (int axis = 0; axis < grid->rank; axis++) {
        grid->dim[axis] = round_up(from->step[axis], chunks->rank ? chunks->dim[axis] : 1);
        bytes *= held_along(from, grid, axis);
    }
    int64_t run = 1;
    for (int axis = grid->rank - 1; axis >= 0; run *= from->box.size.dim[axis--]) {
        if (from->box.size.dim[axis] == 1)
            continue;
        if (piece->stride[axis] != run &&
            bytes >= (chunks->rank ? LONG_CHUNK_BYTES : LONG_RUN_BYTES))
            break;
        int64_t end = from->box.start[axis] + from->box.size.dim[axis] * from->step[axis];
        int64_t others = bytes / held_along(from, grid, axis);
        grid->dim[axis] *= clamp64(PIECE_BUFFER_BYTES / bytes, 1, divide_up(end, grid->dim[axis]));
        bytes = others * held_along(from, grid, axis);
    }
    return bytes;
}

/* Whether the system can put the elements in their places as it reads them, in runs worth that. */
static bool can_scatter(const Piece *piece, const PieceReader *reader)
{
    const Shape *size = &piece->from.box.size;
    if (reader->from || !reader->stored || !reader->stored->ops->read_scattered)
        return false;
    int64_t run = 1;
    for (int axis = size->rank - 1; axis >= 0 && piece->stride[axis] == run; axis--)
        run *= size->dim[axis];
    for (int axis = 0; axis < size->rank; axis++)
        if (piece->from.step[axis] != 1)
            return false;
    Runs stored = box_runs(&piece->from.box, &reader->stored->shape);
    return stored.length > run && run * dtype_size(reader->to->dtype) >= SCATTERED_RUN_BYTES;
}

bool piece_read(const Piece *piece, const PieceReader *reader, char *data, Error *error)
{
    const Selection *from = &piece->from;
    if (!reader->from && is_dense(&from->box.size, piece->stride))
        return reader->read(reader->context, from, data, error);
    int size = dtype_size(reader->to->dtype);
    if (can_scatter(piece, reader))
        return reader->stored->ops->read_scattered(
            reader->stored, &from->box, &(Strided){data, &from->box.size, piece->stride, size},
            error);
    Shape grid;
    int64_t bytes = choose_grid(piece, reader->chunks,
                                reader->from ? dtype_size(reader->from->dtype) : size, &grid);
    char *buffer = NULL;
    bool read = true;
    Selection cell = *from;
    for (ChunkVisit visit = {0}; read && chunk_visit_next(&visit, from, &grid);) {
        Strided places = {data, &cell.box.size, piece->stride, size};
        for (int axis = 0; axis < grid.rank; axis++) {
            cell.box.start[axis] =
                from->box.start[axis] + visit.part.start[axis] * from->step[axis];
            cell.box.size.dim[axis] = visit.part.size.dim[axis];
            places.first += visit.part.start[axis] * piece->stride[axis] * size;
        }
        if (!reader->from && is_dense(&cell.box.size, piece->stride))
            read = reader->read(reader->context, &cell, places.first, error);
        else
            read = (buffer || (buffer = malloc((size_t)bytes)) || fail_no_memory(error)) &&
                   reader->read(reader->context, &cell, buffer, error) &&
                   place(reader, buffer, &places, error);
    }
    free(buffer);
    return read;
}

Piece piece_fill_beyond(const Piece *piece, const Shape *shape, const void *fill, int element_size,
                        char *data)
{
    static const int64_t STILL[MAX_RANK] = {0};
    const Box *box = &piece->from.box;
    Piece rest = *piece;
    Shape *size = &rest.from.box.size;
    for (int axis = 0; axis < size->rank; axis++)
        size->dim[axis] =
            min64(size->dim[axis],
                  divide_up(max64(shape->dim[axis] - box->start[axis], 0), piece->from.step[axis]));
    if (!shape_equal(size, &box->size))
        strided_copy(&(Strided){data, &box->size, piece->stride, element_size},
                     &(Strided){(char *)fill, &box->size, STILL, element_size});
    return rest;
}
