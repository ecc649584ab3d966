#include "kernels/work.h"

void sweep_simplify(Sweep *sweep, int inputs)
{
    View *views[MAX_INPUTS + 1] = {&sweep->output};
    for (int i = 0; i < inputs; i++)
        views[i + 1] = &sweep->input[i];
    Shape *size = &sweep->size;
    int rank = 0;
    for (int axis = 0; axis < size->rank; axis++) {
        int64_t extent = size->dim[axis];
        if (extent == 1)
            continue;
        bool merges = rank > 0;
        for (int i = 0; i <= inputs && merges; i++)
            merges = views[i]->stride[rank - 1] == views[i]->stride[axis] * extent;
        rank += !merges;
        size->dim[rank - 1] = merges ? size->dim[rank - 1] * extent : extent;
        for (int i = 0; i <= inputs; i++)
            views[i]->stride[rank - 1] = views[i]->stride[axis];
    }
    size->rank = rank;
}

Kind product_sum_kind(Kind element)
{
    return element == KIND_f32 || element == KIND_f64 ? element : KIND_Triple;
}

Features work_needs(const Work *work)
{
    Features needs = {.float32_subnormals =
                          work->has_products && work->products.element == KIND_f32};
    for (int i = 0; i < work->programs; i++)
        program_add_needs(&work->program[i], &needs);
    return needs;
}
