#include "pipeline/gemm/layout.h"

#include "core/sizes.h"

/* An operand as a stack of matrices, after its transposition. */
typedef struct {
    Shape stack;
    bool is_vector;
    bool depth_is_last; /* of the array's own axes */
    int64_t lines, depth;
} Matrices;

static void as_matrices(const Edge *side, bool depth_is_last, Matrices *matrices)
{
    Shape shape = edge_side_shape(side);
    *matrices = (Matrices){.stack = shape, .is_vector = shape.rank == 1, .lines = 1};
    matrices->depth_is_last = depth_is_last || matrices->is_vector;
    matrices->stack.rank = (int)max64(shape.rank - 2, 0);
    matrices->depth = shape.dim[shape.rank - 2 + matrices->depth_is_last];
    if (!matrices->is_vector)
        matrices->lines = shape.dim[shape.rank - 1 - matrices->depth_is_last];
}

static void map_side(GemmSide *side, const Edge *edge, const Matrices *matrices, int stack_rank)
{
    MappedEdge *load = &side->load;
    load->edge = *edge;
    load->shape = edge_side_shape(edge);
    load->map = index_map_broadcast(&load->shape, false, stack_rank + 2);
    for (int i = 0; i < edge->sources; i++) {
        const Source *source = edge->source[i];
        load->source_map[i] = index_map_broadcast(&source->shape, source->reversed, stack_rank + 2);
        if (shape_elements(&source->shape) > shape_elements(&edge->source[side->largest]->shape))
            side->largest = i;
    }
    bool is_turned = edge->source[side->largest]->reversed && !matrices->is_vector;
    for (int i = 0; is_turned && i < edge->sources; i++)
        index_map_swap(&load->source_map[i], stack_rank, stack_rank + 1);
    if (is_turned)
        index_map_swap(&load->map, stack_rank, stack_rank + 1);
    side->along_depth = matrices->depth_is_last != is_turned;
    side->line_parts = side->depth_parts = 1;
}

/* Maps an array that broadcasts to the result into the space that has both matrix axes. */
static IndexMap map_like_result(const Shape *stored, bool reversed, const GemmLayout *layout,
                                bool has_rows, bool has_columns)
{
    IndexMap own = index_map_broadcast(stored, reversed, layout->store.shape.rank);
    int rows = layout->stack.rank;
    IndexMap to_result = index_map_identity(rows);
    index_map_add_axis(&to_result, has_rows ? rows : NO_AXIS, 1);
    index_map_add_axis(&to_result, has_columns ? rows + has_rows : NO_AXIS, 1);
    return index_map_compose(&to_result, &own);
}

void gemm_layout(const GemmJob *job, GemmLayout *layout)
{
    Matrices a;
    Matrices b;
    as_matrices(&job->a, !job->transpose_a, &a);
    as_matrices(&job->b, job->transpose_b, &b);
    *layout = (GemmLayout){.stack = a.stack, .rows = a.lines, .columns = b.lines, .depth = a.depth};
    shape_broadcast(&layout->stack, &b.stack);
    map_side(&layout->left, &job->a, &a, layout->stack.rank);
    map_side(&layout->right, &job->b, &b, layout->stack.rank);
    bool is_complex = dtype_is_complex(job->a_type.dtype) || dtype_is_complex(job->b_type.dtype);
    layout->left.depth_parts = layout->right.depth_parts = 1 + dtype_is_complex(job->a_type.dtype);
    layout->right.line_parts = 1 + is_complex;
    layout->symmetric =
        !is_complex && edges_are_equal(&job->a, &job->b) && a.depth_is_last == b.depth_is_last;

    MappedEdge *store = &layout->store;
    store->edge = job->store;
    store->shape = layout->stack;
    if (!a.is_vector)
        store->shape.dim[store->shape.rank++] = a.lines;
    if (!b.is_vector)
        store->shape.dim[store->shape.rank++] = b.lines;
    store->map = map_like_result(&store->shape, false, layout, !a.is_vector, !b.is_vector);
    for (int i = 0; i < job->store.sources; i++) {
        const Source *source = job->store.source[i];
        store->source_map[i] =
            map_like_result(&source->shape, source->reversed, layout, !a.is_vector, !b.is_vector);
    }
}

bool edge_source_is_full(const MappedEdge *mapped, int source)
{
    return shape_elements(&mapped->edge.source[source]->shape) == shape_elements(&mapped->shape);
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

int64_t edge_element_bytes(const MappedEdge *mapped, bool only_full)
{
    int64_t bytes = 0;
    for (int i = 0; i < mapped->edge.sources; i++)
        if (!only_full || edge_source_is_full(mapped, i))
            bytes += dtype_size(mapped->edge.source[i]->dtype);
    return bytes;
}
