/* A filter as an operation: its types, its halos, and the slices of it that are computed alone. */
#include "pipeline/ops/filter.h"

#include "core/sizes.h"
#include "pipeline/blocks/stage.h"
#include "pipeline/ops/ops.h"

_Static_assert((int)FILTER_OUTPUT == BLOCK_OUTPUT && (int)FILTER_WORKSPACE == BLOCK_WORKSPACE &&
                   (int)FILTER_INPUT == BLOCK_INPUT,
               "the routine must find its arrays");

/* Blocks hold an axis that wraps whole, if it has so few elements with all later ones, and those
 * take so small a part of their room. */
enum { MOST_WRAPPED = 16384, WRAPPED_SHARE = 512 };

/* Without its transform a long filter is so slow that it may take more than a block's room. */
enum { ROOM_FACTOR = 4 };

typedef struct {
    Filter filter;
    const Node *like; /* whose axes the result has, as far as it has their extents */
} Filtering;

static const Op FILTER;

static const Filter *filter_of(const Node *node)
{
    return &((const Filtering *)node->parameters)->filter;
}

static bool are_alike(const void *a, const void *b, size_t bytes)
{
    return a == b || (a && b && memcmp(a, b, bytes) == 0);
}

static bool equal(const void *a, const void *b)
{
    const Filter *p = &((const Filtering *)a)->filter, *q = &((const Filtering *)b)->filter;
    bool same = ((const Filtering *)a)->like == ((const Filtering *)b)->like &&
                p->kind == q->kind && p->rank == q->rank &&
                are_alike(&p->constant, &q->constant, sizeof p->constant) &&
                shape_equal(&p->shape, &q->shape) &&
                are_alike(p->window, q->window, sizeof p->window) && p->passes == q->passes;
    for (int i = 0; same && i < p->passes; i++) {
        const FilterPass *own = &p->pass[i], *other = &q->pass[i];
        size_t taps = (size_t)own->taps;
        same = own->axes == other->axes && own->taps == other->taps &&
               are_alike(own->position, other->position, taps * sizeof *own->position) &&
               are_alike(own->weight, other->weight, taps * sizeof *own->weight);
    }
    return same;
}

/* Weights that add up to 1 make a mean, unlike those of a derivative. */
static bool averages_or_ranks(const Filter *filter)
{
    for (int i = 0; filter->kind == FILTER_WEIGH && i < filter->passes; i++) {
        double sum = 0;
        for (int64_t tap = 0; tap < filter->pass[i].taps; tap++)
            sum += filter->pass[i].weight[tap];
        if (!(fabs(sum - 1) < 1e-6))
            return false;
    }
    return true;
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    const Filtering *self = node->parameters;
    node_axes(self->like, axes);
    for (int axis = 0; axis < axes->rank; axis++)
        if (axes->axis[axis].extent != self->filter.shape.dim[axis])
            axes->axis[axis] = (Axis){.extent = self->filter.shape.dim[axis]};
    node->truth = self->filter.kind > FILTER_MEAN ? self->like->truth : TRUTH_NONE;
    node->meaning.keeps = averages_or_ranks(&self->filter) ? KEEPS_QUANTITY : KEEPS_NOTHING;
    return true;
}

/* An axis without a window is sliced in the input, so that what it drops is not even read. */
static Node *slice(Graph *graph, Node *node, const Box *box, const int64_t *step)
{
    Filtering sliced = *(const Filtering *)node->parameters;
    Node *x = node->input[0];
    sliced.filter.shape = box->size;
    for (int axis = 0; axis < box->size.rank; axis++) {
        Window *window = &sliced.filter.window[axis];
        int64_t count = box->size.dim[axis];
        if (window->size == 1) {
            x = graph_slice(graph, x, axis, (Stretch){box->start[axis], step[axis], count});
            window->extent = count;
            continue;
        }
        window->first += box->start[axis] * window->step;
        window->step = count > 1 ? window->step * step[axis] : 1;
    }
    return graph_add(graph, &FILTER, &x, 1, &sliced, sizeof sliced);
}

/* Whether some window reaches beyond the ends of its axis. */
static bool overhangs(const Filter *filter, int axis)
{
    const Window *window = &filter->window[axis];
    int64_t last = window->first + (filter->shape.dim[axis] - 1) * window->step;
    return window->first < 0 || last + window->size > window->extent;
}

static Reach reach_of(const Filter *filter, int axis)
{
    const Window *window = &filter->window[axis];
    if (!overhangs(filter, axis))
        return (Reach){axis, window->first, window->step, .after = window->size - 1};
    if (window->mode == EDGE_WRAP)
        return (Reach){.axis = NO_AXIS};
    Reach reach = {axis, window->first, window->step, .after = window->size - 1};
    if (window->mode == EDGE_CONSTANT || window->mode == EDGE_NEAREST)
        return reach;
    /* What a lopsided window has beyond an end is mirrored from beyond its own other end. */
    int64_t last = window->first + (filter->shape.dim[axis] - 1) * window->step;
    reach.after = max64(reach.after, -2 * window->first);
    reach.before = max64(2 * (last + window->size - window->extent) - (window->size - 1), 0);
    return reach;
}

/* Whether the constant is one of the type's, or else beyond them where it can never be taken. */
static bool suits_constant(const Filter *filter, DType dtype)
{
    bool is_used = false;
    for (int axis = 0; axis < filter->shape.rank; axis++)
        is_used |= filter->window[axis].mode == EDGE_CONSTANT && filter->window[axis].size > 1;
    double constant = trunc(filter->constant);
    return !is_used || dtype_is_float(dtype) ||
           ((constant >= (double)dtype_min(dtype) ||
             (constant < 0 && filter->kind == FILTER_MAXIMUM)) &&
            (constant <= (double)dtype_max(dtype) ||
             (constant > 0 && filter->kind == FILTER_MINIMUM)));
}

static bool choose_types(Graph *graph, const Filter *filter, const SideType *type, DType wanted,
                         BlockKernel *kernel)
{
    bool is_complex = dtype_is_complex(type->dtype);
    if (filter->kind <= FILTER_MEAN) {
        DType part = expression_float_dtype(&(Expression){.wanted = dtype_part(wanted)},
                                            dtype_part(type->dtype));
        kernel->output = kernel->input[0].dtype = is_complex ? dtype_with_parts(part) : part;
        return true;
    }
    if (is_complex)
        return graph_fail(graph, ERROR_DATA, "complex numbers have no order; filter their abs");
    kernel->output = type->held;
    kernel->nominal = type->held == type->dtype ? DTYPE_NONE : type->dtype;
    /* The constant may need more than the bits in which the elements are held. */
    if (!suits_constant(filter, type->held) && kernel->nominal != DTYPE_NONE)
        kernel->output = kernel->input[0].dtype = DTYPE_INT64;
    return suits_constant(filter, kernel->output) ||
           graph_fail(graph, ERROR_DATA, "cval=%g does not fit %s; cast the array first",
                      filter->constant, dtype_name(type->dtype));
}

static bool choose(Graph *graph, const Node *node, const SideType *type, DType wanted,
                   BlockKernel *kernel)
{
    const Filter *filter = filter_of(node);
    if (!choose_types(graph, filter, type, wanted, kernel) ||
        !(kernel->routine = filter_routine(filter, kernel->output, ROOM_FACTOR * block_room(graph),
                                           &graph->arena, graph->error)))
        return false;
    graph->index_bytes += kernel->routine->table_bytes;
    for (int axis = 0; axis < filter->shape.rank; axis++) {
        kernel->input[0].reach[axis] = reach_of(filter, axis);
        kernel->granule[axis] = filter_granule(kernel->routine, axis);
    }
    kernel->host_seconds = filter_host_seconds(kernel->routine);
    kernel->workspace = filter_workspace;
    return true;
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    return block_stage_open(planner, node, storing, choose);
}

static const Op FILTER = {
    "filter", infer, .equal = equal, .slice = slice, .open_stage = open_stage, .fuses_store = true};

Filter filter_begin(FilterKind kind, const Node *x)
{
    Filter filter = {kind, .shape = x->shape};
    for (int axis = 0; axis < x->shape.rank; axis++)
        filter.window[axis] = (Window){1, 0, 1, x->shape.dim[axis], EDGE_NEAREST};
    return filter;
}

/* Gives each end of an axis what wraps round to it, so that blocks need nothing far away. */
static Node *unwrap(Graph *graph, Node *x, int axis, Window *window)
{
    int64_t before = -window->first, after = window->size - 1 - before;
    Node *part[3];
    int parts = 0;
    if (before > 0)
        part[parts++] = graph_slice(graph, x, axis, (Stretch){window->extent - before, 1, before});
    part[parts++] = x;
    if (after > 0)
        part[parts++] = graph_slice(graph, x, axis, (Stretch){0, 1, after});
    window->first = 0;
    window->extent += before + after;
    return graph_concatenate(graph, part, parts, axis);
}

Node *graph_filter(Graph *graph, Node *x, const Filter *filter)
{
    static const double ONE = 1;
    Filtering self = {*filter, x};
    if (filter->passes == 0)
        self.filter.pass[self.filter.passes++] =
            (FilterPass){.taps = 1, .weight = filter->kind == FILTER_WEIGH ? &ONE : NULL};
    if (!filter_pass_fits(filter, filter->pass))
        return graph_fail(graph, ERROR_DATA, "this window lies along too many axes");
    int64_t most = min64(MOST_WRAPPED, block_room(graph) / WRAPPED_SHARE);
    int64_t elements = 1;
    for (int axis = filter->shape.rank - 1; x && axis >= 0; axis--) {
        Window *window = &self.filter.window[axis];
        elements *= window->extent;
        if (window->mode == EDGE_WRAP && elements > most && window->size > 1 &&
            window->size < window->extent)
            x = unwrap(graph, x, axis, window);
    }
    return graph_add(graph, &FILTER, &x, 1, &self, sizeof self);
}
