/* A filter's pass on a device. `pad` copies a block with its edges filled in, so that the other
 * kernels find each tap at a fixed offset. Neighbouring work-items read neighbouring elements, and
 * the overlap of their windows comes from the cache.
 *
 * Defined before: ELEMENT, EACH, and one of WEIGHS, ADDS, MAXIMISES, BISECTS and NETWORK. */

#if defined WEIGHS || defined ADDS
#define encode(element, coding) (element)
#define decode(sum, coding) (isnan(sum) ? (ELEMENT)as_float(0x7fc00000) : (sum))
#define COMBINE(a, b) ((a) + (b))
#else
#define encode key_of
#define decode element_of
#define COMBINE(a, b) ((a) > (b) ? (a) : (b))
#endif

#define ARRAY(name) global char *name##_buffer, i64 name##_offset
#define ELEMENTS(name) ((global ELEMENT *)(name##_buffer + name##_offset))

/* Also turns the taps' positions in the window into offsets. With no `positions` in the table, the
 * taps are all of the window. */
kernel void pad(ARRAY(work), ARRAY(input), i64 offsets, global char *table, i64 positions, u32 taps,
                u32 count, PassLayout layout, Coding coding, ELEMENT real_constant,
                ELEMENT odd_constant)
{
    u32 index = get_global_id(0);
    if (index >= count)
        return;
    u32 rest = index, source = 0, stride = 1;
    bool is_outside = false;
    for (int axis = layout.spans - 1; axis >= 0; axis--) {
        u32 length = span_length(layout.span[axis]);
        u32 above = length == 1 ? rest : axis == 0 ? 0 : rest / length;
        i64 own = span_source(layout.span[axis], rest - above * length);
        is_outside |= own == OUTSIDE;
        source += (u32)own * stride;
        stride *= (u32)layout.span[axis].held;
        rest = above;
    }
    ELEMENT element = index & 1 ? odd_constant : real_constant;
    if (!is_outside)
        element = ELEMENTS(input)[source];
    ELEMENTS(work)[index] = encode(element, coding);
    if (index >= taps)
        return;
    u32 offset = 0;
    rest = positions < 0 ? index : ((global u32 *)(table + positions))[index];
    stride = 1;
    for (int axis = layout.spans - 1; axis >= 0; axis--) {
        offset += rest % (u32)layout.span[axis].size * stride;
        rest /= (u32)layout.span[axis].size;
        stride *= (u32)span_length(layout.span[axis]);
    }
    ((global u32 *)(work_buffer + offsets))[index] = offset;
}

/* Where the window of result number `index` starts in the padded block. */
FUNCTION u32 window_start(PassLayout layout, u32 index)
{
    u32 start = 0, stride = 1;
    for (int axis = layout.spans - 1; axis >= 0; axis--) {
        u32 count = layout.span[axis].count;
        u32 above = count == 1 ? index : axis == 0 ? 0 : index / count;
        start += (index - above * count) * (u32)layout.span[axis].step * stride;
        stride *= (u32)span_length(layout.span[axis]);
        index = above;
    }
    return start;
}

/* One level of a long box; see filter_next_level. */
kernel void widen(global char *work, i64 to, i64 from, i64 padded, u32 count, u32 width,
                  u32 part_size, u32 parts, u32 singles)
{
    u32 index = get_global_id(0);
    if (index >= count)
        return;
    global ELEMENT *part = (global ELEMENT *)(work + from) + index;
    global ELEMENT *single = (global ELEMENT *)(work + padded) + index + parts * part_size * width;
    ELEMENT result = part[0];
    for (u32 i = 1; i < parts; i++)
        result = COMBINE(result, part[i * part_size * width]);
    for (u32 i = 0; i < singles; i++)
        result = COMBINE(result, single[i * width]);
    ((global ELEMENT *)(work + to))[index] = result;
}

/* A work-item makes EACH results, which share the loads of the offsets and weights. */
#define FOR_EACH UNROLLED for (int i = 0; i < EACH; i++)

typedef struct {
    global ELEMENT *window[EACH];
    global u32 *offset;
    global ELEMENT *weight;
    u32 taps, rank;
} Windows;

#if defined WEIGHS

FUNCTION void evaluate(const Windows *self, ELEMENT *result)
{
    for (u32 first = 0; first < self->taps; first += TAPS_PER_SUM) {
        ELEMENT sum[EACH];
        FOR_EACH sum[i] = self->weight[first] * self->window[i][self->offset[first]];
        for (u32 tap = first + 1; tap < min(first + TAPS_PER_SUM, self->taps); tap++) {
            FOR_EACH sum[i] += self->weight[tap] * self->window[i][self->offset[tap]];
        }
        FOR_EACH result[i] = first == 0 ? sum[i] : result[i] + sum[i];
    }
}

#elif defined ADDS || defined MAXIMISES

FUNCTION void evaluate(const Windows *self, ELEMENT *result)
{
    FOR_EACH result[i] = self->window[i][self->offset[0]];
    for (u32 tap = 1; tap < self->taps; tap++) {
        FOR_EACH result[i] = COMBINE(result[i], self->window[i][self->offset[tap]]);
    }
}

#elif defined BISECTS

/* As `bisect` in filter/loops_of_keys.h. */
FUNCTION void evaluate(const Windows *self, ELEMENT *result)
{
    ELEMENT low[EACH], high[EACH];
    FOR_EACH low[i] = high[i] = self->window[i][self->offset[0]];
    for (u32 tap = 1; tap < self->taps; tap++) {
        FOR_EACH
        {
            ELEMENT key = self->window[i][self->offset[tap]];
            low[i] = key < low[i] ? key : low[i];
            high[i] = COMBINE(high[i], key);
        }
    }
    u64 ranges = 1;
    FOR_EACH ranges |= (u64)high[i] - (u64)low[i];
    u32 found = 0;
    for (u64 bit = 1UL << (63 - clz(ranges)); bit > 0 && found != (1U << EACH) - 1; bit >>= 1) {
        u32 below[EACH] = {0};
        ELEMENT trial[EACH];
        FOR_EACH trial[i] = (ELEMENT)((u64)low[i] + bit);
        for (u32 tap = 0; tap < self->taps; tap++) {
            FOR_EACH below[i] += self->window[i][self->offset[tap]] < trial[i];
        }
        FOR_EACH
        {
            bool rises = (u64)high[i] - (u64)low[i] >= bit && below[i] <= self->rank;
            low[i] = rises ? trial[i] : low[i];
            found |= (u32)(rises && below[i] == self->rank) << i;
        }
    }
    FOR_EACH result[i] = high[i];
    for (u32 tap = 0; tap < self->taps; tap++) {
        FOR_EACH
        {
            ELEMENT key = self->window[i][self->offset[tap]];
            result[i] = key >= low[i] && key < result[i] ? key : result[i];
        }
    }
    FOR_EACH result[i] = HAS_NANS && high[i] == GREATEST ? GREATEST : result[i];
}

#else

/* NETWORK is a list of these, so that the keys stay in registers. */
#define LOAD(a)                                        \
    ELEMENT key##a = self->window[0][self->offset[a]]; \
    high = COMBINE(high, key##a);
#define ORDER(a, b)                                      \
    {                                                    \
        ELEMENT low = key##a < key##b ? key##a : key##b; \
        key##b = COMBINE(key##a, key##b);                \
        key##a = low;                                    \
    }
#define TAKE(a) *result = HAS_NANS && high == GREATEST ? GREATEST : key##a;

FUNCTION void evaluate(const Windows *self, ELEMENT *result)
{
    ELEMENT high = 0;
    NETWORK
}

#endif

kernel void apply(ARRAY(output), ARRAY(work), i64 offsets, global char *table, i64 weights,
                  u32 taps, u32 count, PassLayout layout, Coding coding, u32 rank, u32 divisor)
{
    u32 items = get_local_size(0);
    u32 first = get_group_id(0) * items * EACH + get_local_id(0);
    if (first >= count)
        return;
    Windows windows = {.offset = (global u32 *)(work_buffer + offsets),
                       .weight = (global ELEMENT *)(table + weights),
                       .taps = taps,
                       .rank = rank};
    FOR_EACH windows.window[i] =
        ELEMENTS(work) + window_start(layout, min(first + i * items, count - 1));
    ELEMENT result[EACH];
    evaluate(&windows, result);
#ifdef ADDS
    FOR_EACH result[i] /= (ELEMENT)divisor;
#endif
    FOR_EACH
    {
        if (first + i * items < count)
            ELEMENTS(output)[first + i * items] = decode(result[i], coding);
    }
}
