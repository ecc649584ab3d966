/* A filter's pass on a device. `pad` copies a block with its edges filled in, so that the other
 * kernels find each tap at a fixed offset. Neighbouring work-items read neighbouring elements, and
 * the overlap of their windows comes from the cache.
 *
 * Defined before: ELEMENT, for keys UNSIGNED, EACH, and one of WEIGHS, ADDS, MAXIMISES, BISECTS and
 * NETWORK. */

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

/* A work-item makes EACH results, which share the loads of the offsets and weights, or else follow
 * from one another. */
#ifdef BISECTS
#define FOR_EACH _Pragma("unroll 1") for (int i = 0; i < EACH; i++)
#else
#define FOR_EACH UNROLLED for (int i = 0; i < EACH; i++)
#endif

typedef struct {
    global ELEMENT *window[EACH];
    global u32 *offset;
    global ELEMENT *weight;
    u32 taps, rank;
    u32 count; /* any further windows only repeat the block's last */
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

/* A GPU then has several loads on their way. */
#if IS_CPU
#define FOR_TAPS for (u32 tap = 0; tap < self->taps; tap++)
#else
#define FOR_TAPS _Pragma("unroll 8") for (u32 tap = 0; tap < self->taps; tap++)
#endif
#define KEY (window[self->offset[tap]])
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

/* One look at a window finds so many of the keys nearest to a guess. Beyond a few looks, bisection
 * is faster. */
enum { NEAREST = 8, MOST_PLACES = 4 * NEAREST };

/* As `bisect` in filter/loops_of_keys.h. */
FUNCTION ELEMENT bisect(const Windows *self, global ELEMENT *window)
{
    ELEMENT low = GREATEST, high = ~GREATEST;
    FOR_TAPS
    {
        low = LESSER(low, KEY);
        high = COMBINE(high, KEY);
    }
    for (u64 bit = 1UL << (63 - clz(((u64)high - (u64)low) | 1)); bit > 0; bit >>= 1) {
        ELEMENT trial = (ELEMENT)((u64)low + bit);
        u32 below = 0;
        FOR_TAPS below += KEY < trial;
        bool rises = (u64)high - (u64)low >= bit && below <= self->rank;
        low = rises ? trial : low;
        if (rises && below == self->rank)
            break;
    }
    FOR_TAPS high = KEY >= low && KEY < high ? KEY : high;
    return high;
}

/* Key number `place`, which is under NEAREST, of those above the guess or else below it, counting
 * outwards. The distances of the other keys wrap round, and so come last. */
FUNCTION ELEMENT key_beyond(const Windows *self, global ELEMENT *window, ELEMENT guess, bool above,
                            u32 place)
{
    UNSIGNED start = (UNSIGNED)guess + above, flip = above ? 0 : ~(UNSIGNED)0;
    UNSIGNED nearest[NEAREST];
    UNROLLED for (int i = 0; i < NEAREST; i++) nearest[i] = ~(UNSIGNED)0;
    FOR_TAPS
    {
        UNSIGNED distance = ((UNSIGNED)KEY - start) ^ flip;
        UNROLLED for (int i = 0; i < NEAREST; i++)
        {
            UNSIGNED further = COMBINE(nearest[i], distance);
            nearest[i] = LESSER(nearest[i], distance);
            distance = further;
        }
    }
    UNSIGNED found = nearest[0];
    UNROLLED for (u32 i = 1; i < NEAREST; i++) found = i == place ? nearest[i] : found;
    return (ELEMENT)((found ^ flip) + start);
}

/* A window shares most of its keys with the one before, whose result is thus a few places off. */
FUNCTION void evaluate(const Windows *self, ELEMENT *result)
{
    ELEMENT guess = 0;
    for (u32 i = 0; i < self->count; i++) {
        global ELEMENT *window = self->window[i];
        ELEMENT high = ~GREATEST;
        for (bool is_found = false; !is_found;) {
            u32 below = 0, up_to = 0;
            FOR_TAPS
            {
                below += KEY < guess;
                up_to += KEY <= guess;
                high = COMBINE(high, KEY);
            }
            if (below <= self->rank && self->rank < up_to)
                break;
            bool above = self->rank >= up_to;
            u32 place = above ? self->rank - up_to : below - 1 - self->rank;
            is_found = place < NEAREST || place >= MOST_PLACES;
            guess = place >= MOST_PLACES
                        ? bisect(self, window)
                        : key_beyond(self, window, guess, above, LESSER(place, NEAREST - 1));
        }
        result[i] = HAS_NANS && high == GREATEST ? GREATEST : guess;
    }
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

/* A work-item's results are `apart` from one another. */
kernel void apply(ARRAY(output), ARRAY(work), i64 offsets, global char *table, i64 weights,
                  u32 taps, u32 count, PassLayout layout, Coding coding, u32 rank, u32 divisor,
                  u32 apart)
{
    u32 item = get_global_id(0);
    u64 first = (u64)(item / apart) * apart * EACH + item % apart;
    if (first >= count)
        return;
    Windows windows = {.offset = (global u32 *)(work_buffer + offsets),
                       .weight = (global ELEMENT *)(table + weights),
                       .taps = taps,
                       .rank = rank,
                       .count = min((count - 1 - (u32)first) / apart + 1, (u32)EACH)};
    FOR_EACH windows.window[i] =
        ELEMENTS(work) +
        window_start(layout, i < windows.count ? (u32)first + i * apart : count - 1);
    ELEMENT result[EACH];
    evaluate(&windows, result);
#ifdef ADDS
    FOR_EACH result[i] /= (ELEMENT)divisor;
#endif
    FOR_EACH
    {
        if (i < windows.count)
            ELEMENTS(output)[(u32)first + i * apart] = decode(result[i], coding);
    }
}
