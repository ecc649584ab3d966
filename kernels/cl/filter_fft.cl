/* Overlap-save on a device, after filter.cl and filter_fft_steps.cl. The padded block's lines are
 * cut into pairs of stretches, and each pair has a transform, its peaks and its verdicts. */

#define AT(Type, buffer, place) ((global Type *)((buffer) + (place)))

/* Element `at` from the start of a pair, or 0 beyond its line. */
FUNCTION ELEMENT pair_element(global char *work, OverlapLines lines, u32 pair, u32 at)
{
    u32 width = lines.width, pairs = lines.pairs;
    u32 row = pair / width % pairs * 2 * (u32)lines.overlap.hop + at;
    u32 index = (pair / width / pairs * (u32)lines.length + row) * width + pair % width;
    return row < lines.length ? AT(ELEMENT, work, lines.padded)[index] : 0;
}

FUNCTION u32 peaks_per_pair(Overlap overlap)
{
    return (u32)(overlap.hop + overlap.points) / (u32)overlap.group;
}

kernel void find_peaks(global char *work, OverlapLines lines, u32 count)
{
    u32 index = get_global_id(0);
    if (index >= count)
        return;
    u32 groups = peaks_per_pair(lines.overlap), size = lines.overlap.group;
    BITS peak = 0;
    for (u32 i = 0; i < size; i++)
        peak = max(peak,
                   MAGNITUDE(pair_element(work, lines, index / groups, index % groups * size + i)));
    AT(BITS, work, lines.peaks)[index] = peak;
}

/* The first work-items of each pair also give its verdicts. */
kernel void load_points(global char *work, OverlapLines lines, u32 count)
{
    u32 index = get_global_id(0);
    if (index >= count)
        return;
    u32 points = lines.overlap.points, size = lines.overlap.group;
    u32 pair = index / points, point = index % points;
    u32 groups = peaks_per_pair(lines.overlap);
    global BITS *peak = AT(BITS, work, lines.peaks) + pair * groups;
    for (u32 part = 0; part < 2; part++) {
        u32 at = point + part * (u32)lines.overlap.hop;
        AT(ELEMENT, work, lines.points)
        [(2 * pair + part) * points + point] =
            is_wild(peak[at / size]) ? 0 : pair_element(work, lines, pair, at);
    }
    if (point < 2 * (u32)lines.overlap.hop / size)
        AT(BITS, work, lines.verdicts)
    [pair * groups + point] = judge(peak + point, loudest(peak, lines.overlap), lines.overlap);
}

/* Butterfly number `index` of a stage, in either kind of memory. */
#define STAGE_STEP(real, imaginary, index, quarter, inverse)                                  \
    {                                                                                         \
        u32 j = (index) & ((quarter)-1), first = ((index)-j) * 4 + j;                         \
        Point v[4];                                                                           \
        UNROLLED for (u32 k = 0; k < 4; k++) v[k] =                                           \
            (Point){(real)[first + k * (quarter)], (imaginary)[first + k * (quarter)]};       \
        twiddled_butterfly(v, AT(ELEMENT, table, lines.twiddles) + twiddle_place(quarter, j), \
                           inverse);                                                          \
        UNROLLED for (u32 k = 0; k < 4; k++)                                                  \
        {                                                                                     \
            (real)[first + k * (quarter)] = v[k].re;                                          \
            (imaginary)[first + k * (quarter)] = v[k].im;                                     \
        }                                                                                     \
    }

kernel void run_stage(global char *work, OverlapLines lines, u32 count, global char *table,
                      u32 quarter, u32 inverse)
{
    u32 index = get_global_id(0);
    if (index >= count)
        return;
    u32 points = lines.overlap.points;
    global ELEMENT *re = AT(ELEMENT, work, lines.points) + index / (points / 4) * 2 * points;
    STAGE_STEP(re, re + points, index % (points / 4), quarter, inverse)
}

/* A work-group takes a leaf to its spectrum, multiplies that, and takes it back. */
kernel void run_leaves(global char *work, OverlapLines lines, u32 count, global char *table)
{
    enum { STAGES = 5 };
    local ELEMENT re[LEAF_POINTS], im[LEAF_POINTS];
    u32 points = lines.overlap.points, item = get_local_id(0), items = get_local_size(0);
    u32 start = get_group_id(0) * LEAF_POINTS % points;
    global ELEMENT *own = AT(ELEMENT, work, lines.points) +
                          get_group_id(0) * LEAF_POINTS / points * 2 * points + start;
    global ELEMENT *spectrum = AT(ELEMENT, table, lines.spectrum) + start;
    for (u32 i = item; i < LEAF_POINTS; i += items) {
        re[i] = own[i];
        im[i] = own[points + i];
    }
    for (int step = -STAGES; step <= STAGES; step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        u32 quarter = (1U << 2 * (step < 0 ? -step : step)) / 4;
        for (u32 i = item; step != 0 && i < LEAF_POINTS / 4; i += items)
            STAGE_STEP(re, im, i, quarter, step > 0)
        for (u32 i = item; step == 0 && i < LEAF_POINTS; i += items) {
            Point product = turn((Point){re[i], im[i]}, spectrum[spectrum_place(i)],
                                 spectrum[points + spectrum_place(i)]);
            re[i] = product.re;
            im[i] = product.im;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 i = item; i < LEAF_POINTS; i += items) {
        own[i] = re[i];
        own[points + i] = im[i];
    }
}

kernel void store_results(global char *work, OverlapLines lines, u32 count, global char *table,
                          ARRAY(output), u32 windows, u32 step)
{
    u32 index = get_global_id(0);
    if (index >= count)
        return;
    u32 width = lines.width, hop = lines.overlap.hop, taps = lines.overlap.taps;
    u32 column = index % width, line = index / width / windows;
    u32 row = index / width % windows * step;
    u32 pair = (line * (u32)lines.pairs + row / (2 * hop)) * width + column, at = row % (2 * hop);
    BITS verdict =
        AT(BITS, work,
           lines.verdicts)[pair * peaks_per_pair(lines.overlap) + at / (u32)lines.overlap.group];
    ELEMENT result = verdict == TAKE_NAN ? as_float(0x7fc00000) : 0;
    if (verdict == TAKE_TRANSFORM)
        result = AT(ELEMENT, work,
                    lines.points)[(2 * pair + at / hop) * (u32)lines.overlap.points + at % hop];
    global ELEMENT *window =
        AT(ELEMENT, work, lines.padded) + (line * (u32)lines.length + row) * width + column;
    for (u32 first = 0; verdict == TAKE_SUM && first < taps; first += TAPS_PER_SUM) {
        ELEMENT sum = 0;
        for (u32 tap = first; tap < min(first + TAPS_PER_SUM, taps); tap++)
            sum += AT(ELEMENT, table, lines.weights)[tap] * window[tap * width];
        result += sum;
    }
    ELEMENTS(output)[index] = decode(result, 0);
}
