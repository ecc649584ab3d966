/* Float64 with mma.sync, which rounds like IEEE multiply-adds and so needs no checks. A piece holds
 * one step in depth of two lines that are 8 apart. Pieces lie in the order in which a warp's lanes
 * take them: 4 steps, by 8 lines, by the tile's groups of 16 lines, by the rest of the depth. */

#define BLOCK_PIECES (TILE * BLOCK_DEPTH / 2)
#define SLICE_DEPTH 4

/* Does nothing if `is_wanted` points to a zero. */
kernel void pack(const Side side, i64 depth, global const double *source,
                 global const u8 *is_wanted, global double2 *packed, int together)
{
    if (is_wanted && !*is_wanted)
        return;
    enum { TURNS = BLOCK_DEPTH / SLICE_DEPTH };
    int item = get_local_id(0);
    int line = item / 32 * 16 + item / 4 % 8;
    double pairs[TURNS][2];
    UNROLLED for (int turn = 0; turn < TURNS; turn++) UNROLLED for (int i = 0; i < 2; i++)
        load_run(&pairs[turn][i], 1, &side, depth, source, line + 8 * i, 4 * turn + item % 4);
    packed += block_number() * BLOCK_PIECES + item;
    UNROLLED for (int turn = 0; turn < TURNS; turn++) packed[turn * TILE_ITEMS] =
        (double2)(pairs[turn][0], pairs[turn][1]);
}

INLINE void multiply_add(double *sum, double2 a, double b)
{
#if ARCHITECTURE >= 90
    asm volatile(
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, "
        "%1, %2, %3};"
        : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
        : "d"(a.x), "d"(a.y), "d"(b));
#else
    UNROLLED for (int i = 0; i < 4; i += 2) asm volatile(
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};" :
        "+d"(sum[i]), "+d"(sum[i + 1]) : "d"(i ? a.y : a.x), "d"(b));
#endif
}

typedef struct {
    double2 left[FRAGMENTS_DOWN];
    double2 right[FRAGMENTS_ACROSS / 2];
} Operands;

INLINE void load_operands(Operands *operands, local const uint4 *left, local const uint4 *right)
{
    int2 first = 2 * warp_corner() + (int)get_local_id(0) % 32;
    UNROLLED for (int down = 0; down < FRAGMENTS_DOWN; down++) operands->left[down] =
        ((local const double2 *)left)[first.x + 32 * down];
    UNROLLED for (int pair = 0; pair < FRAGMENTS_ACROSS / 2; pair++) operands->right[pair] =
        ((local const double2 *)right)[first.y + 32 * pair];
}

INLINE void multiply_operands(Fragments sum, const Operands *operands)
{
    EACH_FRAGMENT(down, across)
    {
        double2 pair = operands->right[across / 2];
        multiply_add(sum[down][across], operands->left[down], across % 2 ? pair.y : pair.x);
    }
}

INLINE void finish_tile(Fragments sum, const Task *task, int2 place, global Sum *out,
                        global const Line *left_lines, global const Line *right_lines,
                        global RedoFlag *redo, local u32 *shared)
{
    Rows rows;
    take_rows(rows, sum, false);
    UPPER_THEN_LOWER(is_lower)
    {
        store_rows(rows, is_lower, task, out, place);
        take_rows(rows, sum, true);
    }
}
