#include "pipeline/gemm/space.h"

#include "core/sizes.h"
#include "pipeline/gemm/layout.h"
#include "pipeline/gemm/sums.h"
#include "pipeline/shard/product_sums.h"

/* After the stack's axes. */
enum { ROWS, COLUMNS, DEPTH };

/* So many multiply-adds take about as long as moving a byte. */
enum { TERMS_PER_BYTE = 64 };

/* From the space of an edge's panel or block to the product's. */
static IndexMap place_edge(const GemmLayout *layout, const MappedEdge *mapped)
{
    int stack = layout->stack.rank;
    int last[2] = {ROWS, COLUMNS};
    if (mapped != &layout->store) {
        bool is_left = mapped == &layout->left.load;
        bool along_depth = is_left ? layout->left.along_depth : layout->right.along_depth;
        last[!along_depth] = is_left ? ROWS : COLUMNS;
        last[along_depth] = DEPTH;
    }
    IndexMap map = index_map_identity(stack);
    map.source_rank = (int)min64(stack + DEPTH + 1, MAX_RANK);
    for (int i = 0; i < 2; i++)
        index_map_add_axis(&map, stack + last[i] < MAX_RANK ? stack + last[i] : NO_AXIS, 1);
    return map;
}

/* From the axes of an edge's value, or with its map from a source's stored ones, to the space's. */
static IndexMap along(const GemmLayout *layout, const MappedEdge *mapped, const IndexMap *map)
{
    IndexMap to_edge = index_map_inverse(map);
    IndexMap to_space = place_edge(layout, mapped);
    return index_map_compose(&to_edge, &to_space);
}

static void add_sources(Space *space, const GemmLayout *layout, const MappedEdge *mapped)
{
    for (int i = 0; i < mapped->edge.sources; i++) {
        Source *source = mapped->edge.source[i];
        IndexMap storage = source_storage_map(source);
        IndexMap stored = along(layout, mapped, &mapped->source_map[i]);
        space->array[space->arrays++] =
            (SpaceArray){source, index_map_compose(&storage, &stored), NULL};
    }
}

void gemm_describe(const GemmJob *job, Space *space)
{
    GemmLayout layout;
    gemm_layout(job, &layout);
    space->shape = layout.stack;
    space_add_axis(space, layout.rows);
    space_add_axis(space, layout.columns);
    space_add_axis(space, layout.depth);
    add_sources(space, &layout, &layout.left.load);
    add_sources(space, &layout, &layout.right.load);
    add_sources(space, &layout, &layout.store);
    space->result = along(&layout, &layout.store, &layout.store.map);
    space->point_bytes = 1.0 / TERMS_PER_BYTE;
}

CutEffect gemm_cut_effect(const GemmJob *job, uint32_t axes)
{
    GemmLayout layout;
    gemm_layout(job, &layout);
    if (!((uint64_t)axes >> (layout.stack.rank + DEPTH) & 1))
        return (CutEffect){.kind = CUT_INTO_BLOCKS};
    GemmSums sums = gemm_sums(job, layout.depth);
    /* A merge would round the sums before it used them. */
    if (gemm_keeps_integers(job, sums))
        return (CutEffect){.kind = CUT_FORBIDDEN};
    int size = kind_size(accumulator_kind(sums.kind, sums.dtype));
    return (CutEffect){CUT_INTO_STATES, (double)shape_elements(&layout.store.shape) * size};
}

/* Takes the edge's windows from `*window` on, and returns the box of its value. */
static Box narrow_edge(Edge *edge, const GemmLayout *layout, const MappedEdge *mapped,
                       const Box *box, Source *const **window)
{
    IndexMap value = along(layout, mapped, &mapped->map);
    Box own = space_box(box, &value, &mapped->shape);
    memcpy(edge->origin, own.start, sizeof edge->origin);
    for (int i = 0; i < edge->sources; i++)
        edge->source[i] = *(*window)++;
    return own;
}

/* The merge does the store, whose operand 0 is the sums. */
static void leave_store(GemmJob *job, Remainder *remainder)
{
    Edge *store = &job->store;
    *remainder = (Remainder){
        false,         store->formula,     store->formula->terms - 1, job->dtype,
        job->overflow, 1 + store->sources, .stored = UINT32_MAX,      .produced = PRODUCT_OPERAND};
    for (int i = 0; i < store->sources; i++)
        remainder->operand[1 + i] = store->source[i];
    store->sources = 0;
    job->keeps_sums = true;
}

void gemm_narrow(GemmJob *job, const Narrowing *narrowing, PartArray *sums)
{
    GemmLayout layout;
    gemm_layout(job, &layout);
    GemmSums held = gemm_sums(job, layout.depth);
    job->whole_depth = layout.depth;
    if (narrowing->remainder)
        leave_store(job, narrowing->remainder);
    const Box *box = &narrowing->box;
    Source *const *window = narrowing->window;
    narrow_edge(&job->a, &layout, &layout.left.load, box, &window);
    narrow_edge(&job->b, &layout, &layout.right.load, box, &window);
    Box place = narrow_edge(&job->store, &layout, &layout.store, box, &window);
    if (narrowing->remainder)
        *sums = product_sums_array(held.dtype, held.kind, layout.depth, &place,
                                   box->size.dim[layout.stack.rank + DEPTH]);
}
