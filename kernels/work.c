#include "kernels/work.h"

#include "core/sizes.h"

/* Lists the views, and returns how many there are. */
static int list_views(Sweep *sweep, int inputs, View *views[MAX_INPUTS + 2])
{
    views[0] = &sweep->output;
    views[1] = &sweep->place;
    for (int i = 0; i < inputs; i++)
        views[i + 2] = &sweep->input[i];
    return inputs + 2;
}

static void merge_axes(Sweep *sweep, int inputs)
{
    View *views[MAX_INPUTS + 2];
    int count = list_views(sweep, inputs, views);
    Shape *size = &sweep->size;
    int rank = 0;
    for (int axis = 0; axis < size->rank; axis++) {
        int64_t extent = size->dim[axis];
        if (extent == 1)
            continue;
        bool merges = rank > 0;
        for (int i = 0; i < count && merges; i++)
            merges = views[i]->stride[rank - 1] == views[i]->stride[axis] * extent;
        rank += !merges;
        size->dim[rank - 1] = merges ? size->dim[rank - 1] * extent : extent;
        for (int i = 0; i < count; i++)
            views[i]->stride[rank - 1] = views[i]->stride[axis];
    }
    size->rank = rank;
}

void sweep_simplify(Sweep *sweep, int inputs)
{
    shape_strides(&sweep->size, sweep->place.stride);
    merge_axes(sweep, inputs);
}

static void permute(int64_t *values, const int *order, int rank)
{
    int64_t old[MAX_RANK];
    memcpy(old, values, (size_t)rank * sizeof *values);
    for (int axis = 0; axis < rank; axis++)
        values[axis] = old[order[axis]];
}

void sweep_order_for_folding(Sweep *sweep, int inputs, bool kept_inside)
{
    enum { OUTER, DEPTH, INNER };
    const int64_t *stride = sweep->output.stride;
    int rank = sweep->size.rank;
    int last_folded = rank - 1;
    while (last_folded >= 0 && stride[last_folded] != 0)
        last_folded--;
    int order[MAX_RANK] = {0};
    int placed = 0;
    for (int run = OUTER; run <= INNER; run++)
        for (int axis = 0; axis < rank; axis++)
            if (run == (!stride[axis] ? DEPTH : kept_inside || axis > last_folded ? INNER : OUTER))
                order[placed++] = axis;
    View *views[MAX_INPUTS + 2];
    for (int i = list_views(sweep, inputs, views) - 1; i >= 0; i--)
        permute(views[i]->stride, order, rank);
    permute(sweep->size.dim, order, rank);
    merge_axes(sweep, inputs);
}

FoldExtents sweep_fold_extents(const Sweep *sweep)
{
    FoldExtents extents = {1, 1, 1};
    for (int axis = sweep->size.rank - 1; axis >= 0; axis--) {
        int64_t *run = extents.depth > 1 ? &extents.outer : &extents.inner;
        *(sweep->output.stride[axis] ? run : &extents.depth) *= sweep->size.dim[axis];
    }
    return extents;
}

int64_t sweep_output_offset(const Sweep *sweep, const Program *program, int output)
{
    FoldExtents extents = sweep_fold_extents(sweep);
    int64_t elements = extents.outer * extents.inner * max64(sweep->copies, 1);
    return sweep->output.offset + program_output_offset(program, output, elements);
}

Kind product_sum_kind(Kind element)
{
    return element == KIND_f32 || element == KIND_f64 ? element : KIND_Triple;
}

void work_add_needs(const Work *work, Features *needs)
{
    needs->float32_subnormals |= work->has_products && work->products.element == KIND_f32;
    needs->float64 |= work->transforms.dtype == DTYPE_COMPLEX128;
    for (int i = 0; i < work->programs; i++)
        program_add_needs(&work->program[i], needs);
}
