/* Picks elements along an axis by an array of indexes or a mask, which is computed beforehand. */
#include "core/sizes.h"
#include "core/widen.h"
#include "formats/views/mapped_read.h"
#include "kernels/lines.h"
#include "pipeline/graph/indexes.h"
#include "pipeline/ops/ops.h"

#include <inttypes.h>
#include <stdlib.h>

/* Picks from a box that holds them all, if it takes at most so many bytes. */
#define GATHER_BYTES (128 * KIB)
/* Shorter runs of bytes cost less to read with their gaps than one by one. */
#define LONG_RUN_BYTES (4 * KIB)

/* Scattered picks from a larger box are gathered from each such piece of it in turn. Every piece
 * costs a look at all the picks, and as much as reading so many singly. */
enum { MOST_PIECES = 256, PICKS_PER_PIECE = 32 };

/* A plain copy of the array is cheaper than decoding its chunks more than so many times each. */
enum { MOST_DECODINGS = 4 };

typedef struct {
    int64_t axis;
    int64_t count;
    const int64_t *index; /* none is negative */
} Picks;

/* What an index picks along any axis of one extent. Its uses share it, and so equal ones are one
 * node. */
struct Listing {
    int64_t extent;
    bool may_be_mask, is_mask;
    int64_t count;
    const int64_t *index;
    const Listing *next; /* of the same index */
};

typedef struct {
    Source base;
    Source *whole;
    Picks picks;
} PickedSource;

static bool read_runs(const PickedSource *self, const Box *box, Destination to, Error *error)
{
    int axis = (int)self->picks.axis;
    const int64_t *index = self->picks.index + box->start[axis];
    IndexMap map = source_storage_map(self->whole);
    Box run = *box;
    for (int64_t done = 0, count; done < box->size.dim[axis]; done += count) {
        for (count = 1; done + count < box->size.dim[axis]; count++)
            if (index[done + count] != index[done] + count)
                break;
        run.start[axis] = index[done];
        run.size.dim[axis] = count;
        if (!mapped_read(self->whole, &map, &run, &to, error))
            return false;
        to.first += count * to.stride[axis] * dtype_size(self->base.dtype);
    }
    return true;
}

static inline void copy_sized(char *to, const char *from, const int64_t *index, int64_t count,
                              int64_t first, int64_t held, int64_t bytes)
{
    for (int64_t i = 0; i < count; i++)
        if ((uint64_t)(index[i] - first) < (uint64_t)held)
            memcpy(to + i * bytes, from + (index[i] - first) * bytes, (size_t)bytes);
}

/* Copies the picks that a piece holds. Both arrays are dense. */
static void copy_picks(const PickedSource *self, const Box *box, char *to, const Box *piece,
                       const char *from)
{
    int axis = (int)self->picks.axis;
    const int64_t *index = self->picks.index + box->start[axis];
    AxisLines lines = lines_along(&box->size, axis);
    int64_t first = piece->start[axis];
    int64_t held = piece->size.dim[axis];
    int64_t bytes = lines.inner * dtype_size(self->base.dtype);
    for (int64_t i = 0; i < lines.outer; i++, to += lines.length * bytes, from += held * bytes) {
        /* Each constant size lets the compiler turn memcpy into one move. */
        if (bytes == 2)
            copy_sized(to, from, index, lines.length, first, held, 2);
        else if (bytes == 4)
            copy_sized(to, from, index, lines.length, first, held, 4);
        else if (bytes == 8)
            copy_sized(to, from, index, lines.length, first, held, 8);
        else
            copy_sized(to, from, index, lines.length, first, held, bytes);
    }
}

/* Reads the cover in pieces of `step` along the picked axis. */
static bool gather(const PickedSource *self, const Box *box, const Box *cover, int64_t step,
                   char *data, Error *error)
{
    int axis = (int)self->picks.axis;
    int64_t end = cover->start[axis] + cover->size.dim[axis];
    Box piece = *cover;
    piece.size.dim[axis] = min64(step, cover->size.dim[axis]);
    char *buffer = malloc((size_t)(shape_elements(&piece.size) * dtype_size(self->base.dtype)));
    IndexMap map = source_storage_map(self->whole);
    bool read = buffer || fail_no_memory(error);
    for (; read && piece.start[axis] < end; piece.start[axis] += step) {
        piece.size.dim[axis] = min64(step, end - piece.start[axis]);
        Destination into = dense_destination(buffer, &piece.size);
        read = mapped_read(self->whole, &map, &piece, &into, error);
        if (read)
            copy_picks(self, box, data, &piece, buffer);
    }
    free(buffer);
    return read;
}

static Box cover_of(const PickedSource *self, const Box *box)
{
    int axis = (int)self->picks.axis;
    const int64_t *index = self->picks.index + box->start[axis];
    int64_t lowest = index[0];
    int64_t highest = index[0];
    for (int64_t i = 1; i < box->size.dim[axis]; i++) {
        lowest = min64(lowest, index[i]);
        highest = max64(highest, index[i]);
    }
    Box cover = *box;
    cover.start[axis] = lowest;
    cover.size.dim[axis] = highest - lowest + 1;
    return cover;
}

/* Whether the picks are many for the pieces of their cover, and half of them span most of it. */
static bool are_scattered(const PickedSource *self, Box box, const Box *cover, int64_t step)
{
    int axis = (int)self->picks.axis;
    int64_t pieces = divide_up(cover->size.dim[axis], step);
    if (pieces > MOST_PIECES || box.size.dim[axis] < PICKS_PER_PIECE * pieces)
        return false;
    box.size.dim[axis] /= 2;
    return cover_of(self, &box).size.dim[axis] > cover->size.dim[axis] / 4 * 3;
}

/* Halves the box until what it picks from is small, or that would not help. It is cut along its
 * slowest axis, so that `to` stays dense. */
static bool read_box(const PickedSource *self, Box box, Destination to, Error *error)
{
    int size = dtype_size(self->base.dtype);
    int picked = (int)self->picks.axis;
    if (box.size.dim[picked] == 1 || to.stride[picked] * size >= LONG_RUN_BYTES)
        return read_runs(self, &box, to, error);
    Box cover = cover_of(self, &box);
    int64_t step = GATHER_BYTES / size / (shape_elements(&box.size) / box.size.dim[picked]);
    int axis = 0;
    while (box.size.dim[axis] == 1)
        axis++;
    if (cover.size.dim[picked] <= step ||
        (axis == picked && are_scattered(self, box, &cover, step)))
        return gather(self, &box, &cover, step, to.first, error);
    Box first = box;
    int64_t half = first.size.dim[axis] /= 2;
    if (!read_box(self, first, to, error))
        return false;
    box.start[axis] += half;
    box.size.dim[axis] -= half;
    to.first += half * to.stride[axis] * size;
    return read_box(self, box, to, error);
}

static bool picked_read(Source *source, Box *box, void *data, Error *error)
{
    return read_box((PickedSource *)source, *box, dense_destination(data, &box->size), error);
}

static void picked_expect(Source *source, const Box *box)
{
    const PickedSource *self = (const PickedSource *)source;
    Box cover = cover_of(self, box);
    source_expect(self->whole, &cover);
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Picks *picks = node->parameters;
    node->truth = node->input[0]->truth;
    node->meaning.keeps = KEEPS_QUANTITY;
    node->label = node->input[0]->label;
    node_axes(node->input[0], axes);
    axes->axis[picks->axis].extent = picks->count;
    axis_rearrange(&axes->axis[picks->axis]);
    return true;
}

/* Whether the picks would keep coming back to chunks that cannot all be kept. */
static bool revisits_chunks(const Graph *graph, const Source *whole, const Picks *picks)
{
    int64_t bytes = shape_elements(&whole->shape) * dtype_size(whole->dtype);
    if (whole->decoding_bytes == 0 || whole->storage.chunks.rank == 0 ||
        bytes <= memory_target(graph->rules.settings) / TEMPORARY_SHARE)
        return false;
    int stored = source_stored_axis(whole, (int)picks->axis);
    int64_t chunk = whole->storage.chunks.dim[stored];
    int64_t visits = 0;
    for (int64_t i = 1; i < picks->count; i++)
        visits += picks->index[i] / chunk != picks->index[i - 1] / chunk;
    return visits > MOST_DECODINGS * divide_up(whole->shape.dim[stored], chunk);
}

/* An output still inherits the array's own storage. */
static bool pick_from_copy(Planner *planner, const Node *node, PickedSource *self)
{
    Storage storage = self->base.storage;
    Metadata *metadata = self->base.metadata;
    Node *copy = graph_cast(planner->graph, node->input[0], self->whole->dtype);
    if (!copy || !(self->whole = planner_input(planner, copy)) ||
        !rearranged_source_init(planner->graph, &self->base, &node->shape, &self->whole, 1))
        return false;
    self->base.storage = storage;
    self->base.metadata = metadata;
    return true;
}

static Source *open_source(Planner *planner, Node *node)
{
    static const SourceOps OPS = {
        .read = picked_read, .finish = rearranged_finish, .expect = picked_expect};
    Source *whole = planner_input(planner, node->input[0]);
    PickedSource *self = whole ? graph_allocate(planner->graph, sizeof *self) : NULL;
    if (!self || !rearranged_source_init(planner->graph, &self->base, &node->shape, &whole, 1))
        return NULL;
    self->whole = whole;
    self->picks = *(const Picks *)node->parameters;
    if (revisits_chunks(planner->graph, whole, &self->picks) &&
        !pick_from_copy(planner, node, self))
        return NULL;
    self->base.ops = &OPS;
    int64_t *chunk = &self->base.storage.chunks.dim[self->picks.axis];
    *chunk = clamp64(*chunk, 1, self->picks.count);
    return &self->base;
}

/* The elements of an index. */
typedef struct {
    char *data;
    DType dtype;
    int64_t count;
} Values;

static double value_at(const Values *values, int64_t i)
{
    double number;
    widen(&number, values->data + i * dtype_size(values->dtype), 1, values->dtype);
    return number;
}

static bool list_mask(Graph *graph, const Node *mask, const Values *values, Listing *listing)
{
    int64_t count = 0;
    for (int64_t i = 0; i < values->count; i++)
        count += value_at(values, i) != 0;
    int64_t *listed = graph_allocate_indexes(graph, mask, count);
    for (int64_t i = 0; listed && i < values->count; i++)
        if (value_at(values, i) != 0)
            listed[listing->count++] = i;
    listing->index = listed;
    return listed != NULL;
}

static bool list_indexes(Graph *graph, const Node *node, const Node *index, int axis,
                         const Values *values, Listing *listing)
{
    int64_t extent = listing->extent;
    int64_t *listed = graph_allocate_indexes(graph, index, values->count);
    for (int64_t i = 0; listed && i < values->count; i++) {
        double number = value_at(values, i);
        if (number < (double)-extent || number >= (double)extent)
            return graph_fail(
                graph, ERROR_DATA,
                "axis %d of shape %s has no index %.0f, which is at %s among the indexes", axis,
                shape_text(&node->shape).text, number,
                box_index_text(&(Box){.size = index->shape}, i).text);
        listed[listing->count++] = (int64_t)number + (number < 0 ? extent : 0);
    }
    listing->index = listed;
    return listed != NULL;
}

static const Listing *list_picks(Graph *graph, const Node *node, Node *index, int axis,
                                 bool may_be_mask)
{
    int64_t extent = node->shape.dim[axis];
    for (const Listing *known = index->listing; known; known = known->next)
        if (known->extent == extent && known->may_be_mask == may_be_mask)
            return known;
    Listing *listing = graph_allocate(graph, sizeof *listing);
    Values values = {.count = shape_elements(&index->shape)};
    if (!listing || !(values.data = graph_compute(graph, index, &values.dtype)))
        return NULL;
    bool is_mask = may_be_mask && (values.dtype == DTYPE_BOOL || index->truth != TRUTH_NONE);
    *listing = (Listing){extent, may_be_mask, is_mask, .next = index->listing};
    bool listed = false;
    if (!strchr("biu", dtype_kind(values.dtype)) && values.count > 0)
        graph_fail(graph, ERROR_DATA, "indexes are integers, not %s; cast them with int64()",
                   dtype_name(values.dtype));
    else
        listed = is_mask ? list_mask(graph, index, &values, listing)
                         : list_indexes(graph, node, index, axis, &values, listing);
    free(values.data);
    if (listed)
        index->listing = listing;
    return listed ? listing : NULL;
}

/* Evenly spaced picks are a slice, which keeps its coordinates. */
static Node *pick(Graph *graph, Node *node, const Picks *picks)
{
    static const Op OP = {"take", infer, .open_source = open_source};
    const int64_t *index = picks->index;
    int64_t step = picks->count > 1 ? index[1] - index[0] : 1;
    bool is_even = step != 0;
    for (int64_t i = 2; is_even && i < picks->count; i++)
        is_even = index[i] - index[i - 1] == step;
    return is_even
               ? graph_slice(graph, node, (int)picks->axis, (Stretch){index[0], step, picks->count})
               : graph_add(graph, &OP, &node, 1, picks, sizeof *picks);
}

static bool check_mask(Graph *graph, const Node *node, const Node *mask, int axis)
{
    if (mask->shape.rank != 1 || mask->shape.dim[0] != node->shape.dim[axis])
        return graph_fail(graph, ERROR_DATA,
                          "a mask of shape %s does not fit axis %d of shape %s%s",
                          shape_text(&mask->shape).text, axis, shape_text(&node->shape).text,
                          mask->shape.rank < 2 ? ""
                          : shape_elements(&mask->shape) == node->shape.dim[axis]
                              ? "; it has one axis, so ravel the mask"
                              : "; it has one axis, so ravel both");
    return !graph->rules.pairing ||
           pairing_check_axis(graph->rules.pairing, &node->axis[axis], mask->axis, graph->error);
}

static bool check_lookup(Graph *graph, const Node *node, const Node *index, int axis,
                         const Listing *listing)
{
    Axes table;
    Axes indexes;
    node_axes(node, &table);
    node_axes(index, &indexes);
    return !graph->rules.pairing || pairing_check_lookup(graph->rules.pairing, &table, axis,
                                                         &indexes, listing->index, graph->error);
}

Node *graph_take(Graph *graph, Node *node, Node *index, int axis, bool may_be_mask)
{
    const Listing *listing =
        node && index ? list_picks(graph, node, index, axis, may_be_mask) : NULL;
    if (!listing || !graph_check_rank(graph, node->shape.rank + index->shape.rank - 1))
        return NULL;
    if (listing->is_mask ? !check_mask(graph, node, index, axis)
                         : !check_lookup(graph, node, index, axis, listing))
        return NULL;
    Shape shape = {0};
    for (int own = 0; own < node->shape.rank; own++)
        for (int i = 0; i < (own == axis ? index->shape.rank : 1); i++)
            shape.dim[shape.rank++] = own == axis ? index->shape.dim[i] : node->shape.dim[own];
    Node *picked = pick(graph, node, &(Picks){axis, listing->count, listing->index});
    return listing->is_mask ? picked : graph_reshape(graph, picked, &shape);
}

static Object build_take(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    int axis = 0;
    if (!object_is_given(&call->argument[2]))
        x = graph_ravel(call->graph, x);
    if (!x || !call_axis(call, &call->argument[2], x, 0, &axis))
        return object_of(NULL);
    return object_of(graph_take(call->graph, x, call_array(call, &call->argument[1]), axis, false));
}

const Function TAKE_FUNCTIONS[] = {
    {"take", "x indices axis=", .build = build_take},
    {0},
};
