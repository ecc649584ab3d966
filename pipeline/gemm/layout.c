#include "pipeline/gemm/layout.h"

#include "core/sizes.h"

#include <string.h>

/* An operand as a stack of matrices, after its transposition. */
typedef struct {
    Shape shape;
    Shape stack;
    bool is_vector;
    bool depth_is_last; /* of the array's own axes */
    int64_t lines, depth;
} Matrices;

static bool as_matrices(const Source *source, bool depth_is_last, Matrices *matrices, Error *error)
{
    Shape shape = source_shape(source);
    if (shape.rank == 0)
        return fail(error, ERROR_DATA, "%s: is a scalar, not a matrix; use multiply, or --alpha",
                    source->label);
    *matrices =
        (Matrices){.shape = shape, .stack = shape, .is_vector = shape.rank == 1, .lines = 1};
    matrices->depth_is_last = depth_is_last || matrices->is_vector;
    matrices->stack.rank = (int)max64(shape.rank - 2, 0);
    matrices->depth = shape.dim[shape.rank - 2 + matrices->depth_is_last];
    if (!matrices->is_vector)
        matrices->lines = shape.dim[shape.rank - 1 - matrices->depth_is_last];
    return true;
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

bool gemm_layout(const GemmJob *job, GemmLayout *layout, Error *error)
{
    Matrices a;
    Matrices b;
    if (!as_matrices(job->a, !job->transpose_a, &a, error) ||
        !as_matrices(job->b, job->transpose_b, &b, error))
        return false;
    *layout = (GemmLayout){.stack = a.stack, .rows = a.lines, .columns = b.lines, .depth = a.depth};
    if (a.depth != b.depth || !shape_broadcast(&layout->stack, &b.stack))
        return fail(error, ERROR_DATA, "cannot multiply %s (%s%s) by %s (%s%s): %s", job->a->label,
                    shape_text(&a.shape).text, job->transpose_a ? ", transposed" : "",
                    job->b->label, shape_text(&b.shape).text,
                    job->transpose_b ? ", transposed" : "",
                    a.depth != b.depth ? "the inner sizes differ; see --trans-a and --trans-b"
                                       : "their stacks do not broadcast together");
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
    if (job->c) {
        Shape addend = source_shape(job->c);
        Shape together = layout->result;
        if (!shape_broadcast(&together, &addend) || !shape_equal(&together, &layout->result))
            return fail(error, ERROR_DATA,
                        "%s: has shape %s, which does not broadcast to the product's %s",
                        job->c->label, shape_text(&addend).text, shape_text(&layout->result).text);
        layout->addend_map =
            map_like_result(&job->c->shape, job->c->reversed, layout, !a.is_vector, !b.is_vector);
    }
    return shape_check(&layout->result, "the result", error);
}

/* An operand's axes by their roles. `lines` and `depth` lie past the end of the stack's. */
typedef struct {
    Axes stack;
    const Axis *lines; /* NULL for a vector */
    const Axis *depth;
} Roles;

static void split_axes(const Source *source, bool depth_is_last, Roles *roles)
{
    Axes *stack = &roles->stack;
    axes_of_source(stack, source);
    bool is_vector = stack->rank == 1;
    stack->rank -= is_vector ? 1 : 2;
    roles->lines = is_vector ? NULL : &stack->axis[stack->rank + !depth_is_last];
    roles->depth = &stack->axis[stack->rank + (!is_vector && depth_is_last)];
}

static bool have_one_name(const Axis *a, const Axis *b)
{
    return a && axis_name(a) && axis_name(b) && strcmp(axis_name(a), axis_name(b)) == 0 &&
           strncmp(axis_name(a), "dim_", strlen("dim_")) != 0;
}

/* A square matrix that lacks its transposition shows only by its dimensions' names. If both have
 * the same two, the job may well be a power of a matrix. */
static bool check_depth(const GemmJob *job, const Roles *a, const Roles *b, Error *error)
{
    bool turns_a = have_one_name(a->lines, b->depth);
    bool turns_b = have_one_name(b->lines, a->depth);
    if (turns_a == turns_b || !axis_name(a->depth) || !axis_name(b->depth) ||
        have_one_name(a->depth, b->depth) || a->depth->extent == 1 ||
        job->pairing->rule == ALIGN_POSITION)
        return pairing_check_axis(job->pairing, a->depth, b->depth, error);
    return warnings_add(job->pairing->warnings, error,
                        "the product sums %s of %s against %s of %s, though both have %s; %s "
                        "--trans-%c, or give --align position",
                        axis_name(a->depth), job->a->label, axis_name(b->depth), job->b->label,
                        axis_name(turns_a ? b->depth : a->depth),
                        (turns_a ? job->transpose_a : job->transpose_b) ? "drop" : "add",
                        turns_a ? 'a' : 'b');
}

static bool broadcast_checked(const GemmJob *job, Axes *axes, const char *label, const Axes *other,
                              const char *other_label, Error *error)
{
    if (!axes_check_order(axes, label, other, other_label, error) ||
        (job->pairing && !pairing_check_broadcast(job->pairing, axes, other, error)))
        return false;
    axes_broadcast(axes, other);
    return true;
}

bool gemm_axes(const GemmJob *job, Axes *axes, Error *error)
{
    Roles a;
    Roles b;
    split_axes(job->a, !job->transpose_a, &a);
    split_axes(job->b, job->transpose_b, &b);
    *axes = a.stack;
    if (!broadcast_checked(job, axes, job->a->label, &b.stack, job->b->label, error))
        return false;
    if (a.lines)
        axes->axis[axes->rank++] = *a.lines;
    if (b.lines)
        axes->axis[axes->rank++] = *b.lines;
    Axes addend = {0};
    if (job->c)
        axes_of_source(&addend, job->c);
    return (!job->c ||
            broadcast_checked(job, axes, "the product", &addend, job->c->label, error)) &&
           (!job->pairing || check_depth(job, &a, &b, error));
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
