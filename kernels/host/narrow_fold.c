/* Integer folds give the same states in any order, so they gather many values in narrow lanes for
 * each one that reaches a state. */
#include "core/sizes.h"
#include "kernels/host/fold.h"
#include "kernels/host/lane_writer.h"

/* So many lanes are widened at once. Short rows are dealt out over up to as many. */
enum { SPILL_LANES = 512, VALUES_PER_LANE = 8 };

static void add_to_sum(const Folding *folding, u64 *state, Wide sum)
{
    if (folding->output->fold == FOLD_EXACT) {
        sum_add_product((i64 *)state, (Unpacked){sum.low, 0, 0}, unpack_i64(1));
        sum_add_product((i64 *)state, unpack_i64(sum.high), (Unpacked){1, 64, 0});
        return;
    }
    state[0] += sum.low;
    if (folding->output->fold == FOLD_sum_wide)
        state[folding->extents.outer] += (u64)sum.high + (state[0] < sum.low);
}

static u64 second_key(const Folding *folding, u64 key, int64_t position)
{
    const Strided *view = folding->positions;
    u64 last_bit = folding->narrow->is_split ? key << 63 : 0;
    if (!view)
        return last_bit;
    return last_bit | position_key(NULL, folding->first_position +
                                             strided_offset(view->shape, view->stride, position));
}

/* Takes in elements that all belong to one state. */
static void fold_run(const Folding *folding, u64 *state, int64_t position, int count, Block run)
{
    const NarrowFold *narrow = folding->narrow;
    const LaneFolds *loops = &folding->loops->in_lanes[run.kind];
    if (narrow->method == NARROW_SUM) {
        Wide added =
            make_wide(narrow->flip * (u64)count, (i64)high_product(narrow->flip, (u64)count));
        add_to_sum(folding, state,
                   subtract_wide(NULL, loops->sum_run(run.values, count, narrow->flip), added));
        return;
    }
    int found = narrow->better ? loops->find(run.values, count, narrow->better ^ narrow->flip) : 0;
    u64 most = narrow->better ? narrow->better - (found == count)
                              : loops->max_run(run.values, count, narrow->flip);
    u64 key = (most >> narrow->is_split) + narrow->base;
    if (folding->output->fold != FOLD_max_pair) {
        max_u64_add(state, key, 0);
        return;
    }
    /* A tie is not worth looking for if even the run's first position would lose it. */
    u64 pair[] = {state[0], state[folding->extents.outer]};
    if (key < pair[0] || (key == pair[0] && second_key(folding, most, position) <= pair[1]))
        return;
    if (folding->positions && !narrow->better)
        found = loops->find(run.values, count, most ^ narrow->flip);
    position += found < count ? found : 0;
    max_pair_add(pair, key, second_key(folding, most, position));
    state[0] = pair[0];
    state[folding->extents.outer] = pair[1];
}

static void fold_runs(const Folding *folding, int64_t position, int count, Block a)
{
    int64_t depth = folding->extents.depth;
    u64 *state = (u64 *)(void *)folding->states + position / depth;
    int64_t left = depth - position % depth;
    for (int done = 0; done < count; state++, left = depth) {
        int length = (int)min64(left, count - done);
        Block run = {a.kind, (const char *)a.values + (int64_t)done * kind_size(a.kind)};
        fold_run(folding, state, position + done, length, run);
        done += length;
    }
}

static Kind gathering_kind(const Folding *folding, Kind values)
{
    return folding->narrow->method == NARROW_MAX ? values : values + 1;
}

/* How many values a lane can take before it must be emptied. */
static int64_t lane_capacity(const Folding *folding, Kind values)
{
    return INT64_C(1) << (folding->narrow->method == NARROW_MAX ? 32 : 8 * kind_size(values));
}

/* The lanes, as `rows` rows of `width`, and where they belong. */
typedef struct {
    Kind values;
    int64_t width, rows;
    int64_t first_state;
    int64_t first_row; /* along the folded axis, of the first values that they took */
} Spill;

static bool spills_once(const Folding *folding, Kind values)
{
    return folding->in_strips && folding->extents.depth <= lane_capacity(folding, values) &&
           folding->output->words == 1;
}

/* Writes `count` lanes from number `first` on as 64-bit sums, keys, or keys with their rows. */
static void widen(const Folding *folding, Kind values, int64_t first, int64_t count, u64 *widened)
{
    const NarrowFold *narrow = folding->narrow;
    Kind kind = gathering_kind(folding, values);
    u64 sign = narrow->method == NARROW_SUM ? narrow->flip << 8 * kind_size(values) : 0;
    u64 base = narrow->method == NARROW_MAX ? narrow->base : -sign;
    /* The instruction reads it as lanes, which are its first bytes. */
    union {
        u8 as_u8;
        u16 as_u16;
        u32 as_u32;
        u64 as_u64;
    } flip = {.as_u64 = sign};
    const void *in[] = {folding->lanes + first * kind_size(kind), &flip, &base};
    if (kind == KIND_u64)
        memcpy(widened, in[0], (size_t)count * sizeof *widened);
    else
        folding->loops->instruction[lane_conversion(kind, KIND_u64)](widened, in, (int)count, 0);
}

static void add_with_positions(const Folding *folding, const Spill *spill, States states,
                               const u64 *widened, int width)
{
    int bits = 8 * kind_size(spill->values);
    u64 last_row = ((u64)1 << bits) - 1;
    int axis = 0;
    while (folding->positions->stride[axis] == 0 && axis + 1 < folding->positions->shape->rank)
        axis++;
    u64 step = (u64)folding->positions->stride[axis];
    u64 first = (u64)folding->first_position + (u64)spill->first_row * step;
    u64 key[SPILL_LANES];
    u64 second[SPILL_LANES];
    for (int row = 0; row < spill->rows; row++) {
        for (int i = row * width; i < (row + 1) * width; i++) {
            u64 along = (~widened[i] & last_row) * (u64)spill->rows + (u64)row;
            key[i] = (widened[i] >> bits) + folding->narrow->base;
            /* A lane that took nothing is 0. */
            second[i] = widened[i] ? position_key(NULL, (i64)(first + along * step)) : 0;
        }
    }
    folding->loops->add[FOLD_max_pair](states, key, second, width, (int)spill->rows);
}

static void add_to_states(const Folding *folding, const Spill *spill, States states,
                          const u64 *widened, int width)
{
    const Loops *loops = folding->loops;
    Fold fold = folding->output->fold == FOLD_count ? FOLD_sum_i64 : folding->output->fold;
    int rows = (int)spill->rows;
    if (fold == FOLD_max_pair) {
        add_with_positions(folding, spill, states, widened, width);
    } else if (fold == FOLD_sum_wide) {
        Wide wide[SPILL_LANES];
        loops->instruction[OP_i64_to_wide](wide, (const void *[]){widened}, width * rows, 0);
        loops->add[fold](states, wide, wide, width, rows);
    } else {
        loops->add[fold](states, widened, widened, width, rows);
    }
}

static void empty_lanes(const Folding *folding, Spill spill)
{
    u64 *first = (u64 *)(void *)folding->states + spill.first_state;
    if (spills_once(folding, spill.values))
        widen(folding, spill.values, 0, spill.width, first);
    for (int64_t at = 0; at < spill.width && !spills_once(folding, spill.values);
         at += SPILL_LANES) {
        _Alignas(64) u64 widened[SPILL_LANES];
        int width = (int)min64(SPILL_LANES, spill.width - at);
        widen(folding, spill.values, at, width * spill.rows, widened);
        States states = {first + at, folding->extents.outer * folding->extents.inner};
        add_to_states(folding, &spill, states, widened, width);
    }
    memset(folding->lanes, 0,
           (size_t)(spill.width * spill.rows * kind_size(gathering_kind(folding, spill.values))));
}

static void fold_strip_row(const Folding *folding, int64_t position, int count, Block a)
{
    FoldExtents extents = folding->extents;
    int64_t line = position / extents.inner;
    int64_t row = line % extents.depth;
    int64_t capacity = lane_capacity(folding, a.kind);
    int64_t taken = row & (capacity - 1);
    int64_t first = line / extents.depth * extents.inner + position % extents.inner;
    if (row == 0 && !spills_once(folding, a.kind))
        fold_clear(folding, first, count);
    folding->loops->in_lanes[a.kind].columns[folding->narrow->method](
        folding->lanes, a.values, count, (int)taken, 1, folding->narrow->flip);
    if (row + 1 == extents.depth || taken + 1 == capacity)
        empty_lanes(folding, (Spill){a.kind, count, 1, first, row - taken});
}

static void fold_whole_rows(const Folding *folding, int64_t position, int count, Block a)
{
    FoldExtents extents = folding->extents;
    int64_t run = extents.depth * extents.inner;
    int64_t lane_rows =
        max64(min64(extents.depth / VALUES_PER_LANE, SPILL_LANES / extents.inner), 1);
    lane_rows = INT64_C(1) << (63 - __builtin_clzll((uint64_t)lane_rows));
    int64_t width = lane_rows * extents.inner;
    int64_t period = width * lane_capacity(folding, a.kind);
    int64_t outer = position / run;
    int64_t along = position % run;
    for (int64_t done = 0; done < count;) {
        int64_t taken = along % period;
        int64_t room = min64(run - along, period - taken);
        int64_t available = min64(count - done, room);
        int64_t lane = taken % width;
        int64_t length = min64(width - lane, available);
        int64_t rows = length == width ? available / width : 1;
        folding->loops->in_lanes[a.kind].columns[folding->narrow->method](
            folding->lanes + lane * kind_size(gathering_kind(folding, a.kind)),
            (const char *)a.values + done * kind_size(a.kind), (int)length, (int)(taken / width),
            (int)rows, folding->narrow->flip);
        if (rows * length == room)
            empty_lanes(folding, (Spill){a.kind, extents.inner, lane_rows, outer * extents.inner,
                                         (along - taken) / extents.inner});
        done += rows * length;
        along += rows * length;
        outer += along == run;
        along = along == run ? 0 : along;
    }
}

void fold_narrow_block(const Folding *folding, int64_t position, int count, Block a)
{
    if (folding->extents.inner == 1)
        fold_runs(folding, position, count, a);
    else if (folding->in_strips)
        fold_strip_row(folding, position, count, a);
    else
        fold_whole_rows(folding, position, count, a);
}
