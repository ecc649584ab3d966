/* The end of a split product's tile: its sums are checked against what tensor_pack.cl found in
 * their lines, and stored at their true scale or left to the portable kernel. */

/* Over some lines. */
typedef struct {
    int least_scale, most_scale;
    float deficit;
} Extremes;

/* Returns a line's scale. */
INLINE int note_line(Extremes *extremes, global const Line *line)
{
    int2 words = *(global const int2 *)line;
    extremes->least_scale = min(extremes->least_scale, words.x);
    extremes->most_scale = max(extremes->most_scale, words.x);
    extremes->deficit = fmax(extremes->deficit, as_float(words.y));
    return words.x;
}

/* Whether float32 might overflow in a sum, or cannot hold the factor that scales one back. */
INLINE bool is_out_of_range(Extremes rows, Extremes columns, int depth)
{
    int least = rows.least_scale / EXPONENT_ONE + columns.least_scale / EXPONENT_ONE;
    int most = rows.most_scale / EXPONENT_ONE + columns.most_scale / EXPONENT_ONE;
    return least<-126 | most + 2 * (TOP_EXPONENT + 1) + (32 - (int)clz(depth))> 127;
}

/* A sum's own magnitude is a second lower bound on that of its terms. The even columns go first and
 * then the odd, which halves the code. */
INLINE bool may_have_lost_too_much(Fragments sum, global const Line *rows,
                                   global const Line *columns)
{
    bool found = false;
#pragma unroll 1
    for (int is_odd = 0; is_odd < 2; is_odd++) {
        EACH_FRAGMENT(down, across)
        UNROLLED for (int i = 0; i < 4; i += 2)
        {
            global const Line *row = rows + 16 * down + 4 * i;
            global const Line *column = columns + is_odd + 8 * across;
            float even = sum[down][across][i];
            float odd = sum[down][across][i + 1];
            found |= column->deficit > -row->deficit &
                     !(row->loss + column->loss <= fabs(is_odd ? odd : even));
        }
    }
    return found;
}

/* What a work-item's lines add to the bits of the factor that brings a sum back to its true scale.
 */
typedef struct {
    int row[FRAGMENTS_DOWN][2];
    int column[FRAGMENTS_ACROSS][2];
} Scales;

/* Whether any of a work-item's sums is doubtful. Also finds their scales. */
INLINE bool is_doubtful(Fragments sum, global const Line *rows, global const Line *columns,
                        int depth, Scales *scales)
{
    Extremes of_rows = {INT_MAX, INT_MIN, -INFINITY};
    Extremes of_columns = of_rows;
    UNROLLED for (int i = 0; i < 2; i++)
    {
        UNROLLED for (int down = 0; down < FRAGMENTS_DOWN; down++) scales->row[down][i] =
            note_line(&of_rows, rows + 16 * down + 8 * i);
        UNROLLED for (int across = 0; across < FRAGMENTS_ACROSS; across++)
            scales->column[across][i] = note_line(&of_columns, columns + 8 * across + i);
    }
    return is_out_of_range(of_rows, of_columns, depth) ||
           (of_columns.deficit > -of_rows.deficit && may_have_lost_too_much(sum, rows, columns));
}

INLINE void store_unscaled(Fragments sum, const Scales *scales, const Task *task, global Sum *out,
                           int2 place)
{
    Rows rows;
    take_rows(rows, sum, false);
    UPPER_THEN_LOWER(is_lower)
    {
        EACH_OF_ROWS(down, across, i)
        {
            int upper = scales->row[down][0];
            int lower = scales->row[down][1];
            rows[down][across][i] *=
                as_float(as_uint(1.0F) + (is_lower ? lower : upper) + scales->column[across][i]);
        }
        store_rows(rows, is_lower, task, out, place);
        take_rows(rows, sum, true);
    }
}

/* any_item() takes the hardware barriers between barrier()'s 0 and this. */
#define FIRST_FREE_BARRIER 4

/* Whether `flag` is set in any of the tile's work-items; or, unless `whole`, perhaps only of those
 * in the same half. `shared` is a spare word. */
INLINE bool any_item(bool flag, bool whole, local u32 *shared)
{
#if USES_PTX
    u32 any;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, %2, %3, p; selp.u32 %0, "
                 "1, 0, p; }"
                 : "=r"(any)
                 : "r"((u32)flag), "r"(whole ? 1 : 2 + (u32)get_local_id(0) / (TILE_ITEMS / 2)),
                   "r"(whole ? TILE_ITEMS : TILE_ITEMS / 2)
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

/* Each half of the tile has a flag, and either sends all of it to the portable kernel. So the
 * halves need wait for each other only if that kernel would add to the old values. */
INLINE void finish_tile(Fragments sum, const Task *task, int2 place, global Sum *out,
                        global const Line *left_lines, global const Line *right_lines,
                        global RedoFlag *redo, local u32 *shared)
{
    int2 corner = item_corner(place);
    Scales scales;
    bool doubtful =
        is_doubtful(sum, left_lines + corner.x, right_lines + corner.y, (int)task->depth, &scales);
    doubtful = any_item(doubtful, task->accumulate, shared);
    u32 item = get_local_id(0);
    global u8 *halves = (global u8 *)(redo + place.x * tiles_along(task->right.lines) + place.y);
    if (item % (TILE_ITEMS / 2) == 0)
        halves[item / (TILE_ITEMS / 2)] = doubtful;
    if (!doubtful)
        store_unscaled(sum, &scales, task, out, place);
}
