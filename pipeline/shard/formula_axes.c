#include "pipeline/shard/formula_axes.h"

#include "core/sizes.h"

#include <stdlib.h>

/* An array that every shard, or the merge, reads whole is at most one part in so many of the job.
 */
enum { WHOLE_ARRAY_SHARE = 4 };
/* Roughly, for each result. */
enum { STATE_BYTES = 16 };

_Static_assert((int)MAX_OPERANDS <= (int)MAX_CUT_ARRAYS, "each operand is an array of the cut");

/* A forest over the axes of all terms, in which those that are one axis of the job share a root. */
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

/* Whether the job's axis with this root is one that a spanning term needs whole. */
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
    while (--count > UNCUT && roots[count] != root) {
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
static void number_axes(const Forest *forest, FormulaAxes *axes, CutProblem *problem)
{
    const Shapes *shapes = axes->shapes;
    int roots[MAX_CUT_AXES];
    int operand_term[MAX_OPERANDS] = {0};
    uint32_t taken = 0;
    for (int term; (term = largest_operand(shapes, taken)) != NO_TERM;) {
        const Source *source = shapes->operand[shapes->formula->term[term].number];
        taken |= shapes->uses[term].operands;
        operand_term[problem->arrays] = term;
        problem->source[problem->arrays++] = source;
        for (int stored = 0; stored < source->shape.rank && problem->axes < MAX_CUT_AXES;
             stored++) {
            int root = find_root(forest, term, source_stored_axis(source, stored));
            if (source->shape.dim[stored] <= 1 || find_among(roots, problem->axes, root) != UNCUT ||
                is_spanned(forest, root))
                continue;
            roots[problem->axes] = root;
            problem->extent[problem->axes++] = source->shape.dim[stored];
        }
    }
    for (int term = 0; term < shapes->formula->terms; term++) {
        uint64_t seen = 0;
        for (int own = 0; own < shapes->shape[term].rank; own++) {
            int axis = find_among(roots, problem->axes, find_root(forest, term, own));
            uint64_t bit = axis == UNCUT ? 0 : UINT64_C(1) << axis;
            axes->along[term].axis[own] = axis;
            axes->doubled |= seen & bit;
            seen |= bit;
        }
    }
    for (int i = 0; i < problem->arrays; i++)
        problem->along[i] = axes->along[operand_term[i]];
}

static CutEffect effect(const void *context, uint64_t cut)
{
    const FormulaAxes *axes = context;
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

bool formula_axes_find(FormulaAxes *axes, CutProblem *problem, Error *error)
{
    size_t nodes = (size_t)axes->shapes->formula->terms * MAX_RANK;
    Forest forest = {axes->shapes, allocate(nodes * sizeof(int), error)};
    if (!forest.parent)
        return false;
    grow(&forest);
    number_axes(&forest, axes, problem);
    free(forest.parent);
    problem->result_along = axes->along[axes->root];
    problem->effect = effect;
    problem->context = axes;
    return true;
}

static uint64_t axes_among(const FormulaAxes *axes, int term, uint32_t own_axes)
{
    uint64_t found = 0;
    for (int own = 0; own < axes->shapes->shape[term].rank; own++)
        if (own_axes >> own & 1 && axes->along[term].axis[own] != UNCUT)
            found |= UINT64_C(1) << axes->along[term].axis[own];
    return found;
}

uint64_t formula_axes_of(const FormulaAxes *axes, int term)
{
    return axes_among(axes, term, UINT32_MAX);
}

static bool are_small(const FormulaAxes *axes, uint32_t operands, uint64_t cut)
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

Division formula_divide(const FormulaAxes *axes, uint64_t cut)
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
        } else if (axes_among(axes, reduced_term(shapes, i), shapes->folded[i]) & cut) {
            partial |= 1U << i;
        }
    }
    /* Only states keep every digit of a sum, even of one that is not cut. */
    bool is_whole = root->kind == TERM_REDUCTION && reduction_is_whole(shapes, root->number);
    Division division = {0};
    if (partial || is_whole)
        division = (Division){0, at_merge.reductions & ~merged, at_merge.operands};
    uint64_t used = division.exported ? 0 : cut;
    for (int i = 0; cut && i < shapes->formula->reductions; i++) {
        uint64_t own = formula_axes_of(axes, reduced_term(shapes, i)) & cut;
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

uint32_t formula_find_culprits(const FormulaAxes *axes, const CutProblem *problem)
{
    /* Of any axis, and of those that the chunks let be cut. */
    uint32_t culprits[2] = {0};
    bool is_allowed[2] = {false, false};
    for (int axis = problem->axes - 1; axis >= 0; axis--) {
        uint32_t own = formula_divide(axes, UINT64_C(1) << axis).culprits;
        for (int kind = 0; kind <= cut_is_possible(problem, axis); kind++) {
            is_allowed[kind] |= !own;
            culprits[kind] = own ? own : culprits[kind];
        }
    }
    return !is_allowed[1] && culprits[1] ? culprits[1] : is_allowed[0] ? 0 : culprits[0];
}
