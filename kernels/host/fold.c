#include "kernels/host/fold.h"

#include "core/sizes.h"
#include "kernels/exact_sum.h"

/* Merging a lane costs about as much as adding a few values to it. */
enum { VALUES_PER_LANE = 8 };

/* Up to this length, the lanes of a run are so few that they stay in registers. */
enum { LONGEST_SHORT_RUN = 256 };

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

static bool has_short_runs(FoldExtents extents)
{
    return extents.inner == 1 && extents.depth >= RUN_LANES && extents.depth <= LONGEST_SHORT_RUN;
}

int64_t fold_block_length(FoldExtents extents, int64_t most)
{
    return has_short_runs(extents) && extents.depth <= most ? most - most % extents.depth : most;
}

static int64_t count_lane_rows(FoldExtents extents)
{
    int64_t rows = clamp64(extents.depth / VALUES_PER_LANE, 1, FOLD_LANES / extents.inner);
    return has_short_runs(extents) ? RUN_LANES : INT64_C(1) << (63 - __builtin_clzll((u64)rows));
}

static void add_values(const Folding *folding, States states, Block a, Block b, int64_t first,
                       int width, int rows)
{
    int64_t skip = first * kind_size(a.kind);
    const char *values = (const char *)a.values + skip;
    if (folding->narrow)
        folding->loops->add_u64[folding->narrow->method](states, values, &folding->narrow->flip,
                                                         width, rows);
    else
        folding->loops->add[folding->output->fold](
            states, values, b.values ? (const char *)b.values + skip : values, width, rows);
}

static void fold_into_states(const Folding *folding, int64_t position, int count, Block a, Block b)
{
    const Output *output = folding->output;
    FoldExtents extents = folding->extents;
    int64_t run = extents.depth * extents.inner;
    int64_t lane_rows = count_lane_rows(extents);
    int64_t width = lane_rows * extents.inner;
    States all = {folding->states, extents.outer * extents.inner};
    States lanes = {folding->lanes, width};
    int64_t outer = position / run;
    int64_t along = position % run;
    if (has_short_runs(extents) && along == 0 && count % run == 0) {
        folding->loops->add_runs[output->fold](states_from(all, output, outer), a.values,
                                               b.values ? b.values : a.values, (int)run,
                                               (int)(count / run));
        return;
    }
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
        add_values(folding, states_from(lane_rows > 1 ? lanes : target, output, lane), a, b, done,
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
    if (folding->narrow && (a.kind != KIND_u64 || folding->extents.inner == 1)) {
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
