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
    return ((u32)lines + TILE - 1) / TILE;
}

FUNCTION int blocks_deep(i64 depth)
{
    return ((u32)depth + BLOCK_DEPTH - 1) / BLOCK_DEPTH;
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
    u32 per_band = BAND * tiles_along(task->right.lines);
    u32 band = tile / per_band;
    u32 in_band = tile - band * per_band;
    u32 height = min((u32)BAND, tiles_along(task->left.lines) - band * BAND);
    u32 column = in_band / height;
    return (int2)((int)(band * BAND + in_band - column * height), (int)column);
}

/* The (row, column) within a tile at which this work-item's warp starts. */
INLINE int2 warp_corner(void)
{
    int warp = (u32)get_local_id(0) / 32;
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

/* These touch memory only if index < count. As branches, dozens of them would take NVIDIA's
 * compiler longer than a main loop does. */
#if USES_PTX
#define IF_PRESENT(instruction) "{ .reg .pred p; setp.lt.s32 p, %2, %3; @p " instruction "; }"

INLINE Sum load_if_present(global const Sum *place, int index, int count)
{
    Sum value;
    asm volatile("mov." SUM_TYPE " %0, 0.0; " IF_PRESENT("ld.global." SUM_TYPE " %0, [%1]")
                 : "=&" SUM_REGISTER(value)
                 : "l"((u64)place), "r"(index), "r"(count));
    return value;
}

INLINE void store_if_present(Sum value, global Sum *place, int index, int count)
{
    asm volatile(IF_PRESENT("st.global." SUM_TYPE " [%1], %0")
                 :
                 : SUM_REGISTER(value), "l"((u64)place), "r"(index), "r"(count));
}
#else
INLINE Sum load_if_present(global const Sum *place, int index, int count)
{
    return index < count ? *place : 0;
}

INLINE void store_if_present(Sum value, global Sum *place, int index, int count)
{
    if (index < count)
        *place = value;
}
#endif

/* The sums in the upper or the lower row of each fragment. They are stored in turn, which halves
 * the code to be compiled. */
typedef Sum Rows[FRAGMENTS_DOWN][FRAGMENTS_ACROSS][2];

#define UPPER_THEN_LOWER(is_lower) \
    _Pragma("unroll 1") for (int is_lower = 0; is_lower < 2; is_lower++)
#define EACH_OF_ROWS(down, across, i) \
    EACH_FRAGMENT(down, across) UNROLLED for (int i = 0; i < 2; i++)

INLINE void take_rows(Rows rows, Fragments sum, bool is_lower)
{
    EACH_OF_ROWS(down, across, i)
    rows[down][across][i] = sum[down][across][2 * is_lower + i];
}

INLINE void store_rows(Rows rows, int is_lower, const Task *task, global Sum *out, int2 place)
{
    int2 corner = item_corner(place) + (int2)(8 * is_lower, 0);
    global Sum *start[FRAGMENTS_DOWN];
    int columns[FRAGMENTS_DOWN];
    UNROLLED for (int down = 0; down < FRAGMENTS_DOWN; down++)
    {
        int row = corner.x + 16 * down;
        start[down] = out + task->out_offset + row * task->out_pitch + corner.y;
        columns[down] = row < task->left.lines ? (int)task->right.lines - corner.y : 0;
    }
    /* All loads go first, since none could pass a store. */
    if (task->accumulate) {
        EACH_OF_ROWS(down, across, i)
        rows[down][across][i] +=
            load_if_present(start[down] + 8 * across + i, 8 * across + i, columns[down]);
    }
    if ((place.x + 1) * TILE <= task->left.lines && (place.y + 1) * TILE <= task->right.lines &&
        (task->out_offset | task->out_pitch) % 2 == 0) {
        EACH_FRAGMENT(down, across)
        ((global SumPair *)start[down])[4 * across] =
            (SumPair)(rows[down][across][0], rows[down][across][1]);
        return;
    }
    EACH_OF_ROWS(down, across, i)
    store_if_present(rows[down][across][i], start[down] + 8 * across + i, 8 * across + i,
                     columns[down]);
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
