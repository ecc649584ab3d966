/* Float32 as float16 parts; docs/gemm.md derives the bounds. Each line is scaled by a power of two
 * to just under 2^15 and cut into a high part and, if PARTS is 2, a low one. `measure` finds the
 * scales, `pack` cuts and counts what does not survive, and unscale() decides from those counts
 * whether each result can be trusted. */

/* A piece is 8 float16 of one line and part: 16 bytes. */
#define PIECES_DEEP (BLOCK_DEPTH / 8)
#define BLOCK_PIECES (PARTS * TILE * PIECES_DEEP)
#define PIECES_PER_ITEM (TILE * PIECES_DEEP / TILE_ITEMS)
#define TOP_EXPONENT 14
#define SMALL 0x1p5F /* after scaling */
#define INFINITY_BITS 0x7f800000U

INLINE int piece_index(int part, int line, int piece)
{
#if SWIZZLED
    return (part * TILE + line) * PIECES_DEEP + (piece ^ line % 8);
#else
    return (piece * PARTS + part) * TILE + line;
#endif
}

INLINE int largest_exponent(Line line)
{
    return line.largest >> 23 ? (int)(line.largest >> 23) - 127 : -118 - (int)clz(line.largest);
}

/* value * 2^exponent with one rounding, for the magnitudes that occur here. */
INLINE float scale_by(float value, int exponent)
{
    exponent = clamp(exponent, -252, 252);
    int first = exponent >> 1;
    return value * as_float((first + 127) << 23) * as_float((exponent - first + 127) << 23);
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

kernel void clear(global Line *lines)
{
    Line nothing = {0};
    lines[get_global_id(0)] = nothing;
}

/* As unsigned bits, magnitudes keep their order and NaN comes last. */
kernel void measure(const Side side, i64 depth, global const float *source, global Line *lines)
{
    local u32 largest[TILE];
    int item = get_local_id(0);
    if (item < TILE)
        largest[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    /* Any order will do, so each load of a warp is contiguous. */
    enum { RUN = 4, RUNS = TILE * BLOCK_DEPTH / RUN / TILE_ITEMS };
    bool along_depth = side.depth_stride == 1;
    float values[RUNS][RUN];
    int line[RUNS];
    UNROLLED for (int turn = 0; turn < RUNS; turn++)
    {
        int run = turn * TILE_ITEMS + item;
        line[turn] = along_depth ? run / (BLOCK_DEPTH / RUN) : run % TILE;
        int k = RUN * (along_depth ? run % (BLOCK_DEPTH / RUN) : run / TILE);
        load_run(values[turn], RUN, &side, depth, source, line[turn], k);
    }
    UNROLLED for (int turn = 0; turn < RUNS; turn++)
    {
        u32 most = 0;
        UNROLLED for (int i = 0; i < RUN; i++) most =
            max(most, as_uint(values[turn][i]) & 0x7fffffff);
        atomic_max(&largest[line[turn]], most);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < TILE)
        atomic_max(&lines[get_group_id(1) * TILE + item].largest, largest[item]);
}

/* Cuts one piece. Returns its counts of lossy and of small values, a byte for each. */
INLINE u32 cut_piece(const float *values, int present, int shift, uint4 *high, uint4 *low)
{
    u32 high_words[4] = {0};
    u32 low_words[4] = {0};
    u32 counts = 0;
    UNROLLED for (int i = 0; i < 8; i++)
    {
        float scaled = scale_by(values[i], shift);
        float kept;
        high_words[i / 2] |= to_half(scaled, &kept) << i % 2 * 16;
        float lost = scaled - kept;
        if (PARTS == 2) {
            low_words[i / 2] |= to_half(lost, &kept) << i % 2 * 16;
            lost -= kept;
        }
        /* Even an exact subnormal is at risk, since tensor cores align it as if it were larger. */
        bool subnormal = fabs(scaled) < 0x1p-14F && values[i] != 0;
        bool lossy = subnormal || fabs(lost) > fabs(scaled) * PART_ERROR;
        counts += i < present ? lossy | (fabs(scaled) < SMALL) << 8 : 0;
    }
    *high = (uint4)(high_words[0], high_words[1], high_words[2], high_words[3]);
    *low = (uint4)(low_words[0], low_words[1], low_words[2], low_words[3]);
    return counts;
}

kernel void pack(const Side side, i64 depth, global const float *source, global Line *lines,
                 global uint4 *packed)
{
    local u32 counts[TILE];
    int item = get_local_id(0);
    if (item < TILE)
        counts[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    lines += get_group_id(1) * TILE;
    packed += block_number() * BLOCK_PIECES;
    int piece = item % PIECES_DEEP;
    int present = (int)depth - (int)get_group_id(0) * BLOCK_DEPTH - 8 * piece;
    float values[PIECES_PER_ITEM][8];
    int shift[PIECES_PER_ITEM];
    UNROLLED for (int turn = 0; turn < PIECES_PER_ITEM; turn++)
    {
        int line = (turn * TILE_ITEMS + item) / PIECES_DEEP;
        Line known = {lines[line].largest};
        shift[turn] = TOP_EXPONENT - largest_exponent(known);
        load_run(values[turn], 8, &side, depth, source, line, 8 * piece);
    }
    UNROLLED for (int turn = 0; turn < PIECES_PER_ITEM; turn++)
    {
        int line = (turn * TILE_ITEMS + item) / PIECES_DEEP;
        uint4 high;
        uint4 low;
        u32 found = cut_piece(values[turn], present, shift[turn], &high, &low);
        packed[piece_index(0, line, piece)] = high;
        if (PARTS == 2)
            packed[piece_index(1, line, piece)] = low;
        if (found)
            atomic_add(&counts[line], found);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 found = item < TILE ? counts[item] : 0;
    if (found & 0xff)
        atomic_add(&lines[item].lossy, found & 0xff);
    if (found >> 8)
        atomic_add(&lines[item].small, found >> 8);
}

INLINE Line load_line(global const Line *line)
{
    uint4 words = *(global const uint4 *)line;
    Line loaded = {words.x, words.y, words.z};
    return loaded;
}

/* Whether `sum`, the scaled product of these lines, may be less accurate than promised. */
INLINE bool is_doubtful(float sum, Line row, Line column, int depth)
{
    int exponent = largest_exponent(row) + largest_exponent(column);
    bool may_overflow = exponent + 2 + (32 - (int)clz(depth)) > 127;
    bool few_terms = depth - (int)max(row.small, column.small) < FEWEST_TERMS;
    /* Two lower bounds on the sum of magnitudes, against what the lossy values can have cost. */
    float magnitudes = fmax(fabs(sum), (depth - (int)(row.small + column.small)) * (SMALL * SMALL));
    bool lost_too_much = (row.lossy + column.lossy) * (0x1p-10F / TOLERANCE) > magnitudes;
    return max(row.largest, column.largest) >= INFINITY_BITS |
           (row.largest != 0 & column.largest != 0 & (may_overflow | few_terms | lost_too_much));
}

/* Brings a work-item's sums back to their true scale. Returns whether any is doubtful. */
INLINE bool unscale(Fragments sum, const Task *task, int2 place, global const Line *left_lines,
                    global const Line *right_lines)
{
    int2 corner = item_corner(place);
    bool doubtful = false;
    EACH_FRAGMENT(down, across)
    UNROLLED for (int i = 0; i < 4; i++)
    {
        Line row = load_line(left_lines + corner.x + 16 * down + i / 2 * 8);
        Line column = load_line(right_lines + corner.y + 8 * across + i % 2);
        float *mine = &sum[down][across][i];
        doubtful |= is_doubtful(*mine, row, column, (int)task->depth);
        *mine =
            scale_by(*mine, largest_exponent(row) + largest_exponent(column) - 2 * TOP_EXPONENT);
    }
    return doubtful;
}

/* Whether `flag` is set in any of the tile's work-items. `shared` is a spare word. */
INLINE bool any_item(bool flag, local u32 *shared)
{
#if USES_PTX
    u32 any;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, 1, 256, p; selp.u32 %0, "
                 "1, 0, p; }"
                 : "=r"(any)
                 : "r"((u32)flag)
                 : "memory");
    return any;
#else
    if (get_local_id(0) == 0)
        *shared = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_or(shared, flag);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *shared;
#endif
}

/* Stores a tile, or leaves it untouched and flags it for the portable kernel. */
INLINE void finish_tile(Fragments sum, const Task *task, int2 place, global Sum *out,
                        global const Line *left_lines, global const Line *right_lines,
                        global u8 *redo, local u32 *shared)
{
    bool doubtful = any_item(unscale(sum, task, place, left_lines, right_lines), shared);
    if (get_local_id(0) == 0)
        redo[place.x * tiles_along(task->right.lines) + place.y] = doubtful;
    if (!doubtful)
        store_fragments(sum, task, out, place);
}
