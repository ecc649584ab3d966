#include "kernels/work.h"

#include "core/sizes.h"

/* Lists the views, and returns how many there are. */
static int list_views(ProgramLaunch *launch, int inputs, View *views[MAX_INPUTS + 2])
{
    views[0] = &launch->output;
    views[1] = &launch->place;
    for (int i = 0; i < inputs; i++)
        views[i + 2] = &launch->input[i];
    return inputs + 2;
}

static void merge_axes(ProgramLaunch *launch, int inputs)
{
    View *views[MAX_INPUTS + 2];
    int count = list_views(launch, inputs, views);
    Shape *size = &launch->size;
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

void launch_simplify(ProgramLaunch *launch, int inputs)
{
    shape_strides(&launch->size, launch->place.stride);
    merge_axes(launch, inputs);
}

bool launch_only_moves(const ProgramLaunch *launch, const Program *program)
{
    return program_only_copies(program) &&
           (launch->size.rank == 0 || (launch->size.rank == 1 && launch->input[0].stride[0] == 1 &&
                                       launch->output.stride[0] == 1));
}

static void permute(int64_t *values, const int *order, int rank)
{
    int64_t old[MAX_RANK];
    memcpy(old, values, (size_t)rank * sizeof *values);
    for (int axis = 0; axis < rank; axis++)
        values[axis] = old[order[axis]];
}

void launch_order_for_folding(ProgramLaunch *launch, int inputs, bool kept_inside)
{
    enum { OUTER, DEPTH, INNER };
    const int64_t *stride = launch->output.stride;
    int rank = launch->size.rank;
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
    for (int i = list_views(launch, inputs, views) - 1; i >= 0; i--)
        permute(views[i]->stride, order, rank);
    permute(launch->size.dim, order, rank);
    merge_axes(launch, inputs);
}

FoldExtents launch_fold_extents(const ProgramLaunch *launch)
{
    FoldExtents extents = {1, 1, 1};
    for (int axis = launch->size.rank - 1; axis >= 0; axis--) {
        int64_t *run = extents.depth > 1 ? &extents.outer : &extents.inner;
        *(launch->output.stride[axis] ? run : &extents.depth) *= launch->size.dim[axis];
    }
    return extents;
}

int64_t launch_output_offset(const ProgramLaunch *launch, const Program *program, int output)
{
    FoldExtents extents = launch_fold_extents(launch);
    int64_t elements = extents.outer * extents.inner * max64(launch->copies, 1);
    return launch->output.offset + program_output_offset(program, output, elements);
}

bool copy_describe(Copy *copy, const Placement *placement, const Box *box, int element_size)
{
    int64_t elements = shape_elements(&box->size);
    if (!placement->buffer || elements <= 0 || elements > MAX_LAUNCH_ELEMENTS)
        return false;
    *copy = (Copy){placement->buffer, 0, element_size, .first = placement->first};
    int64_t back = 0;
    int64_t ahead = 0;
    for (int axis = 0; axis < box->size.rank; axis++) {
        int64_t extent = box->size.dim[axis];
        int64_t stride = placement->stride[axis];
        copy->first += box->start[axis] * stride;
        *(stride < 0 ? &back : &ahead) += (extent - 1) * stride;
        if (extent == 1)
            continue;
        if (copy->rank == 0 || copy->stride[copy->rank - 1] != stride * extent) {
            if (copy->rank == MAX_COPY_RANK)
                return false;
            copy->extent[copy->rank++] = 1;
        }
        copy->extent[copy->rank - 1] *= extent;
        copy->stride[copy->rank - 1] = stride;
    }
    return copy->first + back >= 0 && copy->first + ahead < copy->held->bytes / element_size;
}

int64_t copy_bytes(const Copy *copy)
{
    int64_t bytes = copy->element_size;
    for (int axis = 0; axis < copy->rank; axis++)
        bytes *= copy->extent[axis];
    return bytes;
}

Launch *step_add(Step *step, LaunchKind kind)
{
    Launch *launch = &step->launch[step->launches++];
    launch->kind = kind;
    return launch;
}

ProgramLaunch *step_add_program(Step *step, int program)
{
    ProgramLaunch *launch = &step_add(step, LAUNCH_PROGRAM)->program;
    launch->program = program;
    launch->copies = 1;
    launch->merges_copies = false;
    return launch;
}

Kind product_sum_kind(Kind element)
{
    return element == KIND_u64 ? KIND_Triple : element == KIND_u8 ? KIND_f64 : element;
}

void work_add_needs(const Work *work, Features *needs)
{
    needs->float64 |= work->has_products && product_sum_kind(work->products.element) == KIND_f64;
    for (int i = 0; i < work->transforms; i++)
        needs->float64 |= work->transform[i].precision == DTYPE_FLOAT64;
    for (int i = 0; i < work->routines; i++)
        features_add(needs, work->routine[i]->needs);
    for (int i = 0; i < work->programs; i++)
        program_add_needs(&work->program[i], needs);
}
