/* Elements that need rearranging pass through a buffer, in pieces that stay in the cache. */
#include "formats/views/mapped_read.h"

#include "core/sizes.h"
#include "core/strided.h"

#include <stdlib.h>
#include <string.h>

#define PIECE_BYTES (256 * KIB)
/* A piece that is mostly gaps is cut further, until another read would cost more than they do. */
#define SPARSE_PIECE_BYTES (16 * KIB)
/* Shorter rows are put in their places faster from the buffer. */
#define SCATTERED_ROW_BYTES (4 * KIB)

typedef struct {
    Source *source;
    const IndexMap *map;
    int size; /* of an element */
    char *buffer;
    int64_t capacity;
    Error *error;
} Reading;

/* The part of the source that is read for a box. */
typedef struct {
    Selection grid;
    int64_t bytes;
    int64_t first;            /* the box's first element, counted in the dense grid */
    int64_t stride[MAX_RANK]; /* along the box's axes, likewise */
} Piece;

Destination dense_destination(void *data, const Shape *size)
{
    Destination to = {data, {0}};
    shape_strides(size, to.stride);
    return to;
}

int64_t mapped_read_bytes(const Source *source)
{
    return max64(PIECE_BYTES,
                 shape_elements(&source->storage.chunks) * source_element_size(source));
}

static Piece piece_for(const Reading *self, const Box *box)
{
    const IndexMap *map = self->map;
    Piece piece = {0};
    Selection *grid = &piece.grid;
    grid->box = index_map_cover(map, box, grid->step);
    for (int axis = 0; !self->source->ops->read_every && axis < map->source_rank; axis++) {
        grid->box.size.dim[axis] = (grid->box.size.dim[axis] - 1) * grid->step[axis] + 1;
        grid->step[axis] = 1;
    }
    piece.bytes = shape_elements(&grid->box.size) * self->size;
    int64_t dense[MAX_RANK];
    shape_strides(&grid->box.size, dense);
    for (int own = 0; own < map->rank; own++) {
        int axis = map->axis[own];
        if (axis == NO_AXIS || box->size.dim[own] == 1)
            continue;
        piece.stride[own] = map->step[own] / grid->step[axis] * dense[axis];
        piece.first -= min64(piece.stride[own], 0) * (box->size.dim[own] - 1);
    }
    return piece;
}

static bool lands_in_place(const Piece *piece, const Box *box, const Destination *to, int size)
{
    for (int own = 0; own < box->size.rank; own++)
        if (box->size.dim[own] > 1 && piece->stride[own] != to->stride[own])
            return false;
    return piece->bytes == shape_elements(&box->size) * size;
}

/* Whether the source can put the piece's rows in their places itself, as it can if the view only
 * exchanges their order. Then `stride` is the destination's along the source's axes. */
static bool can_scatter(const Reading *self, const Piece *piece, const Box *box,
                        const Destination *to, int64_t *stride)
{
    const IndexMap *map = self->map;
    const Shape *size = &piece->grid.box.size;
    if (!self->source->ops->read_scattered || self->source->sequential || size->rank == 0)
        return false;
    for (int own = 0; own < map->rank; own++) {
        int axis = map->axis[own];
        if (box->size.dim[own] == 1)
            continue;
        if (axis == NO_AXIS || map->step[own] != 1 || size->dim[axis] != box->size.dim[own])
            return false;
        stride[axis] = to->stride[own];
    }
    return stride[size->rank - 1] == 1 &&
           size->dim[size->rank - 1] * self->size >= SCATTERED_ROW_BYTES;
}

static bool read_grid(const Reading *self, Selection *grid, void *data)
{
    Source *source = self->source;
    return source->ops->read_every
               ? source->ops->read_every(source, &grid->box, grid->step, data, self->error)
               : source_read(source, &grid->box, data, self->error);
}

/* How many of the box's indexes along `own` come before the edge of a chunk near their middle; 0 if
 * they lie in one chunk. */
static int64_t half_of(const Reading *self, const Box *box, int own)
{
    const Shape *chunks = &self->source->storage.chunks;
    int axis = self->map->axis[own];
    int64_t step = llabs(self->map->step[own]);
    int64_t extent = box->size.dim[own];
    if (chunks->rank == 0 || step >= chunks->dim[axis])
        return extent / 2;
    Box first = box_element(box, 0);
    int64_t start = index_map_cover(self->map, &first, (int64_t[MAX_RANK]){0}).start[axis];
    int64_t lowest = self->map->step[own] > 0 ? start : start - step * (extent - 1);
    int64_t middle = lowest + step * (extent / 2);
    for (int64_t nudge = 0; nudge <= 2; nudge++) {
        int64_t near = max64(middle + (nudge == 2 ? -1 : nudge) * chunks->dim[axis], 0);
        int64_t seam = source_seam(self->source, axis, near, 0);
        int64_t below = divide_up(max64(seam - lowest, 0), step);
        if (below > 0 && below < extent)
            return self->map->step[own] > 0 ? below : extent - below;
    }
    return 0;
}

/* Cuts across the source's slowest axis, which keeps its runs long and a stream in order. */
static int choose_cut(const Reading *self, const Box *box, int64_t *half)
{
    const IndexMap *map = self->map;
    int best = NO_AXIS;
    for (int own = 0; own < map->rank; own++) {
        bool is_better =
            best == NO_AXIS || map->axis[own] < map->axis[best] ||
            (map->axis[own] == map->axis[best] && llabs(map->step[own]) * box->size.dim[own] >
                                                      llabs(map->step[best]) * box->size.dim[best]);
        int64_t cut = map->axis[own] != NO_AXIS && is_better ? half_of(self, box, own) : 0;
        best = cut > 0 ? own : best;
        *half = cut > 0 ? cut : *half;
    }
    return best;
}

static bool read_through_buffer(Reading *self, Piece *piece, const Box *box, const Destination *to)
{
    if (piece->bytes > self->capacity) {
        free(self->buffer);
        self->capacity = piece->bytes;
        if (!(self->buffer = malloc((size_t)piece->bytes)))
            return fail_no_memory(self->error);
    }
    if (!read_grid(self, &piece->grid, self->buffer))
        return false;
    strided_copy(&(Strided){to->first, &box->size, to->stride, self->size},
                 &(Strided){self->buffer + piece->first * self->size, &box->size, piece->stride,
                            self->size});
    return true;
}

/* Each level halves the box, so the depth is at most the bits of its count of elements. */
static bool read_box(Reading *self, Box box, Destination to)
{
    for (;;) {
        Piece piece = piece_for(self, &box);
        if (lands_in_place(&piece, &box, &to, self->size))
            return read_grid(self, &piece.grid, to.first);
        int64_t stride[MAX_RANK] = {0};
        if (can_scatter(self, &piece, &box, &to, stride))
            return self->source->ops->read_scattered(
                self->source, &piece.grid.box,
                &(Strided){to.first, &piece.grid.box.size, stride, self->size}, self->error);
        bool is_sparse = piece.bytes > 2 * shape_elements(&box.size) * self->size;
        int64_t half = 0;
        int own = piece.bytes > (is_sparse ? SPARSE_PIECE_BYTES : PIECE_BYTES)
                      ? choose_cut(self, &box, &half)
                      : NO_AXIS;
        if (own == NO_AXIS)
            return read_through_buffer(self, &piece, &box, &to);
        Box before = box;
        before.size.dim[own] = half;
        if (!read_box(self, before, to))
            return false;
        box.start[own] += half;
        box.size.dim[own] -= half;
        to.first += half * to.stride[own] * self->size;
    }
}

bool mapped_read(Source *source, const IndexMap *map, const Box *box, const Destination *to,
                 Error *error)
{
    Reading self = {source, map, source_element_size(source), .error = error};
    bool read = shape_elements(&box->size) == 0 || read_box(&self, *box, *to);
    free(self.buffer);
    return read;
}

int64_t mapped_get_coded(Source *source, const IndexMap *map, const Box *box, uint8_t *buffer,
                         int64_t capacity)
{
    Reading self = {source, map, .size = source_element_size(source)};
    Piece piece = piece_for(&self, box);
    const Selection *grid = &piece.grid;
    for (int axis = 0; axis < grid->box.size.rank; axis++)
        if (grid->box.size.dim[axis] > 1 && grid->step[axis] != 1)
            return 0;
    Destination to = dense_destination(NULL, &box->size);
    return lands_in_place(&piece, box, &to, self.size)
               ? source_get_coded(source, &grid->box, buffer, capacity)
               : 0;
}
