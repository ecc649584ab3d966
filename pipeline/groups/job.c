#include "pipeline/groups/job.h"

#include "kernels/reduction_finish.h"
#include "pipeline/pass/code.h"

static int last_reduced(const GroupJob *job)
{
    return 31 - __builtin_clz(job->reduced);
}

FoldExtents group_extents(const GroupJob *job, const Shape *size)
{
    FoldExtents extents = {1, 1, 1};
    for (int axis = 0; axis < size->rank; axis++)
        *(job->reduced >> axis & 1   ? &extents.depth
          : axis < last_reduced(job) ? &extents.outer
                                     : &extents.inner) *= size->dim[axis];
    return extents;
}

bool group_axes_are_adjacent(const GroupJob *job)
{
    for (int axis = __builtin_ctz(job->reduced); axis < last_reduced(job); axis++)
        if (!(job->reduced >> axis & 1) && job->shape.dim[axis] > 1)
            return false;
    return true;
}

Box group_labels_box(uint32_t reduced, const Box *box)
{
    Box own = {0};
    FOR_EACH_BIT (axis, reduced) {
        own.start[own.size.rank] = box->start[axis];
        own.size.dim[own.size.rank++] = box->size.dim[axis];
    }
    return own;
}

Box group_results_box(uint32_t reduced, const Box *box, int64_t first, int64_t groups)
{
    int place = __builtin_ctz(reduced);
    Box own = {0};
    for (int axis = 0; axis < box->size.rank; axis++) {
        if (axis != place && reduced >> axis & 1)
            continue;
        own.start[own.size.rank] = axis == place ? first : box->start[axis];
        own.size.dim[own.size.rank++] = axis == place ? groups : box->size.dim[axis];
    }
    return own;
}

static bool build_folding(GroupPrograms *code, const GroupJob *job, int64_t depth, Error *error)
{
    Expression expression = expression_begin(&code->folding, job->dtype, job->overflow);
    Edge weights = job->values;
    weights.formula = job->weights;
    Value argument[2] = {0};
    if (!edge_lower(&job->values, &expression, NULL, &argument[0], error) ||
        (job->weights && !edge_lower(&weights, &expression, NULL, &argument[1], error)))
        return false;
    code->state = reduction_fold(&expression, job->rule, argument, depth, false, TAG_POSITION);
    code->folding.subject = "a value";
    program_prune(&code->folding);
    return check_constants(&expression, error);
}

bool group_code_finish(GroupPrograms *code, const GroupJob *job, int64_t depth, Error *error)
{
    code->state.is_grouped = true;
    Program *program = &code->finishing;
    Expression expression = expression_begin(program, job->dtype, OVERFLOW_ERROR);
    Value value =
        reduction_round(&expression, &code->state,
                        reduction_finish(&expression, &code->state, &code->folding, NULL, depth));
    Reducer reducer = job->rule.reducer;
    bool needs_element =
        reducer >= REDUCER_MIN && reducer <= REDUCER_ARGMAX && !dtype_is_float(value.dtype);
    code->refuses_empty = needs_element && !job->allows_empty;
    /* An empty state stands for a number that the result's type may not hold. */
    if (needs_element && job->allows_empty && value.dtype != DTYPE_BOOL)
        value = expression_where(&expression, reduction_members(&expression, &code->folding), value,
                                 expression_integer(&expression, 0));
    expression.output = holding_dtype(value);
    code->result = store_exactly(&expression, value);
    code->nominal = expression.output && code->result != value.dtype ? value.dtype : DTYPE_NONE;
    code->needs_members = code->refuses_empty;
    for (int i = 0; i < program->inputs; i++)
        code->needs_members |= program->input[i].tag / MOST_FOLD_WORDS == code->folding.outputs;
    return check_constants(&expression, error);
}

/* Whether a node is a source's elements, in the order of an array of that shape. */
static bool lies_ready(const Program *program, int node, const Edge *edge, const Shape *shape,
                       Folded *folded)
{
    if (program->node[node].op != OP_INPUT)
        return false;
    *folded = (Folded){true, program->input[program->node[node].argument[0]].tag};
    const Source *source = edge->source[folded->number];
    return !source->reversed && shape_equal(&source->shape, shape);
}

static Folded place(Program *program, int node, const Edge *edge, const Shape *shape, bool borrows)
{
    Folded folded;
    if (borrows && lies_ready(program, node, edge, shape, &folded))
        return folded;
    return (Folded){false, program_output(program, (Output){.node = node, .second = NO_NODE})};
}

static int keep_load(GroupPrograms *code)
{
    program_prune(&code->load[code->loads]);
    return code->load[code->loads].outputs > 0 ? code->loads++ : NO_LOAD;
}

static bool load_labels(GroupPrograms *code, const GroupJob *job, bool borrows, Error *error)
{
    Program *program = &code->load[code->loads];
    Expression expression = expression_begin(program, job->dtype, job->overflow);
    Value value = {0};
    if (!edge_lower(&job->labels, &expression, NULL, &value, error))
        return false;
    Shape shape = group_labels_box(job->reduced, &(Box){.size = job->shape}).size;
    code->label = place(program, value.node, &job->labels, &shape, borrows || job->known);
    program->subject = "a value";
    code->loads_labels = keep_load(code);
    return true;
}

void group_code_load(GroupPrograms *code, const GroupJob *job, bool borrows)
{
    Program *program = code->load;
    *program = code->folding;
    program->outputs = code->loads = 0;
    for (int i = 0; i < code->folding.outputs; i++) {
        const Output *output = &code->folding.output[i];
        int node[] = {output->node, output->second == NO_NODE ? output->node : output->second};
        for (int k = 0; k < 2; k++)
            code->value[i][k] = place(program, node[k], &job->values, &job->shape,
                                      borrows && group_axes_are_adjacent(job));
    }
    code->loads_values = keep_load(code);
    /* group_code_build has found any error. */
    load_labels(code, job, borrows, &(Error){0});
}

bool group_code_build(GroupPrograms *code, const GroupJob *job, Error *error)
{
    int64_t depth = shape_depth(&job->whole, job->reduced);
    code->loads = 0;
    if (!load_labels(code, job, false, error) || !build_folding(code, job, depth, error) ||
        !group_code_finish(code, job, depth, error))
        return false;
    group_code_load(code, job, true);
    return true;
}
