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

typedef struct {
    const BlockProblem *problem;
    bool found;
    bool useful;
    int64_t count; /* of blocks, as far as they are wanted */
    double bytes_read;
    double seconds;
    Blocks best;
} Ranking;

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

int64_t blocks_right_lines(const BlockProblem *problem, const Blocks *blocks)
{
    return blocks->columns * (1 + problem->doubles_right);
}

bool blocks_are_feasible(const BlockProblem *problem, const Blocks *blocks)
{
    bool whole_rows = blocks->rows == problem->rows;
    bool whole_columns = blocks->columns == problem->columns;
    bool whole_depth = blocks->depth == problem->depth;
    int64_t panel = max64(blocks->rows, blocks_right_lines(problem, blocks)) * blocks->depth *
                    problem->element_size;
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

double blocks_complete(const BlockProblem *problem, Blocks *blocks)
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
    int64_t panel_lines =
        blocks->rows + (blocks->shares_panel ? 0 : blocks_right_lines(problem, blocks));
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

static void consider(Ranking *ranking, Blocks blocks)
{
    const BlockProblem *problem = ranking->problem;
    double bytes_read = blocks_complete(problem, &blocks);
    if (!blocks_are_feasible(problem, &blocks))
        return;
    bool useful = blocks.rows >= min64(problem->rows, USEFUL_EDGE) &&
                  blocks.columns >= min64(problem->columns, USEFUL_EDGE) &&
                  blocks.depth >= min64(problem->depth, USEFUL_EDGE);
    double seconds = estimate_seconds(problem, &blocks);
    bool better = bytes_read != ranking->bytes_read ? bytes_read < ranking->bytes_read
                                                    : seconds < ranking->seconds;
    int64_t count =
        min64(divide_up(problem->rows, blocks.rows) * divide_up(problem->columns, blocks.columns),
              problem->wanted_blocks);
    if (count != ranking->count)
        better = count > ranking->count;
    if (!ranking->found || (useful != ranking->useful ? useful : better))
        *ranking = (Ranking){problem, true, useful, count, bytes_read, seconds, blocks};
}

static Ranking rank_blocks(const BlockProblem *problem)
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
    Ranking ranking = {.problem = problem};
    for (int i = 0; i < row_count; i++)
        for (int j = 0; j < column_count; j++)
            for (int k = 0; k < depth_count; k++)
                for (int order = 0; order < 2; order++)
                    consider(&ranking,
                             (Blocks){rows[i], columns[j], depths[k], .columns_outermost = order});
    return ranking;
}

bool choose_blocks(const BlockProblem *problem, Blocks *blocks)
{
    Ranking ranking = rank_blocks(problem);
    *blocks = ranking.best;
    return ranking.found;
}

bool output_order_is_dear(const BlockProblem *problem, int64_t result_size)
{
    BlockProblem unordered = *problem;
    unordered.output_in_order = false;
    Ranking in_order = rank_blocks(problem);
    Ranking any = rank_blocks(&unordered);
    double spool =
        (double)(problem->rows * problem->columns * result_size) * SECONDS_PER_BYTE_SPOOLED;
    return in_order.found && any.found &&
           in_order.seconds > SPOOLING_GAIN * any.seconds + spool + SECONDS_WORTH_SPOOLING;
}
