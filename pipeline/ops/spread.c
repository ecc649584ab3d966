/* Gives each element of an array the result of its group, as that is read. */
#include "core/element.h"
#include "core/sizes.h"
#include "formats/views/mapped_read.h"
#include "pipeline/groups/job.h"
#include "pipeline/ops/grouping.h"
#include "pipeline/pass/shapes.h"

#include <stdlib.h>

/* The most that a thread holds of the labels, and of results that are not in memory. */
#define BUFFER_BYTES (64 * KIB)

typedef struct {
    Source base;
    Source *results, *labels;
    const Temporary *temporary; /* that the results are, or NULL */
    uint32_t reduced;
    int place;     /* of the groups' axis in the results */
    char none[16]; /* NaN, in the results' type */
} SpreadSource;

/* A box, with the strides of its labels and of its destination along its axes. */
typedef struct {
    Box box;
    const int32_t *label;
    int64_t label_stride[MAX_RANK];
    Destination to;
} Piece;

/* Results in memory. `first` is that of group `lowest`, at the start of a piece. */
typedef struct {
    const char *first;
    int64_t lowest;
    int64_t stride[MAX_RANK], group_stride;
} Table;

/* `stride` is along the results' own axes. */
static Table table_of(const SpreadSource *self, const char *first, int64_t lowest,
                      const int64_t *stride)
{
    Table table = {first, lowest, .group_stride = stride[self->place]};
    for (int axis = 0, own = 0; axis < self->base.shape.rank; axis++) {
        bool is_kept = !(self->reduced >> axis & 1);
        table.stride[axis] = is_kept ? stride[own] : 0;
        own += is_kept || axis == self->place;
    }
    return table;
}

/* The steps along the last axis that is gathered. All but `label` are in bytes. */
typedef struct {
    int64_t count, label, from, to, group;
} Row;

/* Returns whether every label was that of a group. */
static inline bool gather_row(char *to, const char *from, const int32_t *label, int64_t lowest,
                              Row row, size_t bytes)
{
    bool is_whole = true;
    for (int64_t i = 0; i < row.count; i++, to += row.to, from += row.from, label += row.label) {
        if (*label >= 0)
            memcpy(to, from + (*label - lowest) * row.group, bytes);
        is_whole &= *label >= 0;
    }
    return is_whole;
}

static bool mark_left_out(const SpreadSource *self, char *to, const int32_t *label, Row row,
                          int64_t run, Error *error)
{
    if (!dtype_is_float(dtype_part(self->base.dtype)))
        return fail(error, ERROR_DATA,
                    "with keepdims=True an element whose label is negative gets NaN, which %s "
                    "cannot hold; reduce floats, or give such elements a group of their own",
                    dtype_name(self->base.nominal ? self->base.nominal : self->base.dtype));
    for (int64_t i = 0; i < row.count; i++)
        if (label[i * row.label] < 0)
            copy_strided(to + i * row.to, 1, self->none, 0, run, dtype_size(self->base.dtype));
    return true;
}

static bool gather(const SpreadSource *self, const Piece *piece, const Table *table, Error *error)
{
    int64_t size = dtype_size(self->base.dtype);
    Shape rows = piece->box.size;
    int64_t run = 1;
    int last = rows.rank - 1;
    for (; last > 0 &&
           (rows.dim[last] == 1 || (table->stride[last] == run && piece->to.stride[last] == run));
         last--)
        run *= rows.dim[last];
    Row row = {rows.dim[last], piece->label_stride[last], table->stride[last] * size,
               piece->to.stride[last] * size, table->group_stride * size};
    rows.rank = last;
    size_t bytes = (size_t)(run * size);
    for (int64_t i = 0, count = shape_elements(&rows); i < count; i++) {
        char *to = piece->to.first + strided_offset(&rows, piece->to.stride, i) * size;
        const char *from = table->first + strided_offset(&rows, table->stride, i) * size;
        const int32_t *label = piece->label + strided_offset(&rows, piece->label_stride, i);
        /* A constant size makes each copy one instruction. */
        bool is_whole = bytes == 4   ? gather_row(to, from, label, table->lowest, row, 4)
                        : bytes == 8 ? gather_row(to, from, label, table->lowest, row, 8)
                                     : gather_row(to, from, label, table->lowest, row, bytes);
        if (!is_whole && !mark_left_out(self, to, label, row, run, error))
            return false;
    }
    return true;
}

/* Leaves the piece its first half along an axis, and returns the other, with the same `label`. */
static Piece halve(const SpreadSource *self, Piece *piece, int axis)
{
    Piece rest = *piece;
    int64_t half = piece->box.size.dim[axis] /= 2;
    rest.box.start[axis] += half;
    rest.box.size.dim[axis] -= half;
    rest.to.first += half * rest.to.stride[axis] * dtype_size(self->base.dtype);
    return rest;
}

static int first_long_axis(const Shape *size, uint32_t among)
{
    int axis = 0;
    while (size->dim[axis] == 1 || !(among >> axis & 1))
        axis++;
    return axis;
}

static bool read_dense(Source *source, const Box *box, void *data, Error *error)
{
    IndexMap map = source_storage_map(source);
    Destination to = dense_destination(data, &box->size);
    return mapped_read(source, &map, box, &to, error);
}

/* The results from the piece's least label to its greatest. */
static Box cover_of(const SpreadSource *self, const Piece *piece)
{
    Shape rows = shape_collapsed(&piece->box.size, ~self->reduced);
    int last = 31 - __builtin_clz(self->reduced);
    int64_t length = rows.dim[last];
    rows.dim[last] = 1;
    int64_t lowest = MOST_GROUPS;
    int64_t highest = -1;
    for (int64_t row = shape_elements(&rows); row-- > 0;) {
        const int32_t *label = piece->label + strided_offset(&rows, piece->label_stride, row);
        for (int64_t i = 0; i < length; i++) {
            lowest = label[i] < 0 ? lowest : min64(lowest, label[i]);
            highest = max64(highest, label[i]);
        }
    }
    return group_results_box(self->reduced, &piece->box, lowest, max64(highest - lowest + 1, 0));
}

/* Halves the piece, along its slowest axis, until the results that it needs fit the buffer. */
static bool read_through(const SpreadSource *self, Piece piece, char *buffer, Error *error)
{
    Box cover = cover_of(self, &piece);
    int64_t elements = shape_elements(&cover.size);
    if (elements > BUFFER_BYTES / dtype_size(self->base.dtype)) {
        int axis = first_long_axis(&piece.box.size, UINT32_MAX);
        Piece rest = halve(self, &piece, axis);
        rest.label += piece.box.size.dim[axis] * piece.label_stride[axis];
        return read_through(self, piece, buffer, error) && read_through(self, rest, buffer, error);
    }
    int64_t stride[MAX_RANK];
    shape_strides(&cover.size, stride);
    Table table = table_of(self, buffer, cover.start[self->place], stride);
    return (elements == 0 || read_dense(self->results, &cover, buffer, error)) &&
           gather(self, &piece, &table, error);
}

/* `buffer` has room for labels, and then for results. */
static bool read_piece(const SpreadSource *self, Piece piece, void *buffer, Error *error)
{
    Box own = group_labels_box(self->reduced, &piece.box);
    if (shape_elements(&own.size) > BUFFER_BYTES / (int64_t)sizeof(int32_t)) {
        Piece rest = halve(self, &piece, first_long_axis(&piece.box.size, self->reduced));
        return read_piece(self, piece, buffer, error) && read_piece(self, rest, buffer, error);
    }
    if (!read_dense(self->labels, &own, buffer, error))
        return false;
    piece.label = buffer;
    Shape along = shape_collapsed(&piece.box.size, ~self->reduced);
    shape_strides(&along, piece.label_stride);
    for (int axis = 0; axis < along.rank; axis++)
        piece.label_stride[axis] *= self->reduced >> axis & 1;
    const char *memory = self->temporary ? temporary_memory(self->temporary) : NULL;
    Placement place;
    if (!memory || !source_place(self->results, &place))
        return read_through(self, piece, (char *)buffer + BUFFER_BYTES, error);
    Box first = group_results_box(self->reduced, &piece.box, 0, 1);
    for (int axis = 0; axis < first.size.rank; axis++)
        place.first += first.start[axis] * place.stride[axis];
    Table table =
        table_of(self, memory + place.first * dtype_size(self->base.dtype), 0, place.stride);
    return gather(self, &piece, &table, error);
}

static bool spread_read(Source *source, Box *box, void *data, Error *error)
{
    if (shape_elements(&box->size) == 0)
        return true;
    void *buffer = malloc(2 * BUFFER_BYTES);
    Piece all = {*box, .to = dense_destination(data, &box->size)};
    bool read = buffer ? read_piece((const SpreadSource *)source, all, buffer, error)
                       : fail_no_memory(error);
    free(buffer);
    return read;
}

static void spread_expect(Source *source, const Box *box)
{
    const SpreadSource *self = (const SpreadSource *)source;
    Box labels = group_labels_box(self->reduced, box);
    Box results =
        group_results_box(self->reduced, box, 0, source_shape(self->results).dim[self->place]);
    source_expect(self->labels, &labels);
    source_expect(self->results, &results);
}

static void set_none(SpreadSource *self)
{
    DType part = dtype_part(self->base.dtype);
    for (int i = 0; dtype_is_float(part) && i < 2; i++)
        element_store(self->none + i * dtype_size(part), part, (Number){true, .real = (double)NAN});
}

static Source *open_source(Planner *planner, Node *node)
{
    static const SourceOps OPS = {
        .read = spread_read, .finish = rearranged_finish, .expect = spread_expect};
    const Grouping *grouping = node->parameters;
    /* The labels come first, so that the reduction finds them computed. */
    Source *labels = planner_input(planner, node->input[1]);
    Source *results = labels ? planner_input(planner, node->input[0]) : NULL;
    SpreadSource *self = results ? graph_allocate(planner->graph, sizeof *self) : NULL;
    if (!self || !rearranged_source_init(planner->graph, &self->base, &node->shape,
                                         (Source *[]){results, labels}, 2))
        return NULL;
    int added = node->shape.rank - grouping->array->shape.rank;
    const PlannedStage *producer = planner_producer(planner, results);
    self->base.ops = &OPS;
    self->base.storage = (Storage){0};
    self->base.metadata = NULL;
    memset(self->base.pitch, 0, sizeof self->base.pitch);
    self->results = results;
    self->labels = labels;
    self->temporary = producer ? producer->temporary : NULL;
    self->reduced = grouping->reduced << added;
    self->place = grouping_place(grouping) + added;
    set_none(self);
    return &self->base;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    const Grouping *grouping = node->parameters;
    const Node *array = grouping->array;
    node_axes(node->input[0], axes);
    axes->rank -= array->shape.rank - __builtin_popcount(grouping->reduced) + 1;
    if (!graph_check_rank(graph, axes->rank + array->shape.rank))
        return false;
    for (int axis = 0; axis < array->shape.rank; axis++)
        axes->axis[axes->rank++] = array->axis[axis];
    node->meaning.keeps = KEEPS_QUANTITY;
    node->truth = node->input[0]->truth;
    return true;
}

static bool equal(const void *a, const void *b)
{
    return groupings_equal(a, b);
}

Node *graph_spread(Graph *graph, const Grouping *grouping, Node *results)
{
    static const Op OP = {"spread", infer, .equal = equal, .open_source = open_source};
    return graph_add(graph, &OP, (Node *[]){results, grouping->labels}, 2, grouping,
                     sizeof *grouping);
}
