#include "pipeline/gemm/tile_blocks.h"

#include "core/sizes.h"

/* BLAS packs the resident side again for each tile, and partial sums are added again for each. That
 * is little once the cut edge is this long, or so many times the narrow one. */
enum { LONG_LINES = 512, LONG_DEPTH = 1024, EDGE_OVER_NARROW = 8 };
/* With so few lines, and so many terms to a line, that packing costs about what resident sums would
 * lose by leaving the cache. */
enum { FEWEST_LINES = 64, DEPTH_OVER_LINES = 2 };
/* In elements, where a tile cuts the faster axis of a file. */
enum { SHORTEST_READ = 1024 };

static int64_t owned_bytes(const BlockProblem *problem, const Blocks *blocks)
{
    int64_t left =
        blocks->owns_left * blocks->rows * max64(problem->element_size, problem->left.stored_size);
    int64_t right = blocks->owns_right * blocks_right_lines(problem, blocks) *
                    max64(problem->element_size, problem->right.stored_size);
    return (left + right) * blocks->depth + blocks->rows * blocks->columns * problem->sum_size;
}

static Blocks whole_block(const BlockProblem *problem)
{
    return (Blocks){problem->rows, problem->columns, problem->depth,
                    .columns_outermost = problem->order == BLOCKS_BY_COLUMNS};
}

Blocks whole_tile_block(const BlockProblem *problem)
{
    Blocks blocks = whole_block(problem);
    blocks_complete(problem, &blocks);
    blocks.owns_left = blocks.owns_sums = true;
    blocks.owns_right = !blocks.shares_panel;
    return blocks;
}

/* Shortens `edge`, which is one of the blocks' own, to a multiple of both chunks. */
static bool cut_into_tiles(const BlockProblem *problem, TileBytes bytes, Blocks *blocks,
                           int64_t *edge, int64_t least, int64_t chunk, int64_t other_chunk)
{
    int64_t extent = *edge;
    *edge = 0;
    int64_t fixed = owned_bytes(problem, blocks);
    *edge = 1;
    int64_t each = owned_bytes(problem, blocks) - fixed;
    *edge = round_up(max64(bytes.target / each, least),
                     common_multiple(max64(chunk, 1), max64(other_chunk, 1), extent));
    if (extent / *edge < FEWEST_TILES_SIDE_BY_SIDE || *edge > (bytes.limit - fixed) / each)
        return false;
    blocks_complete(problem, blocks);
    /* Half of the memory is left for the threads' working copies. */
    return blocks_are_feasible(problem, blocks) && blocks->bytes <= problem->memory / 2;
}

static int64_t least_edge(int64_t long_edge, int64_t narrow, bool cuts_reads)
{
    return max64(min64(long_edge, EDGE_OVER_NARROW * narrow), cuts_reads ? SHORTEST_READ : 1);
}

static bool cut_rows(const BlockProblem *problem, TileBytes bytes, int64_t lines, Blocks *blocks)
{
    *blocks = whole_block(problem);
    blocks->owns_left = blocks->owns_sums = true;
    int64_t least = least_edge(lines, problem->columns, !problem->left.along_depth);
    return cut_into_tiles(problem, bytes, blocks, &blocks->rows, least, problem->left.chunk_lines,
                          problem->output_chunk_rows);
}

static bool cut_columns(const BlockProblem *problem, TileBytes bytes, int64_t lines, Blocks *blocks)
{
    *blocks = whole_block(problem);
    blocks->owns_right = blocks->owns_sums = true;
    int64_t least = max64(least_edge(lines, problem->rows, !problem->right.along_depth),
                          problem->rows > 1 ? bytes.shortest_write : 1);
    return cut_into_tiles(problem, bytes, blocks, &blocks->columns, least,
                          problem->right.chunk_lines, problem->output_chunk_columns);
}

static bool cut_depth(const BlockProblem *problem, TileBytes bytes, Blocks *blocks)
{
    *blocks = whole_tile_block(problem);
    blocks->owns_sums = false;
    bool cuts_reads = (problem->left.along_depth && problem->rows > 1) ||
                      (problem->right.along_depth && problem->columns > 1);
    int64_t least = least_edge(LONG_DEPTH, min64(problem->rows, problem->columns), cuts_reads);
    return cut_into_tiles(problem, bytes, blocks, &blocks->depth, least, problem->left.chunk_depth,
                          problem->right.chunk_depth);
}

bool choose_tile_blocks(const BlockProblem *problem, TileBytes bytes, Blocks *blocks)
{
    /* Only a cut of the depth leaves a symmetric product half its work. */
    if (problem->symmetric && cut_depth(problem, bytes, blocks))
        return true;
    if (problem->symmetric && !bytes.are_preferred)
        return false;
    int64_t fewest = bytes.are_preferred
                         ? clamp64(problem->depth / DEPTH_OVER_LINES, FEWEST_LINES, LONG_LINES)
                         : LONG_LINES;
    for (int64_t lines = LONG_LINES; lines >= fewest; lines /= 2)
        if (cut_rows(problem, bytes, lines, blocks) || cut_columns(problem, bytes, lines, blocks))
            return true;
    return cut_depth(problem, bytes, blocks);
}
