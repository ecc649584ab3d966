/* Float32 as float16 parts; docs/gemm.md derives the bounds. Each line is scaled by a power of two
 * to just under 2^15 and cut into a high part and, if PARTS is 2, a low one. Its Line tells
 * tensor_split.cl how to scale the sums back, and whether to trust them. */

/* A piece is 8 float16 of one line and part: 16 bytes. */
#define PIECES_DEEP (BLOCK_DEPTH / 8)
#define BLOCK_PIECES (PARTS * TILE * PIECES_DEEP)
#define TOP_EXPONENT 14
#define LARGE 0x1p5F /* after scaling */
#define INFINITY_BITS 0x7f800000U
#define BITS_BEYOND_FLOAT16 0x1fffU
#define EXPONENT_ONE (1 << 23)

INLINE int piece_index(int part, int line, int piece)
{
#if SWIZZLED
    return (part * TILE + line) * PIECES_DEEP + (piece ^ line % 8);
#else
    return (piece * PARTS + part) * TILE + line;
#endif
}

#if USES_PTX
INLINE u32 to_half(float value, float *rounded)
{
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    asm("cvt.f32.f16 %0, %1;" : "=f"(*rounded) : "h"(bits));
    return bits;
}
#else
INLINE u32 to_half(float value, float *rounded)
{
    u16 bits;
    vstore_half_rte(value, 0, (private half *)&bits);
    *rounded = vload_half(0, (private half *)&bits);
    return bits;
}
#endif

/* Loads 8 values of a line, of which `present` exist. */
INLINE void load_piece(float *values, global const float *first, i64 stride, int present)
{
    if (stride == 1 && present >= 8 && (size_t)first % 16 == 0) {
        UNROLLED for (int i = 0; i < 8; i += 4)
        {
            float4 four = *(global const float4 *)(first + i);
            values[i] = four.x;
            values[i + 1] = four.y;
            values[i + 2] = four.z;
            values[i + 3] = four.w;
        }
        return;
    }
    UNROLLED for (int i = 0; i < 8; i++, first += stride) values[i] =
        load_if_present(first, i, present);
}

typedef float Held[HELD_PIECES][8];

/* Loads every `step`-th piece of a line, from `piece` on. */
INLINE void load_pieces(Held held, global const float *line, i64 stride, int depth, int piece,
                        int step)
{
    UNROLLED for (int i = 0; i < HELD_PIECES; i++, piece += step)
        load_piece(held[i], line + 8 * piece * stride, stride, depth - 8 * piece);
}

/* As unsigned bits, magnitudes keep their order and NaN comes last. */
INLINE u32 largest_held(Held held)
{
    u32 most = 0;
    u32 any = 0;
    UNROLLED for (int i = 0; i < HELD_PIECES * 8; i++)
    {
        most = max(most, as_uint(held[i / 8][i % 8]) & 0x7fffffff);
        any |= as_uint(held[i / 8][i % 8]);
    }
    /* A lone part must be exact. */
    return PARTS == 1 && !IS_FAST && any & BITS_BEYOND_FLOAT16 ? INFINITY_BITS : most;
}

/* Of a magnitude's bits. */
INLINE int exponent_of(u32 bits)
{
    return bits >> 23 ? (int)(bits >> 23) - 127 : -118 - (int)clz(bits);
}

/* Cuts a piece that is scaled by 2^shift. Returns its counts of lossy and of large values, 16 bits
 * for each. */
INLINE u32 cut_piece(const float *values, int shift, uint4 *high, uint4 *low)
{
    /* A single factor might not be a float. */
    float first = as_float((shift / 2 + 127) * EXPONENT_ONE);
    float second = as_float((shift - shift / 2 + 127) * EXPONENT_ONE);
    u32 high_words[4] = {0};
    u32 low_words[4] = {0};
    u32 counts = 0;
    UNROLLED for (int i = 0; i < 8; i++)
    {
        float scaled = values[i] * first * second;
        float kept;
        high_words[i / 2] |= to_half(scaled, &kept) << i % 2 * 16;
        float lost = scaled - kept;
        if (PARTS == 2) {
            low_words[i / 2] |= to_half(lost, &kept) << i % 2 * 16;
            lost -= kept;
        }
        /* Even an exact subnormal is at risk, since tensor cores align it as if it were larger. */
        bool subnormal = fabs(scaled) < 0x1p-14F & values[i] != 0;
        bool lossy = subnormal | fabs(lost) > fabs(scaled) * PART_ERROR;
        counts += fabs(scaled) >= LARGE ? 1 << 16 : lossy;
    }
    *high = (uint4)(high_words[0], high_words[1], high_words[2], high_words[3]);
    *low = (uint4)(low_words[0], low_words[1], low_words[2], low_words[3]);
    return counts;
}

/* Cuts and stores what load_pieces() gave, short of `end`, and returns the counts. Registers cannot
 * be indexed, so each piece moves to the front: that leaves only one cut to be compiled. */
INLINE u32 cut_pieces(Held held, int shift, global uint4 *packed, u32 line, u32 piece, u32 step,
                      u32 end)
{
    u32 counts = 0;
#pragma unroll 1
    for (; piece < end; piece += step) {
        uint4 high;
        uint4 low;
        counts += cut_piece(held[0], shift, &high, &low);
        global uint4 *block = packed + piece / PIECES_DEEP * BLOCK_PIECES;
        block[piece_index(0, line % TILE, piece % PIECES_DEEP)] = high;
        if (PARTS == 2)
            block[piece_index(1, line % TILE, piece % PIECES_DEEP)] = low;
        UNROLLED for (int i = 0; i < (HELD_PIECES - 1) * 8; i++) held[i / 8][i % 8] =
            held[i / 8 + 1][i % 8];
    }
    return counts;
}

INLINE Line describe_line(u32 largest, int lossy, int large, int depth)
{
    Line zeros = {0, -0x1p60F, 0};
    Line unusable = {0, INFINITY, NAN};
    if (largest == 0)
        return zeros;
    if (largest >= INFINITY_BITS || (!IS_FAST && large < clamp(depth / 4, 32, 128)))
        return unusable;
    /* Of two lines, at least large + large - depth terms exceed LARGE^2. */
    float loss = lossy * (0x1p-10F / TOLERANCE);
    Line line = {(exponent_of(largest) - TOP_EXPONENT) * EXPONENT_ONE,
                 loss - (large - 0.5F * depth) * (LARGE * LARGE), loss};
    return line;
}

/* A work-group packs `together` whole lines. Its work-items go over them once to find their largest
 * values and then back to cut them, so what they hold at the turn is read only once. */
kernel __attribute__((reqd_work_group_size(TILE_ITEMS, 1, 1))) void
pack(const Side side, i64 whole_depth, global const float *source, global Line *lines,
     global uint4 *packed, int together)
{
    local u32 largest[MOST_LINES_TOGETHER];
    local u32 counts[MOST_LINES_TOGETHER];
    u32 item = get_local_id(0);
    if (item < together)
        largest[item] = counts[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    /* Where lines lie side by side, a warp takes a few pieces of a few, so that both its reads and
     * its writes fill sectors of 32 bytes. */
    u32 together_bits = 31 - clz(together);
    u32 step = TILE_ITEMS >> together_bits;
    u32 mine = item * together / TILE_ITEMS;
    u32 first = item & (step - 1);
    if (side.depth_stride != 1) {
        enum { PIECES = 32 / FEWEST_SIDE_BY_SIDE };
        u32 beside = item / 32 * FEWEST_SIDE_BY_SIDE + item % FEWEST_SIDE_BY_SIDE;
        mine = beside & (together - 1);
        first = (beside >> together_bits) * PIECES + item % 32 / FEWEST_SIDE_BY_SIDE;
    }
    u32 line = get_group_id(0) * together + mine;
    int depth = line < side.lines ? (int)whole_depth : 0;
    u32 pieces = blocks_deep(whole_depth) * PIECES_DEEP;
    u32 round = HELD_PIECES * step;
    u32 last = (pieces - 1) & -round;
    source += side.offset + line * side.line_stride;
    packed += (i64)(line / TILE) * blocks_deep(whole_depth) * BLOCK_PIECES;

    /* Both ways share a loop, so that the loads are compiled once. */
    Held held;
#pragma unroll 1
    for (int is_back = 0; is_back < 2; is_back++) {
        int shift = is_back ? TOP_EXPONENT - exponent_of(largest[mine]) : 0;
        u32 found = 0;
#pragma unroll 1
        for (u32 done = 0; done <= last; done += round) {
            u32 piece = first + (is_back ? last - done : done);
            if (!is_back || done > 0)
                load_pieces(held, source, side.depth_stride, depth, piece, step);
            if (is_back)
                found +=
                    cut_pieces(held, shift, packed, line, piece, step, min(piece + round, pieces));
            else
                found = max(found, largest_held(held));
        }
        if (is_back)
            atomic_add(&counts[mine], found);
        else
            atomic_max(&largest[mine], found);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (first == 0)
        lines[line] =
            describe_line(largest[mine], counts[mine] & 0xffff, counts[mine] >> 16, depth);
}
