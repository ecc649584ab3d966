#include "pipeline/pass/schedule.h"

#include "core/sizes.h"

/* A tile may span this many elements of earlier axes and still have long runs along the last. */
enum { MOST_SCATTERED_DEPTH = 32, RESULT_BYTES = 8 };
/* At most, for an element of a spanning term: going in and coming out. */
enum { SPANNING_BYTES = 32 };

/* How some terms are computed from a space. */
typedef struct {
    Shape space;
    IndexMap frame;
    uint32_t spanned;
    uint32_t operands, spannings;
    uint32_t local;
    uint32_t needs; /* the carried reductions that must be done first */
} Route;

typedef struct {
    const Shapes *shapes;
    ScheduleLimits limits;
    uint32_t imported;
    uint32_t needed;             /* by any pass */
    Route route[MAX_REDUCTIONS]; /* of each one's argument, were it carried */
    int level[MAX_REDUCTIONS];   /* the earliest pass that could carry it, from 1 */
    int deadline[MAX_REDUCTIONS];
    Schedule *schedule;
} Scheduler;

static uint32_t axes_in_space(uint32_t axes, const IndexMap *frame)
{
    return index_map_axes(frame, axes) | index_map_unpaired(frame);
}

IndexMap result_frame(const Shapes *shapes, int reduction, const IndexMap *argument)
{
    IndexMap frame = {.source_rank = argument->source_rank};
    for (int axis = 0; axis < argument->rank; axis++) {
        bool is_folded = shapes->folded[reduction] >> axis & 1;
        if (!is_folded || shapes->formula->reduction[reduction].keepdims)
            index_map_add_axis(&frame, is_folded ? NO_AXIS : argument->axis[axis], 1);
    }
    return frame;
}

Box frame_element(const IndexMap *frame, const Box *box, int64_t position)
{
    Box counted = *box;
    counted.size = shape_collapsed(&box->size, index_map_unpaired(frame));
    Box element = box_element(&counted, position);
    IndexMap to_terms = index_map_inverse(frame);
    return index_map_box(&to_terms, &element);
}

Box group_region(const Pass *pass, const Group *group, const Box *region)
{
    Box own = *region;
    for (int axis = 0; group->local && axis < own.size.rank; axis++)
        if (pass->spanned >> axis & 1)
            own.size.dim[axis] = group->shape.dim[axis];
    return own;
}

bool pass_carries_only_whole(const Pass *pass)
{
    for (int i = 0; i < pass->groups; i++)
        if (!pass->group[i].local && !pass->group[i].whole)
            return false;
    return true;
}

bool spans_last_axes(const Pass *pass)
{
    return pass->spanned == axes_from_first(pass->spanned, pass->space.rank);
}

/* The axes that tiles must span for the spanning terms that something of this rank uses. */
static uint32_t span_for(const Shapes *shapes, Uses uses, int rank)
{
    uint32_t axes = 0;
    FOR_EACH_BIT (spanning, uses.spannings)
        axes |= spanning_axes(&shapes->formula->spanning[spanning]);
    return axes_from_first(axes, rank);
}

/* What their lines take in the smallest tile that spans these axes. */
static double spanning_bytes(const Shapes *shapes, Uses uses, uint32_t spanned)
{
    double bytes = 0;
    FOR_EACH_BIT (spanning, uses.spannings) {
        int term = shapes->formula->spanning[spanning].term;
        const Shape *argument = &shapes->shape[shapes->formula->term[term].argument[0]];
        bytes += SPANNING_BYTES * (double)max64(shape_depth(argument, spanned),
                                                shape_depth(&shapes->shape[term], spanned));
    }
    return bytes;
}

/* Whether tiles that span these axes of the reduction's argument are small and quick to read. */
static bool can_span(const Scheduler *self, int reduction, uint32_t spanned)
{
    const Shapes *shapes = self->shapes;
    const Shape *space = reduced_shape(shapes, reduction);
    bool scattered = spanned != axes_from_first(spanned, space->rank);
    Uses uses = reduced_uses(shapes, reduction);
    uint32_t needed = span_for(shapes, uses, space->rank);
    /* Fusion has made sure of what spanning terms need by themselves. */
    if (needed && (scattered || needed & ~spanned || needed == spanned ||
                   spanning_bytes(shapes, uses, spanned) > (double)self->limits.local_bytes))
        return needed == spanned;
    Shape tile = shape_collapsed(space, ~spanned);
    int64_t depth = shape_elements(&tile);
    int64_t bytes = RESULT_BYTES;
    int64_t largest_chunk = 0;
    FOR_EACH_BIT (operand, uses.operands) {
        const Source *source = shapes->operand[operand];
        const Shape *chunks = &source->storage.chunks;
        bytes += dtype_size(source->dtype);
        if (source->shape.rank < space->rank)
            continue;
        if ((source->reversed && space->rank > 1) || (source->sequential && scattered))
            return false;
        largest_chunk = max64(largest_chunk, shape_elements(chunks));
        for (int axis = 0; axis < chunks->rank; axis++)
            tile.dim[axis] = max64(tile.dim[axis], chunks->dim[axis]);
    }
    int64_t limit = self->limits.local_bytes / bytes;
    double with_chunks = 1;
    for (int axis = 0; axis < tile.rank; axis++)
        with_chunks *= (double)tile.dim[axis];
    return depth > 0 && depth <= (scattered ? min64(limit, MOST_SCATTERED_DEPTH) : limit) &&
           with_chunks <= (double)max64(limit, largest_chunk);
}

bool local_result_suits(const Shapes *shapes, int reduction, const IndexMap *frame)
{
    IndexMap plain = index_map_identity(reduced_shape(shapes, reduction)->rank);
    IndexMap own = result_frame(shapes, reduction, &plain);
    bool suits =
        own.rank <= frame->rank && !(index_map_unpaired(frame) & ~index_map_unpaired(&own));
    for (int axis = 0; suits && axis < own.rank; axis++)
        suits = own.axis[axis] == NO_AXIS ||
                own.axis[axis] == frame->axis[frame->rank - own.rank + axis];
    return suits;
}

/* Shapes the route so that the reduction is local to it, if that can be done. */
static void try_local(const Scheduler *self, int reduction, Route *route)
{
    const Shapes *shapes = self->shapes;
    const Shape *space = reduced_shape(shapes, reduction);
    const Shape *result = &shapes->shape[shapes->formula->reduction[reduction].term];
    uint32_t folded = shapes->folded[reduction];
    uint32_t last_axes = axes_from_first(folded, space->rank) |
                         span_for(shapes, reduced_uses(shapes, reduction), space->rank);
    if (!folded || reduction_is_whole(shapes, reduction) || self->imported >> reduction & 1)
        return;
    if (shape_equal(space, &route->space) && local_result_suits(shapes, reduction, &route->frame)) {
        route->spanned = can_span(self, reduction, last_axes) ? last_axes : 0;
    } else if (shape_equal(result, &route->space)) {
        route->spanned = can_span(self, reduction, last_axes) ? last_axes
                         : can_span(self, reduction, folded)  ? folded
                                                              : 0;
        IndexMap plain = index_map_identity(space->rank);
        route->frame = route->spanned ? result_frame(shapes, reduction, &plain) : route->frame;
        route->space = route->spanned ? *space : route->space;
    }
}

/* Whether the route's tiles hold the reduction's argument, and can compute it. */
static bool holds_argument(const Scheduler *self, int reduction, const Route *route)
{
    const Shape *shape = reduced_shape(self->shapes, reduction);
    bool has_spannings = reduced_uses(self->shapes, reduction).spannings != 0;
    if (!has_spannings && shape_equal(shape, &route->space))
        return true;
    Shape own = shape_collapsed(shape, route->spanned);
    Shape walked = shape_collapsed(&route->space, route->spanned);
    return (has_spannings || route->spannings) && shape_equal(&own, &walked) &&
           can_span(self, reduction, route->spanned);
}

static void visit(const Scheduler *self, Uses uses, const IndexMap *frame, Route *route)
{
    const Shapes *shapes = self->shapes;
    route->operands |= uses.operands;
    route->spannings |= uses.spannings;
    FOR_EACH_BIT (reduction, uses.reductions) {
        uint32_t folded = shapes->folded[reduction];
        bool local = folded && !(folded & ~route->spanned) && !(self->imported >> reduction & 1) &&
                     !reduction_is_whole(shapes, reduction) &&
                     holds_argument(self, reduction, route) &&
                     local_result_suits(shapes, reduction, frame);
        bool known = route->local >> reduction & 1;
        *(local ? &route->local : &route->needs) |= 1U << reduction;
        IndexMap plain = index_map_identity(route->space.rank);
        if (local && !known)
            visit(self, reduced_uses(shapes, reduction), &plain, route);
    }
}

static Route route_for(const Scheduler *self, const Shape *shape, Uses uses)
{
    Route route = {*shape, index_map_identity(shape->rank),
                   .spanned = span_for(self->shapes, uses, shape->rank)};
    FOR_EACH_BIT (reduction, uses.reductions)
        if (!route.spanned)
            try_local(self, reduction, &route);
    visit(self, uses, &route.frame, &route);
    return route;
}

static int level_after(const Scheduler *self, uint32_t needs)
{
    int level = 1;
    FOR_EACH_BIT (reduction, needs)
        level = (int)max64(level, self->level[reduction] + 1);
    return level;
}

static Group carried_group(const Scheduler *self, int reduction)
{
    const IndexMap *frame = &self->route[reduction].frame;
    return (Group){*frame, axes_in_space(self->shapes->folded[reduction], frame), 1U << reduction,
                   .whole = reduction_is_whole(self->shapes, reduction)};
}

static bool same_launch(const Group *a, const Group *b)
{
    return memcmp(&a->frame, &b->frame, sizeof a->frame) == 0 && a->folded == b->folded &&
           a->local == b->local && a->whole == b->whole && a->nesting == b->nesting &&
           a->spanning == b->spanning && shape_equal(&a->shape, &b->shape);
}

static void add_group(Pass *pass, Group group)
{
    int at = 0;
    for (; at < pass->groups; at++) {
        Group *other = &pass->group[at];
        if (same_launch(other, &group)) {
            other->reductions |= group.reductions;
            return;
        }
        if (group.local && (!other->local || other->nesting > group.nesting))
            break;
    }
    memmove(&pass->group[at + 1], &pass->group[at], (size_t)(pass->groups++ - at) * sizeof group);
    pass->group[at] = group;
}

static bool is_large(const Scheduler *self, const Shape *space, const Group *group)
{
    int64_t results = shape_depth(space, ~group->folded);
    return !group->local &&
           (results == LENGTH_UNKNOWN ||
            results > max64(self->limits.carried_bytes / 2 / MAX_REDUCTIONS / MOST_STATE_BYTES, 1));
}

static bool can_join(const Scheduler *self, const Pass *pass, int reduction)
{
    const Route *route = &self->route[reduction];
    Group group = carried_group(self, reduction);
    if (pass->root != NO_TERM || pass->level < self->level[reduction] ||
        pass->level >= self->deadline[reduction] || !shape_equal(&pass->space, &route->space) ||
        (pass->spanned && route->spanned && pass->spanned != route->spanned))
        return false;
    /* Two streams of unknown length need not be equally long. */
    bool shares_length = !has_unknown_length(&pass->space);
    FOR_EACH_BIT (operand, pass->operands & route->operands)
        shares_length |= has_unknown_length(&self->shapes->operand[operand]->shape);
    if (!shares_length)
        return false;
    /* A pass can be ordered to suit the states of only one group. */
    for (int i = 0; i < pass->groups && is_large(self, &pass->space, &group); i++)
        if (is_large(self, &pass->space, &pass->group[i]) && !same_launch(&pass->group[i], &group))
            return false;
    return true;
}

/* The longest chain of reductions and spanning terms within a term. */
static int nesting_of(const Formula *formula, int term)
{
    int nesting[MAX_TERMS] = {0};
    for (int outer = 0; outer <= term; outer++) {
        for (int i = 0; i < formula->term[outer].arguments; i++) {
            int inner = formula->term[outer].argument[i];
            TermKind kind = formula->term[inner].kind;
            nesting[outer] = (int)max64(
                nesting[outer], nesting[inner] + (kind == TERM_REDUCTION || kind == TERM_SPANNING));
        }
    }
    return nesting[term];
}

static Group local_group(const Shapes *shapes, int number)
{
    const Formula *formula = shapes->formula;
    const Term *term = &formula->term[number];
    const Shape *shape = &shapes->shape[term->argument[0]];
    Group group = {index_map_identity(shape->rank), .local = true,
                   .nesting = nesting_of(formula, number), .shape = *shape};
    if (term->kind == TERM_SPANNING) {
        group.spanning = &formula->spanning[term->number];
    } else {
        group.folded = shapes->folded[term->number];
        group.reductions = 1U << term->number;
    }
    return group;
}

static void add_route(Scheduler *self, Pass *pass, const Route *route)
{
    const Formula *formula = self->shapes->formula;
    pass->spanned |= route->spanned;
    pass->operands |= route->operands;
    pass->spannings |= route->spannings;
    self->needed |= route->needs;
    FOR_EACH_BIT (reduction, route->local)
        add_group(pass, local_group(self->shapes, formula->reduction[reduction].term));
    FOR_EACH_BIT (spanning, route->spannings)
        add_group(pass, local_group(self->shapes, formula->spanning[spanning].term));
    FOR_EACH_BIT (reduction, route->needs)
        if (!self->deadline[reduction] || pass->level < self->deadline[reduction])
            self->deadline[reduction] = pass->level;
}

/* Keeps the passes in order of level. */
static Pass *add_pass(Schedule *schedule, const Shape *space, int level)
{
    Pass *pass = schedule->pass;
    while (pass < schedule->pass + schedule->passes && pass->level <= level)
        pass++;
    memmove(pass + 1, pass, (size_t)(schedule->pass + schedule->passes++ - pass) * sizeof *pass);
    *pass = (Pass){*space, .level = level, .root = NO_TERM};
    return pass;
}

static void place(Scheduler *self, int reduction)
{
    Schedule *schedule = self->schedule;
    const Route *route = &self->route[reduction];
    Pass *best = NULL;
    for (Pass *pass = schedule->pass; pass < schedule->pass + schedule->passes; pass++)
        if (can_join(self, pass, reduction) &&
            (!best || __builtin_popcount(pass->operands & route->operands) >=
                          __builtin_popcount(best->operands & route->operands)))
            best = pass;
    best = best ? best : add_pass(schedule, &route->space, self->deadline[reduction] - 1);
    add_group(best, carried_group(self, reduction));
    add_route(self, best, route);
}

/* The deepest reduction that is wanted and not placed, and of those the most urgent; or -1. */
static int next_to_place(const Scheduler *self, uint32_t placed)
{
    int next = -1;
    for (int i = 0; i < self->shapes->formula->reductions; i++)
        if (self->deadline[i] && !(placed >> i & 1) &&
            (next < 0 || self->level[i] > self->level[next] ||
             (self->level[i] == self->level[next] && self->deadline[i] < self->deadline[next])))
            next = i;
    return next;
}

/* A pass that only carries is free to choose its order, so it takes that of Fortran arrays. */
static void follow_storage(const Shapes *shapes, Pass *pass)
{
    int rank = pass->space.rank;
    int64_t votes = 0;
    FOR_EACH_BIT (operand, pass->operands) {
        const Source *source = shapes->operand[operand];
        if (source->shape.rank > 1)
            votes += shape_elements(&source->shape) / MAX_OPERANDS * (source->reversed ? 1 : -1) +
                     source->reversed;
    }
    if (votes <= 0 || pass->root != NO_TERM || pass->spanned || has_unknown_length(&pass->space))
        return;
    pass->space = shape_reversed(&pass->space);
    for (Group *group = pass->group; group < pass->group + pass->groups; group++) {
        group->frame = index_map_transposed(rank);
        group->folded = index_map_axes(&group->frame, group->folded);
    }
}

static void add_imported(const Scheduler *self, int reduction)
{
    const Shapes *shapes = self->shapes;
    Pass *pass = add_pass(self->schedule, reduced_shape(shapes, reduction), 0);
    add_group(pass, (Group){index_map_identity(pass->space.rank), shapes->folded[reduction],
                            1U << reduction, .whole = reduction_is_whole(shapes, reduction),
                            .imported = true});
}

static void mark_exported(const Scheduler *self, Pass *pass, uint32_t exported)
{
    for (Group *group = pass->group; group < pass->group + pass->groups; group++) {
        group->exported = group->local ? 0 : group->reductions & exported;
        group->unfinished = group->exported && !(group->reductions & self->needed);
    }
}

/* Whether the route reads much to store little, so that its reductions could wait in memory. */
static bool can_wait(const Scheduler *self, const Route *route, int root)
{
    const Shape *shape = &self->shapes->shape[root];
    int64_t room = self->limits.carried_bytes / 2 / RESULT_BYTES;
    return route->local && !route->spannings && !shape_equal(&route->space, shape) &&
           !has_unknown_length(shape) &&
           shape_elements(shape) <= room / self->shapes->formula->reductions;
}

/* Carries the route's local reductions, in tiles that span the same axes and so round alike. */
static Route carry_instead(Scheduler *self, const Route *route, int root)
{
    const Shape *shape = &self->shapes->shape[root];
    Route carried = {*shape, index_map_identity(shape->rank), .spanned = 0};
    visit(self, self->shapes->uses[root], &carried.frame, &carried);
    FOR_EACH_BIT (reduction, route->local & carried.needs)
        if (!self->route[reduction].spanned)
            self->route[reduction].spanned = route->spanned;
    return carried;
}

int goal_root(const Goal *goal, int number)
{
    return number ? goal->other[number - 1] : goal->root;
}

static bool fills_space(const Shapes *shapes, int root, const Shape *space)
{
    return shapes->formula->term[root].kind != TERM_REDUCTION &&
           shape_equal(&shapes->shape[root], space);
}

/* A pass whose tiles suit the route too, and that reads some of the same; or NULL. */
static Pass *find_storing_pass(const Scheduler *self, const Route *route, int root)
{
    const Shapes *shapes = self->shapes;
    Schedule *schedule = self->schedule;
    for (Pass *pass = schedule->pass; pass < schedule->pass + schedule->passes; pass++) {
        /* Two streams of unknown length need not be equally long. */
        bool shares = false;
        FOR_EACH_BIT (operand, pass->operands & route->operands)
            shares |= has_unknown_length(&shapes->operand[operand]->shape) ==
                      has_unknown_length(&pass->space);
        if (shares && pass->root != NO_TERM && fills_space(shapes, pass->root, &pass->space) &&
            fills_space(shapes, root, &route->space) && shape_equal(&pass->space, &route->space) &&
            (!pass->spanned || !route->spanned || pass->spanned == route->spanned))
            return pass;
    }
    return NULL;
}

static void add_roots(Scheduler *self, Goal goal)
{
    const Shapes *shapes = self->shapes;
    int root[MAX_ROOTS];
    Route route[MAX_ROOTS];
    uint32_t needs = 0;
    for (int i = 0; i <= goal.others; i++) {
        root[i] = goal_root(&goal, i);
        route[i] = route_for(self, &shapes->shape[root[i]], shapes->uses[root[i]]);
        if (goal.others > 0 && can_wait(self, &route[i], root[i]))
            route[i] = carry_instead(self, &route[i], root[i]);
        needs |= route[i].needs;
    }
    for (int i = 0; i <= goal.others; i++) {
        Pass *pass = find_storing_pass(self, &route[i], root[i]);
        if (!pass) {
            pass = add_pass(self->schedule, &route[i].space, level_after(self, needs));
            pass->root = root[i];
            pass->root_frame = route[i].frame;
        }
        pass->results |= 1U << i;
        add_route(self, pass, &route[i]);
    }
}

void schedule_passes(const Shapes *shapes, Goal goal, ScheduleLimits limits, Schedule *schedule)
{
    Scheduler self = {shapes, limits, goal.imported, .schedule = schedule};
    int reductions = shapes->formula->reductions;
    for (int i = 0; i < reductions; i++) {
        self.route[i] = route_for(&self, reduced_shape(shapes, i), reduced_uses(shapes, i));
        self.level[i] = goal.imported >> i & 1 ? 0 : level_after(&self, self.route[i].needs);
    }
    schedule->passes = 0;
    FOR_EACH_BIT (reduction, goal.imported)
        add_imported(&self, reduction);
    if (goal.root == NO_TERM) {
        uint32_t wanted = goal.exported ? goal.exported : (1U << reductions) - 1;
        FOR_EACH_BIT (reduction, wanted)
            self.deadline[reduction] = level_after(&self, wanted);
    } else {
        add_roots(&self, goal);
    }
    uint32_t placed = goal.imported;
    for (int next; (next = next_to_place(&self, placed)) >= 0; placed |= 1U << next)
        place(&self, next);
    for (int i = 0; i < schedule->passes; i++) {
        follow_storage(shapes, &schedule->pass[i]);
        mark_exported(&self, &schedule->pass[i], goal.exported);
    }
}
