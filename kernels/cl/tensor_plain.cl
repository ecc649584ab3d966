/* The main loop of the split product in plain OpenCL C: the reference for the others, which lets
 * the splitting be tested on any device. It rounds as Hopper's tensor cores do, by the model of
 * Khattak and Mikaitis (arXiv 2512.07004). */

#define STEP_DEPTH 16
#define ALIGNED_BITS 25

/* A line's values for one instruction, and the powers of two by which the hardware places them. */
typedef struct {
    float value[STEP_DEPTH];
    float leading_bit[STEP_DEPTH];
    bool is_zero;
} Factors;

typedef Factors Parts[PARTS][BLOCK_DEPTH / STEP_DEPTH];

INLINE float leading_bit(float value)
{
    return as_float(as_uint(value) & INFINITY_BITS);
}

FUNCTION void load_parts(Parts parts, global const uint4 *block, int line)
{
    for (int part = 0; part < PARTS; part++) {
        for (int k = 0; k < BLOCK_DEPTH; k++) {
            global const uint4 *piece = block + piece_index(part, line, k / 8);
            float value = vload_half(k % 8, (global const half *)piece);
            Factors *factors = &parts[part][k / STEP_DEPTH];
            factors->value[k % STEP_DEPTH] = value;
            factors->leading_bit[k % STEP_DEPTH] = value == 0               ? 0
                                                   : fabs(value) < 0x1p-14F ? 0x1p-14F
                                                                            : leading_bit(value);
            factors->is_zero = value == 0 && (k % STEP_DEPTH == 0 || factors->is_zero);
        }
    }
}

/* One instruction's result: each term is cut off below the largest, and so is their sum. */
FUNCTION float add_step(float sum, const Factors *left, const Factors *right)
{
    if (left->is_zero || right->is_zero)
        return sum;
    u32 top = as_uint(leading_bit(sum));
    for (int k = 0; k < STEP_DEPTH; k++) {
        u32 bit = as_uint(left->leading_bit[k] * right->leading_bit[k]);
        top = bit > top ? bit : top;
    }
    if (top == 0)
        return 0;
    float units = (1 << ALIGNED_BITS) / as_float(top);
    int terms = 0;
    for (int k = 0; k < STEP_DEPTH; k++)
        terms += (int)(left->value[k] * right->value[k] * units);
    i64 total = (i64)terms + (int)(sum * units);
    i64 size = total < 0 ? -total : total;
    int excess = max(40 - (int)clz(size), 0);
    float kept = (float)(size >> excess << excess) / units;
    return total < 0 ? -kept : kept;
}

FUNCTION float add_block(float sum, Parts left, Parts right)
{
    enum { STEPS = SUM_DEPTH / STEP_DEPTH };
    for (int first = 0; first < BLOCK_DEPTH / STEP_DEPTH; first += STEPS) {
        float short_sum = 0;
        for (int product = 2 * PARTS - 2; product >= 0; product--)
            for (int step = first; step < first + STEPS; step++)
                short_sum =
                    add_step(short_sum, &left[product == 2][step], &right[product == 1][step]);
        sum += short_sum;
    }
    return sum;
}

/* `lines` says how many of the tile's rows and columns exist. */
FUNCTION void add_blocks(Fragments sum, global const uint4 *left, global const uint4 *right,
                         int2 corner, int2 lines)
{
    Parts rows[2];
    load_parts(rows[0], left, corner.x);
    load_parts(rows[1], left, corner.x + 8);
    for (int i = 0; i < 2 * FRAGMENTS_ACROSS && corner.x < lines.x; i++) {
        int line = corner.y + i / 2 * 8 + i % 2;
        if (line >= lines.y)
            return;
        Parts column;
        load_parts(column, right, line);
        for (int row = 0; row < 2; row++) {
            float *mine = &sum[0][i / 2][2 * row + i % 2];
            *mine = add_block(*mine, rows[row], column);
        }
    }
}

MULTIPLY_KERNEL(TILE_ITEMS)
{
    local u32 shared;
    if (get_group_id(0) >= tiles)
        return;
    int2 place = tile_place(&task, get_group_id(0));
    int2 lines = (int2)((int)task.left.lines, (int)task.right.lines) - place * TILE;
    int blocks = blocks_deep(task.depth);
    left += (i64)place.x * blocks * BLOCK_PIECES;
    right += (i64)place.y * blocks * BLOCK_PIECES;
    Fragments sum;
    clear_fragments(sum);
    for (int block = 0; block < blocks; block++)
        add_blocks(sum, left + block * BLOCK_PIECES, right + block * BLOCK_PIECES,
                   item_corner((int2)(0, 0)), lines);
    finish_tile(sum, &task, place, out, left_lines, right_lines, redo, &shared);
}
