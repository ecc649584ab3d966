#include "kernels/host/fold.h"

#include "core/sizes.h"
#include "kernels/exact_sum.h"

/* Merging a lane costs about as much as adding a few values to it. */
enum { VALUES_PER_LANE = 8 };

int64_t fold_lane_bytes(const Program *program)
{
    return program_folds(program) ? (int64_t)program->outputs * FOLD_LANE_BYTES : 0;
}

static States states_from(States states, const Output *output, int64_t first)
{
    return (States){(char *)states.first + first * kind_size(output->word), states.plane};
}

void fold_clear(const Folding *folding, int64_t first, int64_t count)
{
    int size = kind_size(folding->output->word);
    int64_t plane = folding->extents.outer * folding->extents.inner;
    for (int word = 0; word < folding->output->words; word++)
        memset(folding->states + (word * plane + first) * size, 0, (size_t)(count * size));
}

/* Merges `rows` rows of lanes into `target`, half at a time. */
static void collapse(const Folding *folding, States lanes, int64_t rows, States target)
{
    const Output *output = folding->output;
    int64_t inner = folding->extents.inner;
    for (; rows > 1; rows -= rows / 2)
        folding->loops->merge[output->fold](
            lanes, states_from(lanes, output, (rows - rows / 2) * inner), rows / 2 * inner);
    folding->loops->merge[output->fold](target, lanes, inner);
}

static void fold_into_states(const Folding *folding, int64_t position, int count, Block a, Block b)
{
    const Output *output = folding->output;
    FoldExtents extents = folding->extents;
    int64_t run = extents.depth * extents.inner;
    int64_t lane_rows = clamp64(extents.depth / VALUES_PER_LANE, 1, FOLD_LANES / extents.inner);
    lane_rows = INT64_C(1) << (63 - __builtin_clzll((uint64_t)lane_rows));
    int64_t width = lane_rows * extents.inner;
    States all = {folding->states, extents.outer * extents.inner};
    States lanes = {folding->lanes, width};
    int64_t outer = position / run;
    int64_t along = position % run;
    if (folding->in_strips && along < extents.inner)
        fold_clear(folding, outer * extents.inner + along, count);
    for (int64_t done = 0; done < count;) {
        States target = states_from(all, output, outer * extents.inner);
        if (lane_rows > 1 && along == 0)
            memset(lanes.first, 0, (size_t)(width * output->words * kind_size(output->word)));
        int64_t lane = along ? along % width : 0;
        int64_t available = min64(count - done, run - along);
        int64_t length = min64(width - lane, available);
        int64_t rows = length == width ? available / width : 1;
        int64_t skip = done * kind_size(a.kind);
        folding->loops->add[output->fold](states_from(lane_rows > 1 ? lanes : target, output, lane),
                                          (const char *)a.values + skip,
                                          (const char *)(b.values ? b.values : a.values) + skip,
                                          (int)length, (int)rows);
        done += rows * length;
        along += rows * length;
        if (along == run && lane_rows > 1)
            collapse(folding, lanes, lane_rows, target);
        outer += along == run;
        along = along == run ? 0 : along;
    }
}

void fold_block(const Folding *folding, int64_t position, int count, Block a, Block b)
{
    const Output *output = folding->output;
    i64 *counters = (void *)folding->states;
    if (folding->narrow && folding->narrow->method != NARROW_NONE) {
        fold_narrow_block(folding, position, count, a);
    } else if (output->fold == FOLD_EXACT) {
        folding->loops->sum_exactly(counters, output->unit_exponent, a, b, count);
    } else if (output->fold == FOLD_TALLY) {
        for (const u64 *bin = a.values; count > 0; bin++, count--)
            if (*bin < (u64)output->words)
                counters[*bin]++;
    } else {
        fold_into_states(folding, position, count, a, b);
    }
}

void fold_merge(const Loops *loops, const Output *output, void *states, const void *others,
                int64_t count)
{
    if (output->fold < FOLD_EXACT) {
        loops->merge[output->fold]((States){states, count}, (States){(void *)others, count}, count);
        return;
    }
    loops->merge[FOLD_sum_i64]((States){states, 0}, (States){(void *)others, 0}, output->words);
    if (output->fold == FOLD_EXACT)
        exact_sum_pass_carries(states, output->words);
}
