/* The loops for one kind of cl/running_sums.cl, whose names OF picks. A line's base is the sum of
 * its finished segments. */

static inline void OF(scan_line)(const ScanBlock *block, int64_t first, OF(sum) * base,
                                 OF(sum) * sum)
{
    const OF(element) *restrict from = (const OF(element) *)block->elements + first;
    OF(result) *restrict to = (OF(result) *)block->results + first;
    const int64_t length = block->lines.length;
    const int64_t step = block->lines.inner;
    OF(sum) own = *sum;
    for (int64_t i = 0; !block->has_segments && i < length; i++) {
        own = OF(add)(own, from[i * step]);
        to[i * step] = OF(finish)(own);
    }
    for (int64_t done = 0, count; block->has_segments && done < length; done += count) {
        int64_t rest = SCAN_SEGMENT - (block->origin + done) % SCAN_SEGMENT;
        count = min64(rest, length - done);
        /* The first loop cannot be vectorised, but the second can. */
        OF(sum) sums[SCAN_SEGMENT];
        for (int64_t i = 0; i < count; i++)
            sums[i] = own = OF(add)(own, from[(done + i) * step]);
        const OF(sum) earlier = *base;
        for (int64_t i = 0; i < count; i++)
            to[(done + i) * step] = OF(finish)(OF(merge)(earlier, sums[i]));
        if (count == rest) {
            *base = OF(merge)(earlier, own);
            own = OF(zero)();
        }
    }
    *sum = own;
}

static void OF(scan_strip)(const ScanBlock *block, int64_t first, int64_t count,
                           OF(sum) *restrict base, OF(sum) *restrict sum)
{
    for (int64_t row = 0; row < block->lines.length; row++, first += block->lines.inner) {
        const OF(element) *restrict from = (const OF(element) *)block->elements + first;
        OF(result) *restrict to = (OF(result) *)block->results + first;
        if (!block->has_segments) {
            for (int64_t i = 0; i < count; i++) {
                /* Loading a sum whole, just after its halves were stored, would stall. */
                OF(sum) own = OF(add)(sum[i], from[i]);
                sum[i] = own;
                to[i] = OF(finish)(own);
            }
            continue;
        }
        for (int64_t i = 0; i < count; i++) {
            sum[i] = OF(add)(sum[i], from[i]);
            to[i] = OF(finish)(OF(merge)(base[i], sum[i]));
        }
        for (int64_t i = 0; (block->origin + row + 1) % SCAN_SEGMENT == 0 && i < count; i++) {
            base[i] = OF(merge)(base[i], sum[i]);
            sum[i] = OF(zero)();
        }
    }
}

static void OF(scan)(const ScanBlock *given)
{
    const ScanBlock block = *given;
    const AxisLines lines = block.lines;
    const int64_t most = lines.inner < FEWEST_IN_STRIP ? 1 : STRIP;
    if (lines.inner == 1 && !block.carry && !block.has_segments) {
        /* These may be very short, so their sums stay in registers. */
        for (int64_t outer = 0; outer < lines.outer; outer++) {
            OF(sum) sum = OF(zero)();
            OF(scan_line)(&block, outer * lines.length, &sum, &sum);
        }
        return;
    }
    OF(sum) own_sums[STRIP], own_bases[STRIP];
    for (int64_t outer = 0; outer < lines.outer; outer++) {
        for (int64_t inner = 0; inner < lines.inner; inner += most) {
            int64_t count = min64(most, lines.inner - inner);
            OF(sum) *sum =
                block.carry ? (OF(sum) *)block.carry + outer * lines.inner + inner : own_sums;
            OF(sum) *base =
                block.carry && block.has_segments ? sum + lines.outer * lines.inner : own_bases;
            int64_t first = outer * lines.length * lines.inner + inner;
            if (most == 1) {
                if (block.origin == 0)
                    *base = *sum = OF(zero)();
                OF(scan_line)(&block, first, base, sum);
                continue;
            }
            for (int64_t i = 0; block.origin == 0 && i < count; i++) {
                base[i] = OF(zero)();
                sum[i] = OF(zero)();
            }
            OF(scan_strip)(&block, first, count, base, sum);
        }
    }
}

#undef OF
