#include "pipeline/pass/shapes.h"

#include "core/sizes.h"

static const Term *term_of(const Shapes *shapes, int reduction)
{
    return &shapes->formula->term[shapes->formula->reduction[reduction].term];
}

int reduced_term(const Shapes *shapes, int reduction)
{
    return term_of(shapes, reduction)->argument[0];
}

const Shape *reduced_shape(const Shapes *shapes, int reduction)
{
    return &shapes->shape[reduced_term(shapes, reduction)];
}

Box element_in_whole(const Shapes *shapes, int term, Box element)
{
    for (int axis = 0; shapes->place && axis < element.size.rank; axis++)
        element.start[axis] += shapes->place[term].start[axis];
    return element;
}

static Uses arguments_use(const Shapes *shapes, const Term *term)
{
    Uses uses = {0};
    for (int i = 0; i < term->arguments; i++) {
        uses.operands |= shapes->uses[term->argument[i]].operands;
        uses.reductions |= shapes->uses[term->argument[i]].reductions;
        uses.spannings |= shapes->uses[term->argument[i]].spannings;
    }
    return uses;
}

Uses reduced_uses(const Shapes *shapes, int reduction)
{
    return arguments_use(shapes, term_of(shapes, reduction));
}

bool reduction_is_whole(const Shapes *shapes, int reduction)
{
    return __builtin_popcount(shapes->folded[reduction]) == reduced_shape(shapes, reduction)->rank;
}

uint32_t axes_from_first(uint32_t axes, int rank)
{
    return (uint32_t)((UINT64_C(1) << rank) - 1) & -(axes & -axes);
}

bool has_unknown_length(const Shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dim[axis] == LENGTH_UNKNOWN)
            return true;
    return false;
}

static const char *label_of(const Shapes *shapes, int term, const char *otherwise)
{
    const Term *own = &shapes->formula->term[term];
    return own->kind == TERM_OPERAND ? shapes->operand[own->number]->label : otherwise;
}

bool broadcast_or_fail(Shape *shape, const char *label, const Shape *other, const char *other_label,
                       Error *error)
{
    return shape_broadcast(shape, other) ||
           fail(error, ERROR_DATA,
                "%s has shape %s and %s has shape %s, which do not broadcast together", label,
                shape_text(shape).text, other_label, shape_text(other).text);
}

/* The graph has checked the shapes, but a stream may since have shown its length. */
static bool broadcast(const Shapes *shapes, const Term *term, Shape *shape, Error *error)
{
    *shape = (Shape){0};
    for (int i = 0; i < term->arguments; i++) {
        int next = term->argument[i];
        if (!broadcast_or_fail(
                shape, i == 1 ? label_of(shapes, term->argument[0], "one side") : "one side",
                &shapes->shape[next], label_of(shapes, next, "the other"), error))
            return false;
    }
    return shape_check(shape, "the result", error);
}

/* Turns the shape of its arguments into its own. */
static void reduce(Shapes *shapes, const Term *term, Shape *shape)
{
    const Reduction *reduction = &shapes->formula->reduction[term->number];
    Shape whole = *shape;
    uint32_t folded = shapes->folded[term->number] = reduction->folded;
    *shape = (Shape){0};
    for (int axis = 0; axis < whole.rank; axis++)
        if (reduction->keepdims || !(folded >> axis & 1))
            shape->dim[shape->rank++] = folded >> axis & 1 ? 1 : whole.dim[axis];
}

static bool infer_term(Shapes *shapes, int number, Error *error)
{
    const Term *term = &shapes->formula->term[number];
    Shape *shape = &shapes->shape[number];
    if (term->kind == TERM_OPERAND) {
        shapes->uses[number] = (Uses){.operands = 1U << term->number};
        *shape = source_shape(shapes->operand[term->number]);
        return true;
    }
    bool is_reduction = term->kind == TERM_REDUCTION;
    shapes->uses[number] =
        is_reduction ? (Uses){.reductions = 1U << term->number} : arguments_use(shapes, term);
    if (!broadcast(shapes, term, shape, error))
        return script_point_at(shapes->formula->script, term->column, error);
    if (is_reduction)
        reduce(shapes, term, shape);
    if (term->kind == TERM_SPANNING) {
        shapes->uses[number].spannings |= 1U << term->number;
        *shape = spanning_output(&shapes->formula->spanning[term->number], shape);
    }
    return true;
}

/* An operand behind the term whose length is unknown, or NULL. */
static Source *unknown_behind(const Shapes *shapes, int number)
{
    const Term *term = &shapes->formula->term[number];
    if (!has_unknown_length(&shapes->shape[number]))
        return NULL;
    Source *source = term->kind == TERM_OPERAND ? shapes->operand[term->number] : NULL;
    for (int i = 0; i < term->arguments && !source; i++)
        source = unknown_behind(shapes, term->argument[i]);
    return source;
}

/* A stream whose unknown length the term would put on an axis other than the first, or NULL. */
static Source *misplaced_stream(const Shapes *shapes, int number)
{
    const Term *term = &shapes->formula->term[number];
    if (term->kind == TERM_OPERAND) {
        Source *source = shapes->operand[term->number];
        Shape rest = shape_collapsed(&source->shape, 1);
        bool turned = source->reversed && rest.rank > 1 && has_unknown_length(&source->shape);
        return has_unknown_length(&rest) || turned ? source : NULL;
    }
    int rank = 0;
    for (int i = 0; i < term->arguments; i++)
        rank = (int)max64(rank, shapes->shape[term->argument[i]].rank);
    Source *source = NULL;
    for (int i = 0; i < term->arguments && !source; i++)
        if (shapes->shape[term->argument[i]].rank < rank)
            source = unknown_behind(shapes, term->argument[i]);
    return source;
}

bool shapes_infer(Shapes *shapes, Error *error)
{
    for (int number = 0; number < shapes->formula->terms; number++) {
        Source *stream = misplaced_stream(shapes, number);
        if (stream ? !source_spool(stream, error) : !infer_term(shapes, number, error))
            return false;
        number = stream ? -1 : number;
    }
    return true;
}
