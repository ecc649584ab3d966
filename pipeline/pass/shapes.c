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

Shape shape_collapsed(const Shape *shape, uint32_t axes)
{
    Shape collapsed = *shape;
    for (int axis = 0; axis < shape->rank; axis++)
        collapsed.dim[axis] = axes >> axis & 1 ? 1 : shape->dim[axis];
    return collapsed;
}

int64_t shape_depth(const Shape *shape, uint32_t axes)
{
    Shape along = shape_collapsed(shape, ~axes);
    return shape_elements(&along);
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

/* Also of the arguments of a reduction, which may have two. */
static bool broadcast(const Shapes *shapes, const Term *term, Shape *shape, Axes *axes,
                      Error *error)
{
    *shape = (Shape){0};
    axes->rank = 0;
    for (int i = 0; i < term->arguments; i++) {
        int next = term->argument[i];
        const char *left = i == 1 ? label_of(shapes, term->argument[0], "one side") : "one side";
        const char *right = label_of(shapes, next, "the other");
        if (!axes_check_order(axes, left, &shapes->axes[next], right, error))
            return false;
        if (!shape_broadcast(shape, &shapes->shape[next]))
            return fail(error, ERROR_DATA,
                        "%s has shape %s and %s has shape %s, which do not broadcast together",
                        left, shape_text(shape).text, right, shape_text(&shapes->shape[next]).text);
        axes_broadcast(axes, &shapes->axes[next]);
    }
    return shape_check(shape, "the result", error);
}

static bool find_axis(const AxisChoice *choice, const Shape *shape, const Axes *axes, int *axis,
                      Error *error)
{
    if (choice->length == 0) {
        *axis = choice->number + (choice->number < 0 ? shape->rank : 0);
        return (*axis >= 0 && *axis < shape->rank) ||
               fail(error, ERROR_DATA, "there is no axis %d in shape %s", choice->number,
                    shape_text(shape).text);
    }
    return axes_look_up(axes, choice->name, choice->length, axis, error);
}

/* Turns the shape and axes of its arguments into its own. */
static bool reduce(Shapes *shapes, const Term *term, Shape *shape, Axes *axes, Error *error)
{
    const Reduction *reduction = &shapes->formula->reduction[term->number];
    Shape whole = *shape;
    uint32_t folded = reduction->axes == ALL_AXES ? (uint32_t)((UINT64_C(1) << whole.rank) - 1) : 0;
    for (int i = 0; i < reduction->axes; i++) {
        int axis;
        if (!find_axis(&reduction->axis[i], &whole, axes, &axis, error))
            return false;
        if (folded >> axis & 1)
            return fail(error, ERROR_DATA, "axis %d is given twice", axis);
        folded |= 1U << axis;
    }
    shapes->folded[term->number] = folded;
    axes_fold(axes, folded, reduction->keepdims);
    *shape = (Shape){0};
    for (int axis = 0; axis < whole.rank; axis++)
        if (reduction->keepdims || !(folded >> axis & 1))
            shape->dim[shape->rank++] = folded >> axis & 1 ? 1 : whole.dim[axis];
    return true;
}

static bool infer_term(Shapes *shapes, int number, Error *error)
{
    const Term *term = &shapes->formula->term[number];
    Shape *shape = &shapes->shape[number];
    Axes *axes = &shapes->axes[number];
    if (term->kind == TERM_OPERAND) {
        shapes->uses[number] = (Uses){.operands = 1U << term->number};
        *shape = source_shape(shapes->operand[term->number]);
        axes_of_source(axes, shapes->operand[term->number]);
        return true;
    }
    bool is_reduction = term->kind == TERM_REDUCTION;
    shapes->uses[number] =
        is_reduction ? (Uses){.reductions = 1U << term->number} : arguments_use(shapes, term);
    return (broadcast(shapes, term, shape, axes, error) &&
            (!is_reduction || reduce(shapes, term, shape, axes, error))) ||
           formula_point_at(shapes->formula, term->column, error);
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

bool shapes_check_pairing(const Shapes *shapes, const Pairing *pairing, Error *error)
{
    const Formula *formula = shapes->formula;
    for (const Term *term = formula->term; term < formula->term + formula->terms; term++)
        for (int later = 1; later < term->arguments; later++)
            for (int earlier = 0; earlier < later; earlier++)
                if (!pairing_check_broadcast(pairing, &shapes->axes[term->argument[earlier]],
                                             &shapes->axes[term->argument[later]], error))
                    return false;
    return true;
}
