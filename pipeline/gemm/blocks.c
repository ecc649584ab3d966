#include "pipeline/gemm/blocks.h"

#include "core/sizes.h"
#include "pipeline/plan/tiling.h"

#include <math.h>

/* Kernels waste most of their work on edges under USEFUL_EDGE, and index a block's edge in 32 bits.
 */
enum { USEFUL_EDGE = 256, MAX_EDGE = 1 << 24, MAX_CANDIDATES = 64, MOST_EVEN_CUTS = 32 };

/* Rough costs, which only rank the choices that read equally much. */
#define SECONDS_PER_PRODUCT 1e-4
#define SECONDS_PER_SEARCH 3e-4
#define SECONDS_PER_TERM 1e-14
#define SECONDS_HIDDEN 1.2e-3 /* of a product, before the ring is full and the readers wait */
#define SECONDS_PER_BYTE_LOADED 5e-11
#define SECONDS_PER_RUN_READ 1e-7 /* shared among threads */
#define SECONDS_PER_RUN_WRITTEN 1e-6
#define SECONDS_PER_BYTE_USED 1e-12 /* each time that a product goes over a panel or block */
#define SECONDS_PER_BYTE_SPOOLED 1e-9
#define SECONDS_PER_BYTE_HELD 3e-11 /* to fill the first panels and drain the last block */

/* A temporary needs room and delays the first output, so it must promise this much. */
#define SPOOLING_GAIN 2
#define SECONDS_WORTH_SPOOLING 0.05

/* BLAS packs the resident side again for each tile, and partial sums are added again for each. That
 * is little once the cut edge is this long, or so many times the narrow one. */
enum { LONG_LINES = 512, LONG_DEPTH = 1024, EDGE_OVER_NARROW = 8 };
/* With so few lines, and so many terms to a line, that packing costs about what resident sums would
 * lose by leaving the cache. */
enum { FEWEST_LINES = 64, DEPTH_OVER_LINES = 2 };
/* In elements, where a tile cuts the faster axis of a file. */
enum { SHORTEST_READ = 1024 };

typedef struct {
    const BlockProblem *problem;
    bool found;
    bool useful;
    int64_t count; /* of blocks, as far as they are wanted */
    double bytes_read;
    double seconds;
    Blocks best;
} Search;

/* The most that an edge can be a multiple of: both arrays' chunks, or one's, or else `usual`. */
static int64_t step_for(int64_t edge, int64_t chunk, int64_t other_chunk, int64_t usual)
{
    int64_t both = common_multiple(max64(chunk, 1), max64(other_chunk, 1), INT64_MAX);
    int64_t steps[] = {common_multiple(both, usual, INT64_MAX), both, max64(chunk, other_chunk),
                       min64(chunk, other_chunk)};
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] > 1 && steps[i] <= edge)
            return steps[i];
    return usual;
}

/* Even cuts of an extent into few parts, and powers of two; in whole chunks where they can be. */
static int list_edges(int64_t extent, int64_t chunk, int64_t other_chunk, int64_t *edges)
{
    int count = 0;
    for (int64_t parts = 1; parts <= MOST_EVEN_CUTS; parts++) {
        int64_t edge = divide_up(extent, parts);
        edge = min64(round_up(edge, step_for(edge, chunk, other_chunk,
                                             edge > USEFUL_EDGE ? USEFUL_EDGE : 1)),
                     extent);
        if (edge <= MAX_EDGE && (count == 0 || edge < edges[count - 1]))
            edges[count++] = edge;
    }
    for (int64_t edge = MAX_EDGE; edge >= 1; edge /= 2)
        if (edge < extent)
            edges[count++] = edge - edge % step_for(edge, chunk, other_chunk, 1);
    return count;
}

static bool keeps_order(const BlockSide *side, int64_t passes, bool whole_lines, bool whole_depth,
                        int64_t block_lines)
{
    return !side->is_stream ||
           (passes == 1 && (side->along_depth ? whole_depth || block_lines == 1 : whole_lines));
}

static int64_t right_lines(const BlockProblem *problem, const Blocks *blocks)
{
    return blocks->columns * (1 + problem->doubles_right);
}

static bool is_feasible(const BlockProblem *problem, const Blocks *blocks)
{
    bool whole_rows = blocks->rows == problem->rows;
    bool whole_columns = blocks->columns == problem->columns;
    bool whole_depth = blocks->depth == problem->depth;
    int64_t panel =
        max64(blocks->rows, right_lines(problem, blocks)) * blocks->depth * problem->element_size;
    int64_t block = blocks->rows * blocks->columns * problem->sum_size;
    return problem->order != (blocks->columns_outermost ? BLOCKS_BY_ROWS : BLOCKS_BY_COLUMNS) &&
           (whole_depth || !problem->query_bytes) && blocks->bytes <= problem->memory &&
           max64(panel, block) <= problem->largest_buffer &&
           (!problem->output_in_order || whole_columns ||
            (blocks->rows == 1 && !blocks->columns_outermost)) &&
           keeps_order(&problem->left, blocks->left_passes, whole_rows, whole_depth,
                       blocks->rows) &&
           (blocks->shares_panel || (!(problem->symmetric && problem->left.is_stream) &&
                                     keeps_order(&problem->right, blocks->right_passes,
                                                 whole_columns, whole_depth, blocks->columns)));
}

static double stored_bytes(const BlockProblem *problem, const BlockSide *side, int64_t lines)
{
    return (double)(lines * problem->depth * side->stored_size);
}

static double decodings(const BlockProblem *problem, const BlockSide *side, int64_t lines,
                        int64_t block_lines, int64_t block_depth)
{
    return parts_per_chunk(lines, block_lines, side->chunk_lines) *
           parts_per_chunk(problem->depth, block_depth, side->chunk_depth);
}

/* The time for one pass over a side. Cutting its faster axis breaks the reads into runs. */
static double pass_seconds(const BlockProblem *problem, const BlockSide *side, int64_t lines,
                           int64_t block_lines, int64_t block_depth)
{
    int64_t cuts =
        side->along_depth ? divide_up(problem->depth, block_depth) : divide_up(lines, block_lines);
    int64_t runs = cuts == 1 ? 0 : cuts * (side->along_depth ? lines : problem->depth);
    return stored_bytes(problem, side, lines) * SECONDS_PER_BYTE_LOADED +
           (double)runs * SECONDS_PER_RUN_READ;
}

static double estimate_seconds(const BlockProblem *problem, const Blocks *blocks)
{
    double across = (double)divide_up(problem->columns, blocks->columns);
    double products = across * (double)divide_up(problem->rows, blocks->rows) *
                      (double)divide_up(problem->depth, blocks->depth);
    double terms = (double)(blocks->rows * blocks->columns) * (double)blocks->depth /
                   (1 + blocks->shares_panel);
    double overhead = SECONDS_PER_PRODUCT + (double)blocks->bytes * SECONDS_PER_BYTE_USED;
    double stall = fmax(overhead + terms * SECONDS_PER_TERM - SECONDS_HIDDEN, 0);
    if (problem->query_bytes) {
        overhead = SECONDS_PER_SEARCH;
        stall = 0;
    }
    double left = pass_seconds(problem, &problem->left, problem->rows, blocks->rows, blocks->depth);
    double right =
        pass_seconds(problem, &problem->right, problem->columns, blocks->columns, blocks->depth);
    double runs_written = across > 1 && !problem->query_bytes ? across * (double)problem->rows : 0;
    return products * (overhead + stall) + left * (double)blocks->left_passes +
           right * (double)blocks->right_passes + runs_written * SECONDS_PER_RUN_WRITTEN +
           (double)blocks->bytes * SECONDS_PER_BYTE_HELD;
}

/* Fills in what follows from the blocks' sizes and order, and returns the bytes read from files. */
static double complete(const BlockProblem *problem, Blocks *blocks)
{
    int64_t down = divide_up(problem->rows, blocks->rows);
    int64_t across = divide_up(problem->columns, blocks->columns);
    bool whole_depth = blocks->depth == problem->depth;
    blocks->shares_panel = problem->symmetric && down == 1 && across == 1;
    blocks->left_passes = whole_depth && (down == 1 || !blocks->columns_outermost) ? 1 : across;
    blocks->right_passes = whole_depth && (across == 1 || blocks->columns_outermost) ? 1 : down;
    /* Even a panel that stays must go to each device. */
    if (problem->wanted_blocks > 1) {
        blocks->left_passes = max64(blocks->left_passes, min64(across, 2));
        blocks->right_passes = max64(blocks->right_passes, min64(down, 2));
    }
    if (blocks->shares_panel)
        blocks->right_passes = 0;
    int64_t panel_lines = blocks->rows + (blocks->shares_panel ? 0 : right_lines(problem, blocks));
    blocks->bytes =
        panel_lines * blocks->depth * problem->element_size +
        blocks->rows * blocks->columns * problem->sum_size +
        (blocks->columns_outermost ? blocks->columns : blocks->rows) * problem->query_bytes;

    double left = stored_bytes(problem, &problem->left, problem->rows);
    double right = stored_bytes(problem, &problem->right, problem->columns);
    double spare = (double)problem->spare_host;
    blocks->keeps_left = blocks->left_passes > 1 && left <= spare;
    blocks->keeps_right = blocks->right_passes > 1 && right <= spare - blocks->keeps_left * left;
    double left_reads =
        (double)(blocks->keeps_left ? 1 : blocks->left_passes) *
        decodings(problem, &problem->left, problem->rows, blocks->rows, blocks->depth);
    double right_reads =
        (double)(blocks->keeps_right ? 1 : blocks->right_passes) *
        decodings(problem, &problem->right, problem->columns, blocks->columns, blocks->depth);
    blocks->rereads = left_reads > 1 || right_reads > 1;
    return left * left_reads + right * right_reads;
}

static void consider(Search *search, Blocks blocks)
{
    const BlockProblem *problem = search->problem;
    double bytes_read = complete(problem, &blocks);
    if (!is_feasible(problem, &blocks))
        return;
    bool useful = blocks.rows >= min64(problem->rows, USEFUL_EDGE) &&
                  blocks.columns >= min64(problem->columns, USEFUL_EDGE) &&
                  blocks.depth >= min64(problem->depth, USEFUL_EDGE);
    double seconds = estimate_seconds(problem, &blocks);
    bool better = bytes_read != search->bytes_read ? bytes_read < search->bytes_read
                                                   : seconds < search->seconds;
    int64_t count =
        min64(divide_up(problem->rows, blocks.rows) * divide_up(problem->columns, blocks.columns),
              problem->wanted_blocks);
    if (count != search->count)
        better = count > search->count;
    if (!search->found || (useful != search->useful ? useful : better))
        *search = (Search){problem, true, useful, count, bytes_read, seconds, blocks};
}

static Search search_blocks(const BlockProblem *problem)
{
    int64_t rows[MAX_CANDIDATES];
    int64_t columns[MAX_CANDIDATES];
    int64_t depths[MAX_CANDIDATES];
    int row_count =
        list_edges(problem->rows, problem->left.chunk_lines, problem->output_chunk_rows, rows);
    int column_count = list_edges(problem->columns, problem->right.chunk_lines,
                                  problem->output_chunk_columns, columns);
    int depth_count =
        list_edges(problem->depth, problem->left.chunk_depth, problem->right.chunk_depth, depths);
    Search search = {.problem = problem};
    for (int i = 0; i < row_count; i++)
        for (int j = 0; j < column_count; j++)
            for (int k = 0; k < depth_count; k++)
                for (int order = 0; order < 2; order++)
                    consider(&search,
                             (Blocks){rows[i], columns[j], depths[k], .columns_outermost = order});
    return search;
}

bool choose_blocks(const BlockProblem *problem, Blocks *blocks)
{
    Search search = search_blocks(problem);
    *blocks = search.best;
    return search.found;
}

static int64_t owned_bytes(const BlockProblem *problem, const Blocks *blocks)
{
    int64_t left =
        blocks->owns_left * blocks->rows * max64(problem->element_size, problem->left.stored_size);
    int64_t right = blocks->owns_right * right_lines(problem, blocks) *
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
    complete(problem, &blocks);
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
    complete(problem, blocks);
    /* Half of the memory is left for the threads' working copies. */
    return is_feasible(problem, blocks) && blocks->bytes <= problem->memory / 2;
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

bool output_order_is_dear(const BlockProblem *problem, int64_t result_size)
{
    BlockProblem unordered = *problem;
    unordered.output_in_order = false;
    Search in_order = search_blocks(problem);
    Search any = search_blocks(&unordered);
    double spool =
        (double)(problem->rows * problem->columns * result_size) * SECONDS_PER_BYTE_SPOOLED;
    return in_order.found && any.found &&
           in_order.seconds > SPOOLING_GAIN * any.seconds + spool + SECONDS_WORTH_SPOOLING;
}
