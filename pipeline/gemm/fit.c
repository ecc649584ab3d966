#include "pipeline/gemm/fit.h"

#include "core/sizes.h"
#include "pipeline/gemm/buffers.h"
#include "pipeline/gemm/tile_blocks.h"

/* The share of the engine's memory that its kernels get for working copies. */
enum { SCRATCH_SHARE = 8 };

/* A tile that holds a whole product may take so many times the bytes of a transfer, and one part in
 * so many of the largest tile, which leaves slots for many threads. */
enum { OWNING_TILE_FACTOR = 16, OWNING_TILE_SHARE = 4 };
/* In elements: runs that are cheap to write to an output. */
enum { SHORTEST_WRITE = 4096 };

/* More would balance unequal devices better, but load the panels more often. */
enum { BLOCKS_PER_DEVICE = 4 };

static bool has_stream(const MappedEdge *mapped)
{
    bool found = false;
    for (int i = 0; i < mapped->edge.sources; i++)
        found |= mapped->edge.source[i]->sequential;
    return found;
}

/* Along the last axis of a map's space or the one before it; 0 if there are no chunks. */
static int64_t matrix_chunk(const IndexMap *map, const Shape *chunks, bool last)
{
    Shape mapped = index_map_chunks(map, chunks);
    return mapped.rank ? mapped.dim[mapped.rank - 2 + last] : 0;
}

static BlockSide block_side(const GemmSide *side)
{
    const MappedEdge *load = &side->load;
    /* Cutting chunks costs the most, so a full source that has them decides. */
    int lead = side->largest;
    for (int i = 0; i < load->edge.sources && load->edge.source[lead]->storage.chunks.rank == 0;
         i++)
        lead = edge_source_is_full(load, i) ? i : lead;
    const Shape *chunks = &load->edge.source[lead]->storage.chunks;
    return (BlockSide){max64(edge_element_bytes(load, true), 1), side->along_depth,
                       has_stream(load),
                       matrix_chunk(&load->source_map[lead], chunks, !side->along_depth),
                       matrix_chunk(&load->source_map[lead], chunks, side->along_depth)};
}

static int64_t wanted_blocks(const Budget *budget)
{
    return budget->devices > 1 ? BLOCKS_PER_DEVICE * budget->devices : 1;
}

BlockProblem gemm_pose_blocks(const Gemm *self, const Sink *sink, const Budget *budget,
                              int64_t memory)
{
    const GemmLayout *layout = &self->schedule.layout;
    Kind element = self->base.work.products.element;
    BlockProblem problem = {
        .rows = layout->rows,
        .columns = layout->columns,
        .depth = max64(layout->depth, 1),
        .left = block_side(&layout->left),
        .right = block_side(&layout->right),
        .symmetric = layout->symmetric,
        .output_in_order = sink->sequential || has_stream(&layout->store),
        .output_chunk_rows = matrix_chunk(&layout->store.map, &sink->chunks, false),
        .output_chunk_columns = matrix_chunk(&layout->store.map, &sink->chunks, true),
        .element_size = (int64_t)kind_size(element) * layout->left.depth_parts,
        .sum_size = gemm_sum_size(self),
        .memory = memory,
        .largest_buffer = budget->largest_buffer,
        .spare_host = shape_elements(&layout->stack) == 1 ? budget->spare_host : 0,
        .doubles_right = layout->right.line_parts == 2,
        .order = self->order,
    };
    /* Cutting a symmetric product doubles its work, which two devices would not make up for. */
    if (!layout->symmetric || budget->devices > 2)
        problem.wanted_blocks = divide_up(wanted_blocks(budget), shape_elements(&layout->stack));
    return problem;
}

/* Spools the streams edge by edge, B's first, until some blocks fit. */
static bool settle_blocks(Gemm *self, const Sink *sink, const Budget *budget, int64_t memory,
                          Error *error)
{
    static const int ORDER[] = {PROGRAM_RIGHT, PROGRAM_LEFT, PROGRAM_EMIT};
    for (int i = 0;; i++) {
        BlockProblem problem = gemm_pose_blocks(self, sink, budget, memory);
        if (choose_blocks(&problem, &self->schedule.blocks))
            return true;
        if (i == COUNT_OF(ORDER))
            return fail(error, ERROR_UNAVAILABLE,
                        "no block of the product fits; raise --memory or --device-memory");
        if (!edge_spool(&gemm_edge(&self->schedule.layout, ORDER[i])->edge, error))
            return false;
    }
}

static bool should_spool_result(const Gemm *self, const Sink *sink, const Budget *budget,
                                int64_t memory)
{
    BlockProblem problem = gemm_pose_blocks(self, sink, budget, memory);
    return sink->sequential && !has_stream(&self->schedule.layout.store) &&
           output_order_is_dear(&problem, dtype_size(sink->dtype));
}

static Shape stack_block_of(const GemmLayout *layout, int64_t count)
{
    return choose_tile(&layout->stack, &(TileConstraints){.target = count, .limit = count});
}

/* Small matrices go several at a time. */
static Shape choose_stack_block(const GemmSchedule *schedule, const Budget *budget, int64_t memory)
{
    const GemmLayout *layout = &schedule->layout;
    const Blocks *blocks = &schedule->blocks;
    bool whole = blocks->rows == layout->rows && blocks->columns == layout->columns &&
                 blocks->depth >= layout->depth;
    int64_t bytes = min64(min64(memory, budget->largest_buffer), 8 * budget->chunk_bytes);
    int64_t count = whole ? max64(bytes / blocks->bytes, 1) : 1;
    return stack_block_of(
        layout, min64(count, divide_up(shape_elements(&layout->stack), wanted_blocks(budget))));
}

static int64_t owning_tile_limit(const Budget *budget)
{
    return min64(
        min64(OWNING_TILE_FACTOR * budget->chunk_bytes, budget->largest_tile / OWNING_TILE_SHARE),
        MAX_LAUNCH_ELEMENTS);
}

static bool has_chunks(const Plan *plan, const Sink *sink)
{
    bool found = sink->chunks.rank > 0;
    for (int i = 0; i < plan->sources; i++)
        found |= plan->source[i]->storage.chunks.rank > 0;
    return found;
}

/* Gives each tile some whole matrices of a stack, or else a block of one long product. */
static bool settle_side_by_side(Gemm *self, const Sink *sink, const Budget *budget, int64_t memory)
{
    GemmSchedule *schedule = &self->schedule;
    const GemmLayout *layout = &schedule->layout;
    Blocks *blocks = &schedule->blocks;
    if (budget->on_device || layout->depth == 0)
        return false;
    BlockProblem problem = gemm_pose_blocks(self, sink, budget, memory);
    TileBytes bytes = {budget->chunk_bytes, owning_tile_limit(budget),
                       sink->is_temporary ? 1 : SHORTEST_WRITE, sink->keeps_little};
    *blocks = whole_tile_block(&problem);
    schedule->stack_block =
        stack_block_of(layout, max64(min64(bytes.target, bytes.limit / 2) / blocks->bytes, 1));
    if (blocks->bytes <= bytes.limit && !has_chunks(&self->base, sink) &&
        tile_count(&layout->stack, &schedule->stack_block) >= FEWEST_TILES_SIDE_BY_SIDE) {
        blocks->owns_left &=
            shape_elements(&layout->left.load.shape) > layout->rows * layout->depth;
        blocks->owns_right &=
            shape_elements(&layout->right.load.shape) > layout->columns * layout->depth;
        return true;
    }
    schedule->stack_block = stack_block_of(layout, 1);
    return choose_tile_blocks(&problem, bytes, blocks);
}

/* The blocks were chosen by their panels, and a slot may need far more for the work around those.
 */
static bool arrange_side_by_side(Gemm *self, const Sink *sink, const Budget *budget, int64_t memory)
{
    if (!settle_side_by_side(self, sink, budget, memory))
        return false;
    gemm_arrange_buffers(self, sink, budget);
    const RingSize *slot = &self->base.slot;
    int64_t encoded = slot->output_bytes / dtype_size(sink->dtype) * sink->encoded_bytes;
    return slot->input_bytes + slot->output_bytes + encoded <=
           min64(2 * owning_tile_limit(budget), budget->largest_tile);
}

bool gemm_fit(Gemm *self, const Sink *sink, const Budget *budget, Error *error)
{
    Plan *plan = &self->base;
    int64_t memory = budget->resident - budget->resident / SCRATCH_SHARE;
    plan->wants_seekable_sink = false;
    plan->work.products.side_by_side = arrange_side_by_side(self, sink, budget, memory);
    if (plan->work.products.side_by_side)
        return true;
    if (!settle_blocks(self, sink, budget, memory, error))
        return false;
    plan->wants_seekable_sink = should_spool_result(self, sink, budget, memory);
    if (plan->wants_seekable_sink)
        return true;
    self->schedule.stack_block = choose_stack_block(&self->schedule, budget, memory);
    gemm_arrange_buffers(self, sink, budget);
    return true;
}
