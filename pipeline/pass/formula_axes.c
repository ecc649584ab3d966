#include "pipeline/pass/formula_axes.h"

#include "core/sizes.h"

#include <stdlib.h>

/* An array that every shard, or the merge, reads whole is at most one part in so many of the job.
 */
enum { WHOLE_ARRAY_SHARE = 4 };
/* Roughly, for each result. */
enum { STATE_BYTES = 16 };

_Static_assert((int)MAX_OPERANDS <= (int)MAX_SPACE_ARRAYS, "each operand is an array of the space");

/* A forest over the axes of all terms, in which those that are one axis of the space share a root.
 */
typedef struct {
    const Shapes *shapes;
    int *parent;
} Forest;

static int find_root(const Forest *forest, int term, int axis)
{
    int node = term * MAX_RANK + axis;
    while (forest->parent[node] != node)
        node = forest->parent[node] = forest->parent[forest->parent[node]];
    return node;
}

/* Pairs the axes of `term` with the last ones of `other`, as broadcasting does. */
static void pair(const Forest *forest, int term, int other)
{
    const Shape *shape = &forest->shapes->shape[term];
    int offset = forest->shapes->shape[other].rank - shape->rank;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dim[axis] > 1)
            forest->parent[find_root(forest, term, axis)] = find_root(forest, other, axis + offset);
}

static void pair_kept_axes(const Forest *forest, int number)
{
    const Shapes *shapes = forest->shapes;
    const Term *term = &shapes->formula->term[number];
    int argument = term->argument[0];
    for (int axis = 0, own = 0; axis < shapes->shape[argument].rank; axis++) {
        bool is_kept = !(shapes->folded[term->number] >> axis & 1);
        if (is_kept)
            forest->parent[find_root(forest, number, own)] = find_root(forest, argument, axis);
        own += is_kept || shapes->formula->reduction[term->number].keepdims;
    }
    pair(forest, term->argument[term->arguments - 1], argument);
}

/* Whether the space's axis with this root is one that a spanning term needs whole. */
static bool is_spanned(const Forest *forest, int root)
{
    const Formula *formula = forest->shapes->formula;
    for (const Spanning *own = formula->spanning; own < formula->spanning + formula->spannings;
         own++)
        FOR_EACH_BIT (axis, spanning_axes(own))
            if (find_root(forest, own->term, axis) == root ||
                find_root(forest, formula->term[own->term].argument[0], axis) == root)
                return true;
    return false;
}

static void grow(const Forest *forest)
{
    const Shapes *shapes = forest->shapes;
    const Term *term = shapes->formula->term;
    for (int node = 0; node < shapes->formula->terms * MAX_RANK; node++)
        forest->parent[node] = node;
    for (int i = 0; i < shapes->formula->terms; i++) {
        if (term[i].kind == TERM_REDUCTION)
            pair_kept_axes(forest, i);
        for (int k = 0; term[i].kind != TERM_REDUCTION && k < term[i].arguments; k++)
            pair(forest, term[i].argument[k], i);
        /* So that sum(a) / sum(b) cuts both. */
        for (int other = 0; term[i].kind == TERM_OPERAND && other < i; other++)
            if (term[other].kind == TERM_OPERAND &&
                shape_equal(&shapes->shape[i], &shapes->shape[other]))
                pair(forest, other, i);
    }
}

static int find_among(const int *roots, int count, int root)
{
    while (--count > NO_AXIS && roots[count] != root) {
    }
    return count;
}

/* The largest operand whose bit is clear, as a term; or NO_TERM. */
static int largest_operand(const Shapes *shapes, uint32_t taken)
{
    int largest = NO_TERM;
    for (int i = 0; i < shapes->formula->terms; i++)
        if (shapes->formula->term[i].kind == TERM_OPERAND && !(shapes->uses[i].operands & taken) &&
            (largest == NO_TERM ||
             shape_elements(&shapes->shape[i]) > shape_elements(&shapes->shape[largest])))
            largest = i;
    return largest;
}

/* The slowest axes of the largest arrays come first. */
static void number_axes(const Forest *forest, FormulaAxes *axes, Space *space)
{
    const Shapes *shapes = axes->shapes;
    int roots[MAX_RANK];
    int operand_term[MAX_OPERANDS] = {0};
    uint32_t taken = 0;
    for (int term; (term = largest_operand(shapes, taken)) != NO_TERM;) {
        int number = axes->operand[space->arrays] = shapes->formula->term[term].number;
        Source *source = shapes->operand[number];
        taken |= shapes->uses[term].operands;
        operand_term[space->arrays] = term;
        space->array[space->arrays++].source = source;
        for (int stored = 0; stored < source->shape.rank; stored++) {
            int root = find_root(forest, term, source_stored_axis(source, stored));
            if (source->shape.dim[stored] <= 1 ||
                find_among(roots, space->shape.rank, root) != NO_AXIS || is_spanned(forest, root))
                continue;
            int axis = space_add_axis(space, source->shape.dim[stored]);
            if (axis != NO_AXIS)
                roots[axis] = root;
        }
    }
    for (int term = 0; term < shapes->formula->terms; term++) {
        IndexMap *along = &axes->along[term];
        *along = (IndexMap){.source_rank = space->shape.rank};
        for (int own = 0; own < shapes->shape[term].rank; own++) {
            uint32_t seen = index_map_axes(along, UINT32_MAX);
            index_map_add_axis(
                along, find_among(roots, space->shape.rank, find_root(forest, term, own)), 1);
            axes->doubled |= seen & index_map_axes(along, 1U << own);
        }
    }
    for (int i = 0; i < space->arrays; i++)
        space->array[i].along = axes->along[operand_term[i]];
}

bool formula_axes_find(FormulaAxes *axes, Space *space, Error *error)
{
    size_t nodes = (size_t)axes->shapes->formula->terms * MAX_RANK;
    Forest forest = {axes->shapes, allocate(nodes * sizeof(int), error)};
    if (!forest.parent)
        return false;
    grow(&forest);
    number_axes(&forest, axes, space);
    free(forest.parent);
    space->result = axes->along[axes->root];
    return true;
}

uint32_t formula_axes_of(const FormulaAxes *axes, int term)
{
    return index_map_axes(&axes->along[term], UINT32_MAX);
}

static bool are_small(const FormulaAxes *axes, uint32_t operands, uint32_t cut)
{
    const Shapes *shapes = axes->shapes;
    int64_t largest = 0;
    for (int term = 0; term < shapes->formula->terms; term++)
        if (formula_axes_of(axes, term) & cut)
            largest = max64(largest, shape_elements(&shapes->shape[term]));
    FOR_EACH_BIT (operand, operands)
        if (shape_elements(&shapes->operand[operand]->shape) > largest / WHOLE_ARRAY_SHARE)
            return false;
    return true;
}

Division formula_divide(const FormulaAxes *axes, uint32_t cut)
{
    const Shapes *shapes = axes->shapes;
    const Term *root = &shapes->formula->term[axes->root];
    uint32_t partial = 0; /* reductions of which a shard has only states */
    uint32_t merged = 0;  /* those that go on from these */
    Uses at_merge = shapes->uses[axes->root];
    for (int i = 0; i < shapes->formula->reductions; i++) {
        Uses uses = reduced_uses(shapes, i);
        if (uses.reductions & (partial | merged)) {
            merged |= 1U << i;
            at_merge = (Uses){at_merge.operands | uses.operands,
                              .reductions = at_merge.reductions | uses.reductions};
        } else if (index_map_axes(&axes->along[reduced_term(shapes, i)], shapes->folded[i]) & cut) {
            partial |= 1U << i;
        }
    }
    /* Only states keep every digit of a sum, even of one that is not cut. */
    bool is_whole = root->kind == TERM_REDUCTION && reduction_is_whole(shapes, root->number);
    Division division = {0};
    if (partial || is_whole)
        division = (Division){0, at_merge.reductions & ~merged, at_merge.operands};
    uint32_t used = division.exported ? 0 : cut;
    for (int i = 0; cut && i < shapes->formula->reductions; i++) {
        uint32_t own = formula_axes_of(axes, reduced_term(shapes, i)) & cut;
        if (division.exported >> i & 1)
            used |= own;
        else if (!own && !(merged >> i & 1) &&
                 !are_small(axes, reduced_uses(shapes, i).operands, cut))
            division.culprits |= 1U << i;
    }
    if (cut & (axes->doubled | ~used) || !are_small(axes, division.stored, cut))
        division.culprits = partial ? partial : 1;
    return division;
}

CutEffect formula_cut_effect(const FormulaAxes *axes, uint32_t cut)
{
    const Shapes *shapes = axes->shapes;
    Division division = formula_divide(axes, cut);
    if (division.culprits)
        return (CutEffect){.kind = CUT_FORBIDDEN};
    double bytes = 0;
    FOR_EACH_BIT (reduction, division.exported)
        bytes += (double)shape_depth(reduced_shape(shapes, reduction), ~shapes->folded[reduction]) *
                 STATE_BYTES;
    return (CutEffect){division.exported ? CUT_INTO_STATES : CUT_INTO_BLOCKS, bytes};
}
