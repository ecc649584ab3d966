/* Decides how many moduli a slab needs; docs/residues.md derives the rule. `measure` finds each
 * line's Span. `sample` packs some of its magnitudes, whose product bounds |A||B| from below.
 * `choose` then weighs more moduli against leaving patches to another kernel. */

/* A line's root mean square becomes this in a sample. */
#define SAMPLE_LEVEL 16
/* Keeps a sum clear of half the moduli's product, whatever the rounding of the widths. */
#define SPARE_BITS 1.05F
/* Rounded lines must fit i64. */
#define WIDEST_ROUNDED 62.9F
/* The width at which rounding costs as much as float64's, if |A||B| is the product of the norms. */
#define FULL_WIDTH 54

INLINE double power_of_two(int exponent)
{
    return as_double((u64)(exponent + 1023) << 52);
}

/* Of a line that is rounded to whole numbers of this width. */
INLINE int scale_exponent(Span span, float allowance)
{
    return span.width == INFINITY ? 0 : (int)fmin(floor(allowance - span.width), 0) - span.lowest;
}

INLINE double as_real(Element value, bool is_signed)
{
    return IS_FLOAT || !is_signed ? (double)value : (double)(i64)value;
}

INLINE int lowest_bit(Element value)
{
#if IS_FLOAT
    Unpacked parts = unpack_f64(value);
    int zeros = 63 - (int)clz(parts.magnitude & -parts.magnitude);
    return parts.magnitude ? (int)parts.shift + zeros - 1074 : INT_MAX;
#else
    return value ? 0 : INT_MAX;
#endif
}

INLINE Span span_of(double squares, int lowest)
{
    Span span = {lowest == INT_MAX ? -1 : INFINITY, 0};
    /* Within these limits no square, scale or sum leaves float64's range. */
    if (squares >= 0x1p-960 && squares <= 0x1p960) {
        int exponent = (int)(as_ulong(squares) >> 52) - 1023;
        float fraction = (float)(squares * power_of_two(-exponent));
        span.width = (exponent - 2 * lowest + log2(fraction)) / 2;
        span.lowest = lowest;
    }
    return span;
}

/* The Side counts whole values, whose imaginary parts lie `part_stride` further. */
#define SIDE_PARAMETERS \
    const Side side, int depth, i64 part_stride, int is_signed, global const Element *source

kernel void measure(SIDE_PARAMETERS, global Span *spans)
{
    enum { SLICES = TILE_ITEMS / MEASURED_LINES, RUN = 16 / PARTS };
    local double all_squares[MEASURED_LINES][SLICES];
    local int all_lowest[MEASURED_LINES][SLICES];
    int item = get_local_id(0);
    bool along_depth = side.depth_stride < side.line_stride;
    int own = along_depth ? item / SLICES : item % MEASURED_LINES;
    int slice = along_depth ? item % SLICES : item / MEASURED_LINES;
    int line = get_group_id(0) * MEASURED_LINES + own;
    source += side.offset + line * side.line_stride;
    double squares = 0;
    int lowest = INT_MAX;
    for (int first = slice; line < side.lines && first < depth; first += RUN * SLICES) {
        Element value[RUN * PARTS];
        UNROLLED for (int i = 0; i < RUN * PARTS; i++)
        {
            int step = first + i / PARTS * SLICES;
            value[i] =
                step < depth ? source[step * side.depth_stride + i % PARTS * part_stride] : 0;
        }
        UNROLLED for (int i = 0; i < RUN * PARTS; i++)
        {
            squares = fma(as_real(value[i], is_signed), as_real(value[i], is_signed), squares);
            lowest = min(lowest, lowest_bit(value[i]));
        }
    }
    all_squares[own][slice] = squares;
    all_lowest[own][slice] = lowest;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slice > 0)
        return;
    for (int i = 1; i < SLICES; i++) {
        squares += all_squares[own][i];
        lowest = min(lowest, all_lowest[own][i]);
    }
    spans[line] = span_of(squares, lowest);
}

/* In the kernels that pack, work-group (d, l) has the l-th PACKED_LINES of some block d, and a
 * work-item one piece. */
INLINE int packed_line(void)
{
    return get_group_id(1) * PACKED_LINES + get_local_id(0) / PIECES_DEEP;
}

/* Both sides may order a block's depth in any one way. This one keeps the loads together. */
INLINE void load_piece(Element value[PARTS][16], const Side *side, int depth, i64 part_stride,
                       global const Element *source, int block)
{
    int first = block * BLOCK_BYTES + get_local_id(0) % PIECES_DEEP;
    int present = packed_line() < side->lines ? depth - first : 0;
    source += side->offset + packed_line() * side->line_stride + first * side->depth_stride;
    UNROLLED for (int i = 0; i < 16; i++, source += PIECES_DEEP * side->depth_stride)
        UNROLLED for (int part = 0; part < PARTS; part++) value[part][i] =
            i * PIECES_DEEP < present ? source[part * part_stride] : 0;
}

INLINE i64 packed_place(const Side *side, int plane, int block, int blocks)
{
    return tile_start(plane, side->lines, packed_line() / TILE, blocks) + block * BLOCK_PIECES +
           piece_index(packed_line() % TILE, get_local_id(0) % PIECES_DEEP);
}

#if IS_FLOAT
/* A complex product has a plane for the terms of each part, so one side `swaps` its parts there. */
kernel void sample(SIDE_PARAMETERS, global const Span *spans, global uint4 *packed, int swaps)
{
    Element value[PARTS][16];
    load_piece(value, &side, depth, part_stride, source, get_group_id(0) * SAMPLE_STEP);
    Span span = spans[packed_line()];
    bool is_usual = span.width >= 0 && span.width < INFINITY;
    float width = is_usual ? span.width : 0;
    double scale = power_of_two(-span.lowest - (int)width) *
                   (SAMPLE_LEVEL * sqrt((float)(PARTS * depth)) * exp2((int)width - width));
    UNROLLED for (int part = 0; part < PARTS; part++)
    {
        /* Zeros are never in doubt, and a line that cannot be scaled always is. */
        u32 byte[16];
        UNROLLED for (int i = 0; i < 16; i++) byte[i] =
            is_usual         ? min((int)(fabs(value[part][i]) * scale), 127)
            : span.width < 0 ? 127
                             : 0;
        UNROLLED for (int plane = 0; plane < PARTS; plane++)
            packed[packed_place(&side, plane, get_group_id(0) * PARTS + (part ^ (plane & swaps)),
                                get_num_groups(0) * PARTS)] = join_piece(byte);
    }
}
#endif

/* What the moduli leave for one side, beside the other's widest line. */
INLINE float allowance(int moduli, float other)
{
    float room = MODULI_BITS[moduli] - SPARE_BITS;
    return fmin(fmax(room / 2, room - other), IS_FLOAT ? WIDEST_ROUNDED : INFINITY);
}

/* `overlap` is the least of a patch's sums of samples. Returns more than `most` if none will do. */
INLINE int moduli_needed(u32 overlap, int depth, float left, float right, int most)
{
    float full = (float)depth * (SAMPLE_LEVEL * SAMPLE_LEVEL);
    float enough = IS_FLOAT && overlap ? FULL_WIDTH + log2(full / overlap) : INFINITY;
    int moduli = 1;
    while (moduli <= most && (allowance(moduli, right) < fmin(left, enough) ||
                              allowance(moduli, left) < fmin(right, enough)))
        moduli++;
    return moduli;
}

INLINE void note_widest(local u32 *widest, global const Span *spans, int lines)
{
    float width = 0;
    for (int line = get_local_id(0); line < lines; line += TILE_ITEMS)
        width = fmax(width, spans[line].width);
    atomic_max(widest, as_uint(width) & 0x7fffffff);
}

/* `patches[n]` need n moduli. Another kernel takes as long for a patch as `redo_cost` moduli. */
INLINE int cheapest_moduli(local const u32 *patches, int all, int most, float redo_cost)
{
    /* Packing is paid for all patches, whichever are served. */
    const float packing = 0.1F;
    int best = 0;
    float least = redo_cost * all;
    for (int moduli = 1, served = 0; moduli <= most; moduli++) {
        served += patches[moduli];
        float cost = moduli * (served + packing * all) + redo_cost * (all - served);
        best = cost < least ? moduli : best;
        least = fmin(cost, least);
    }
    return best;
}

/* One work-group. `overlaps` holds complements, or is null if nothing may be rounded. `redo` gets a
 * flag for each tile of the result. */
kernel void choose(const Task task, int most, float redo_cost, global const Span *left_spans,
                   global const Span *right_spans, global const u32 *overlaps,
                   global Choice *choice, global RedoFlag *redo)
{
    local u32 widest[2];
    local u32 patches[MOST_MODULI + 2];
    int item = get_local_id(0);
    if (item < 2)
        widest[item] = 0;
    if (item < MOST_MODULI + 2)
        patches[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    note_widest(&widest[0], left_spans, (int)task.left.lines);
    note_widest(&widest[1], right_spans, (int)task.right.lines / PARTS);
    barrier(CLK_LOCAL_MEM_FENCE);
    float left = as_float(widest[0]);
    float right = as_float(widest[1]);
    int all = count_patches(&task);
    for (int patch = item; patch < all; patch += TILE_ITEMS) {
        int needed =
            moduli_needed(overlaps ? ~overlaps[patch] : 0, (int)task.depth, left, right, most);
        choice->is_served[patch] = needed;
        atomic_inc(&patches[needed]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int moduli = cheapest_moduli(patches, all, most, redo_cost);
    int down = ((int)task.left.lines + TILE - 1) / TILE;
    int across = ((int)task.right.lines + TILE - 1) / TILE;
    for (int patch = item; patch < all; patch += TILE_ITEMS) {
        bool is_served = choice->is_served[patch] <= moduli;
        choice->is_served[patch] = is_served;
        int2 first = patch_place(&task, patch) * (int2)(2, 2 * PARTS);
        for (int row = first.x; row < min(first.x + 2, down); row++)
            for (int column = first.y; column < min(first.y + 2 * PARTS, across); column++)
                redo[row * across + column] = !is_served;
    }
    if (item > 0)
        return;
    int served = 0;
    for (int i = 1; i <= moduli; i++)
        served += patches[i];
    choice->leaves_any = served < all;
    choice->moduli = moduli;
    choice->allowance[0] = allowance(moduli, right);
    choice->allowance[1] = allowance(moduli, left);
}
