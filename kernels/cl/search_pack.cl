/* Scales each line to one length, rounds it to float16, and notes its figures. docs/gemm.md has the
 * bounds that the filter takes from those. */

#define PACKED_NORM 0x1p14F
#define LANES (SEARCH_TILE / PACKED_TOGETHER)

INLINE u32 to_halves(float low, float high)
{
    u32 bits;
#if USES_PTX
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
#else
    u16 each[2];
    vstore_half_rte(low, 0, (private half *)each);
    vstore_half_rte(high, 1, (private half *)each);
    bits = each[0] | (u32)each[1] << 16;
#endif
    return bits;
}

/* One lane's share of the square of a norm. Only zeros give 0. */
INLINE float sum_squares(const SearchSide *side, global const float *line, int lane, int depth)
{
    float sum = 0;
    u32 bits = 0;
    for (int first = lane * SUM_RUN; first < depth; first += LANES * SUM_RUN) {
        float run[SUM_RUN];
        load_run(run, side, line, first, depth);
        UNROLLED for (int i = 0; i < SUM_RUN; i++)
        {
            sum = fma(run[i], run[i], sum);
            bits |= as_uint(run[i]);
        }
    }
    return bits << 1 ? sum + LEAST_NORM * LEAST_NORM : 0;
}

/* The lines that fill up the last tile become zeros. */
SEARCH_KERNEL(SEARCH_TILE)
pack(const SearchSide side, int depth, int terms, global char *workspace, global const float *panel)
{
    local float squares[PACKED_TOGETHER][LANES];
    int item = get_local_id(0);
    int own = side.depth_stride == 1 ? item / LANES : item % PACKED_TOGETHER;
    int lane = side.depth_stride == 1 ? item % LANES : item / PACKED_TOGETHER;
    int number = get_group_id(0) * PACKED_TOGETHER + own;
    int end = number < side.lines ? depth : 0;
    global const float *line = line_of(&side, panel, number);
    squares[own][lane] = sum_squares(&side, line, lane, end);
    barrier(CLK_LOCAL_MEM_FENCE);
    float norm = 0;
    for (int i = 0; i < LANES; i++)
        norm += squares[own][i];
    norm = sqrt(norm);
    float scale = norm > 0 ? PACKED_NORM / norm : 0;
    for (int piece = lane; piece < blocks_deep(depth) * PIECES_DEEP; piece += LANES) {
        float run[SUM_RUN];
        load_run(run, &side, line, piece * SUM_RUN, end);
        u32 words[SUM_RUN / 2];
        UNROLLED for (int i = 0; i < SUM_RUN / 2; i++) words[i] =
            to_halves(run[2 * i] * scale, run[2 * i + 1] * scale);
        i64 place =
            first_piece(number, piece / PIECES_DEEP, depth) + (piece ^ number) % PIECES_DEEP;
        IN_WORKSPACE(uint4, side.packed)[place] = (uint4)(words[0], words[1], words[2], words[3]);
    }
    global float *figures = figures_of(&side, workspace, number);
    if (lane == 0)
        figures[0] = norm <= GREATEST_NORM ? norm : NAN;
    else if (lane <= terms)
        figures[lane * SEARCH_TILE] =
            end ? IN_WORKSPACE(float, side.terms + (lane - 1) * side.term_pitch)[number] : 1;
}
