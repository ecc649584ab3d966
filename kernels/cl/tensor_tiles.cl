/* What the tensor kernels share. Each side is first packed into blocks of TILE lines by
 * BLOCK_DEPTH, padded with zeros and laid out as local memory wants them, so that the main loops
 * copy whole blocks and check no edges. TILE_ITEMS work-items hold a TILE x TILE result as 16 x 8
 * fragments, in the arrangement that NVIDIA's instructions use: lane l of a warp has rows l / 4 and
 * l / 4 + 8, and columns 2 (l % 4) and the next. opencl/product_tensor.c defines the rest. */

#define INLINE FUNCTION __attribute__((always_inline))
#define WARPS_ACROSS (TILE / 8 / FRAGMENTS_ACROSS)
#define FRAGMENTS_DOWN (16 / FRAGMENTS_ACROSS)
#define EACH_FRAGMENT(down, across)                            \
    UNROLLED for (int down = 0; down < FRAGMENTS_DOWN; down++) \
        UNROLLED for (int across = 0; across < FRAGMENTS_ACROSS; across++)

typedef Sum Fragments[FRAGMENTS_DOWN][FRAGMENTS_ACROSS][4];

FUNCTION int tiles_along(i64 lines)
{
    return ((int)lines + TILE - 1) / TILE;
}

FUNCTION int blocks_deep(i64 depth)
{
    return ((int)depth + BLOCK_DEPTH - 1) / BLOCK_DEPTH;
}

/* The (row, column) of a tile, counted in tiles. */
INLINE int2 tile_place(const Task *task, int tile)
{
    if (task->triangle) {
        int row = (int)sqrt(2.0F * tile);
        row -= row * (row + 1) / 2 > tile;
        return (int2)(row, tile - row * (row + 1) / 2);
    }
    /* Tiles that run together cover a near square, and so share the most of the cache. */
    enum { BAND = 12 };
    int per_band = BAND * tiles_along(task->right.lines);
    int first = tile / per_band * BAND;
    int height = min((int)BAND, tiles_along(task->left.lines) - first);
    return (int2)(first + tile % per_band % height, tile % per_band / height);
}

/* The (row, column) within a tile at which this work-item's warp starts. */
INLINE int2 warp_corner(void)
{
    int warp = get_local_id(0) / 32;
    return (int2)(warp / WARPS_ACROSS * 16 * FRAGMENTS_DOWN,
                  warp % WARPS_ACROSS * 8 * FRAGMENTS_ACROSS);
}

/* The (row, column) in the result of this work-item's first sum. */
INLINE int2 item_corner(int2 place)
{
    int lane = get_local_id(0) % 32;
    return place * TILE + warp_corner() + (int2)(lane / 4, lane % 4 * 2);
}

INLINE void clear_fragments(Fragments sum)
{
    EACH_FRAGMENT(down, across)
    UNROLLED for (int i = 0; i < 4; i++) sum[down][across][i] = 0;
}

/* Adds the result's old values to the sums if `load`; else stores the sums there. */
INLINE void exchange_fragments(Fragments sum, const Task *task, global Sum *out, int2 place,
                               bool load)
{
    int2 corner = item_corner(place);
    out += task->out_offset + corner.x * task->out_pitch + corner.y;
    if ((place.x + 1) * TILE <= task->left.lines && (place.y + 1) * TILE <= task->right.lines &&
        (task->out_offset | task->out_pitch) % 2 == 0) {
        EACH_FRAGMENT(down, across)
        UNROLLED for (int i = 0; i < 4; i += 2)
        {
            Sum *mine = &sum[down][across][i];
            global SumPair *pair =
                (global SumPair *)(out + (16 * down + 4 * i) * task->out_pitch + 8 * across);
            SumPair value = (SumPair)(mine[0], mine[1]);
            if (load)
                value += *pair;
            else
                *pair = value;
            mine[0] = value.x;
            mine[1] = value.y;
        }
        return;
    }
    int rows = (int)task->left.lines - corner.x;
    int columns = (int)task->right.lines - corner.y;
    EACH_FRAGMENT(down, across)
    UNROLLED for (int i = 0; i < 4; i++)
    {
        int row = 16 * down + i / 2 * 8;
        int column = 8 * across + i % 2;
        if (row < rows && column < columns && load)
            sum[down][across][i] += out[row * task->out_pitch + column];
        else if (row < rows && column < columns)
            out[row * task->out_pitch + column] = sum[down][across][i];
    }
}

INLINE void store_fragments(Fragments sum, const Task *task, global Sum *out, int2 place)
{
    /* All loads go first, since none could pass a store. */
    if (task->accumulate)
        exchange_fragments(sum, task, out, place, true);
    exchange_fragments(sum, task, out, place, false);
}

/* The packing kernels' work-group (d, t) handles block d of the t-th TILE of lines. This loads
 * `count` neighbours in depth from a place in that block. */
INLINE void load_run(Sum *values, int count, const Side *side, i64 depth, global const Sum *source,
                     int line, int k)
{
    line += get_group_id(1) * TILE;
    k += get_group_id(0) * BLOCK_DEPTH;
    source += side->offset + line * side->line_stride + k * side->depth_stride;
    int present = line < side->lines ? (int)depth - k : 0;
    UNROLLED for (int i = 0; i < count; i++) values[i] =
        i < present ? source[i * side->depth_stride] : 0;
}

INLINE i64 block_number(void)
{
    return (i64)get_group_id(1) * get_num_groups(0) + get_group_id(0);
}

#define MULTIPLY_KERNEL(items)                                                           \
    kernel __attribute__((reqd_work_group_size(items, 1, 1))) void multiply(             \
        const Task task, int tiles, global const uint4 *left, global const uint4 *right, \
        global Sum *out, global const Line *left_lines, global const Line *right_lines,  \
        global RedoFlag *redo)
