#include "pipeline/gemm/layout.h"

#include "core/sizes.h"

/* An operand as a stack of matrices, after its transposition. */
typedef struct {
    Shape stack;
    bool is_vector;
    bool depth_is_last; /* of the array's own axes */
    int64_t lines, depth;
} Matrices;

static void as_matrices(const Source *source, bool depth_is_last, Matrices *matrices)
{
    Shape shape = source_shape(source);
    *matrices = (Matrices){.stack = shape, .is_vector = shape.rank == 1, .lines = 1};
    matrices->depth_is_last = depth_is_last || matrices->is_vector;
    matrices->stack.rank = (int)max64(shape.rank - 2, 0);
    matrices->depth = shape.dim[shape.rank - 2 + matrices->depth_is_last];
    if (!matrices->is_vector)
        matrices->lines = shape.dim[shape.rank - 1 - matrices->depth_is_last];
}

static GemmSide side_of(Source *source, const Matrices *matrices, int stack_rank)
{
    GemmSide side = {source, axis_map_broadcast(&source->shape, source->reversed, stack_rank + 2),
                     matrices->depth_is_last, 1, 1};
    if (source->reversed && !matrices->is_vector) {
        axis_map_swap(&side.map, stack_rank, stack_rank + 1);
        side.along_depth = !side.along_depth;
    }
    return side;
}

/* Maps an array that broadcasts to the result into the space that has both matrix axes. */
static AxisMap map_like_result(const Shape *stored, bool reversed, const GemmLayout *layout,
                               bool has_rows, bool has_columns)
{
    AxisMap own = axis_map_broadcast(stored, reversed, layout->result.rank);
    AxisMap map = own;
    int rows = layout->stack.rank;
    map.rank = rows + 2;
    map.stored_axis[rows] = has_rows ? own.stored_axis[rows] : NO_AXIS;
    map.stored_axis[rows + 1] = has_columns ? own.stored_axis[rows + has_rows] : NO_AXIS;
    return map;
}

void gemm_layout(const GemmJob *job, GemmLayout *layout)
{
    Matrices a;
    Matrices b;
    as_matrices(job->a, !job->transpose_a, &a);
    as_matrices(job->b, job->transpose_b, &b);
    *layout = (GemmLayout){.stack = a.stack, .rows = a.lines, .columns = b.lines, .depth = a.depth};
    shape_broadcast(&layout->stack, &b.stack);
    layout->left = side_of(job->a, &a, layout->stack.rank);
    layout->right = side_of(job->b, &b, layout->stack.rank);
    bool is_complex = dtype_is_complex(job->a->dtype) || dtype_is_complex(job->b->dtype);
    layout->left.depth_parts = layout->right.depth_parts = 1 + dtype_is_complex(job->a->dtype);
    layout->right.line_parts = 1 + is_complex;
    layout->symmetric = !is_complex && job->a == job->b && a.depth_is_last == b.depth_is_last;

    layout->result = layout->stack;
    if (!a.is_vector)
        layout->result.dim[layout->result.rank++] = a.lines;
    if (!b.is_vector)
        layout->result.dim[layout->result.rank++] = b.lines;
    layout->result_map =
        map_like_result(&layout->result, false, layout, !a.is_vector, !b.is_vector);
    if (job->c)
        layout->addend_map =
            map_like_result(&job->c->shape, job->c->reversed, layout, !a.is_vector, !b.is_vector);
}

Box box_with_matrix(const Box *stack, int64_t first_start, int64_t first_size, int64_t second_start,
                    int64_t second_size)
{
    Box box = *stack;
    box.start[box.size.rank] = first_start;
    box.size.dim[box.size.rank++] = first_size;
    box.start[box.size.rank] = second_start;
    box.size.dim[box.size.rank++] = second_size;
    return box;
}
