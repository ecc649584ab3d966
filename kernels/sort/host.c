/* Elements become words, which are sorted. Short lines go through a network side by side, and long
 * ones are sorted in turn. For positions, each word has its place in the line below its key. */
#include "core/sizes.h"
#include "core/strided.h"
#include "kernels/host/vector_unit.h"
#include "kernels/sort/loops.h"
#include "kernels/sort/words.h"

enum { LONGEST_NETWORK = 1024, NETWORK_WORDS = 2048 };
/* Long lines that are interleaved are fetched so many at a time, to use whole cache lines; but
 * not so many elements that fresh memory for them would cost more. */
enum { FETCHED_LINES = 16, FETCHED_ELEMENTS = 1 << 20 };

/* Lines that are sorted together. */
typedef struct {
    const SortLoops *loops;
    const SortRule *rule;
    int64_t length, origin;
    int place_bits;
    int64_t columns; /* each line is one of so many, in `elements`, `results` and `words` */
    const char *elements;
    char *results;
    void *words;
    u64 *spare; /* room for two lines; one is enough if `columns` is 1 */
} Batch;

/* The number of lines in a batch, and the places in the workspace. */
typedef struct {
    bool is_network;
    bool copies; /* the lines there and back */
    int64_t lines;
    int64_t spare, elements, results, bytes;
} Layout;

static bool has_wide_words(const SortRule *rule)
{
    return rule->gives != SORT_VALUES || rule->size > sizeof(u32);
}

static u32 word_size(const SortRule *rule)
{
    return has_wide_words(rule) ? sizeof(u64) : sizeof(u32);
}

static Layout lay_out(const SortRule *rule, AxisLines lines)
{
    Layout layout = {.is_network = lines.length <= LONGEST_NETWORK &&
                                   lines.outer * lines.inner >= NETWORK_LANES / 2};
    int64_t word = word_size(rule);
    int64_t wanted = clamp64(NETWORK_WORDS / lines.length, 1, lines.outer * lines.inner);
    int64_t fetched = clamp64(FETCHED_ELEMENTS / lines.length, 1, FETCHED_LINES);
    layout.lines =
        layout.is_network ? round_up(wanted, NETWORK_LANES) : min64(lines.inner, fetched);
    layout.copies = layout.is_network || lines.inner > 1;
    int64_t copied = layout.copies ? layout.lines * lines.length : 0;
    layout.spare = round_up((layout.is_network ? copied : lines.length) * word, 64);
    layout.elements = layout.spare + round_up((1 + layout.is_network) * lines.length * word, 64);
    layout.results = layout.elements + round_up(copied * rule->size, 64);
    layout.bytes = layout.results + copied * rule->result_size;
    return layout;
}

int64_t sort_host_workspace(const SortRule *rule, AxisLines lines)
{
    return lay_out(rule, lines).bytes;
}

/* Keys do not tell zeros apart, nor NaNs. Those of the sorted line get their own bits again. */
static void restore_equals(const Batch *batch, int64_t column)
{
    SortRule rule = *batch->rule;
    const u64 step = (u64)batch->columns;
    const u64 end = (u64)batch->length * step;
    u64 next_zero = (u64)column;
    u64 next_nan = end + (u64)column;
    for (u64 i = (u64)column; i < end; i += step) {
        u64 key = sort_key_at(rule, batch->elements, i);
        next_zero += key < rule.sign ? step : 0;
        next_nan -= key > rule.sign + rule.infinity ? step : 0;
    }
    for (u64 i = (u64)column; i < end; i += step) {
        u64 bits = sort_load(batch->elements, i, rule.size);
        u64 magnitude = bits & ~rule.sign;
        if (magnitude > 0 && magnitude <= rule.infinity)
            continue;
        u64 *next = magnitude ? &next_nan : &next_zero;
        sort_store(batch->results, *next, rule.size, bits);
        *next += step;
    }
}

static void sort_values(const Batch *batch)
{
    const SortRule *rule = batch->rule;
    const WordLoops *loops = has_wide_words(rule) ? &batch->loops->wide : &batch->loops->narrow;
    int64_t count = batch->length * batch->columns;
    bool has_lost_bits = loops->encode(rule, batch->words, batch->elements, count);
    if (batch->columns > 1)
        loops->network(batch->words, batch->length, batch->columns);
    else if (has_wide_words(rule))
        sort_words_u64(batch->words, batch->spare, count, 0, 64);
    else
        sort_words_u32(batch->words, (u32 *)batch->spare, count, 0, 8 * (int)rule->size);
    loops->decode(rule, batch->results, batch->words, count);
    for (int64_t column = 0; has_lost_bits && column < batch->columns; column++)
        restore_equals(batch, column);
}

/* Sorts `count` words of a column, whose keys are equal but for their lowest range.shift bits.
 * Those fit above the places, since these have at most 32 bits. */
static void break_tie(const Batch *batch, int64_t column, u64 *first, int64_t count, KeyRange range)
{
    int low = batch->place_bits;
    u64 *words = batch->columns > 1 ? batch->spare + batch->length : first;
    for (int64_t i = 0; i < count; i++) {
        u64 place = first[i * batch->columns] & ((UINT64_C(1) << low) - 1);
        u64 key =
            sort_key_at(*batch->rule, batch->elements, place * (u64)batch->columns + (u64)column);
        words[i] = ((key - range.least) & ((UINT64_C(1) << range.shift) - 1)) << low | place;
    }
    sort_words_u64(words, batch->spare, count, low, low + range.shift);
    for (int64_t i = 0; i < count; i++)
        first[i * batch->columns] = words[i];
}

static void break_ties(const Batch *batch, int64_t column, KeyRange range)
{
    u64 *words = (u64 *)batch->words + column;
    int64_t step = batch->columns;
    for (int64_t start = 0, end = 1; end <= batch->length; end++) {
        if (end < batch->length &&
            (words[end * step] ^ words[start * step]) >> batch->place_bits == 0)
            continue;
        if (end - start > 1)
            break_tie(batch, column, words + start * step, end - start, range);
        start = end;
    }
}

static void sort_places(const Batch *batch)
{
    const SortRule rule = *batch->rule;
    u64 *words = batch->words;
    int64_t count = batch->length * batch->columns;
    int low = batch->place_bits;
    batch->loops->wide.encode(&rule, words, batch->elements, count);
    KeyRange range = batch->loops->add_places(words, batch->length, batch->columns, low);
    if (batch->columns > 1)
        batch->loops->wide.network(words, batch->length, batch->columns);
    else
        sort_words_u64(words, batch->spare, count, low, low + range.bits);
    for (int64_t column = 0; range.shift > 0 && column < batch->columns; column++)
        break_ties(batch, column, range);
    const u64 mask = (UINT64_C(1) << low) - 1;
    const u64 origin = (u64)batch->origin;
    char *results = batch->results;
    const char *elements = batch->elements;
    if (rule.takes_pairs || rule.gives == SORT_PAIRS) {
        const u64 columns = (u64)batch->columns;
        for (u64 column = 0; column < columns; column++)
            for (u64 i = column; i < (u64)count; i += columns)
                sort_give(rule, results, i, elements, (words[i] & mask) * columns + column,
                          origin + (words[i] & mask));
    } else {
        for (int64_t i = 0; i < count; i++)
            sort_store(results, (u64)i, sizeof(u64), origin + (words[i] & mask));
    }
}

static void sort_batch(const Batch *batch)
{
    (batch->rule->gives == SORT_VALUES ? sort_values : sort_places)(batch);
}

/* Some of a block's lines, as a box of it and as they lie in the workspace. */
typedef struct {
    Shape shape;
    int64_t in_block[3], in_batch[3];
} Transfer;

/* Of `outer` x `inner` lines, which become the rows or else the columns of a batch. */
static Transfer transfer_of(AxisLines lines, int64_t outer, int64_t inner, int64_t columns)
{
    int64_t slab = lines.length * lines.inner;
    if (columns == 1)
        return (Transfer){{2, {inner, lines.length}}, {1, lines.inner}, {lines.length, 1}};
    if (outer > inner)
        return (Transfer){
            {3, {lines.length, inner, outer}}, {lines.inner, 1, slab}, {columns, outer, 1}};
    return (Transfer){
        {3, {outer, lines.length, inner}}, {slab, lines.inner, 1}, {inner, columns, 1}};
}

static void fetch(const Transfer *transfer, char *batch, char *block, u32 size)
{
    strided_copy(&(Strided){batch, &transfer->shape, transfer->in_batch, (int)size},
                 &(Strided){block, &transfer->shape, transfer->in_block, (int)size});
}

static void put_back(const Transfer *transfer, char *batch, char *block, u32 size)
{
    Transfer own = *transfer;
    /* Copies are fastest with the target's dense axis last. */
    int last = own.shape.rank - 1;
    for (int axis = 0; axis < last; axis++) {
        if (own.in_block[axis] != 1 || own.shape.dim[axis] < 4)
            continue;
        int64_t *lists[] = {own.shape.dim, own.in_block, own.in_batch};
        for (int i = 0; i < COUNT_OF(lists); i++) {
            int64_t moved = lists[i][axis];
            lists[i][axis] = lists[i][last];
            lists[i][last] = moved;
        }
    }
    strided_copy(&(Strided){block, &own.shape, own.in_block, (int)size},
                 &(Strided){batch, &own.shape, own.in_batch, (int)size});
}

/* Sorts each of `count` lines that lie end to end. */
static void sort_rows(Batch batch, int64_t count)
{
    /* Words that lie where their results will take less of the cache. */
    bool in_place = batch.rule->result_size == word_size(batch.rule) && !batch.rule->takes_pairs &&
                    batch.rule->gives != SORT_PAIRS;
    for (; count > 0; count--) {
        batch.words = in_place ? batch.results : batch.words;
        sort_batch(&batch);
        batch.elements += batch.length * batch.rule->size;
        batch.results += batch.length * batch.rule->result_size;
    }
}

void sort_on_host(const Routine *routine, const RoutineLaunch *launch, void *const *data)
{
    static const SortLoops *const LOOPS[VECTOR_UNITS] = {&SORT_PORTABLE_LOOPS, &SORT_AVX2_LOOPS,
                                                         &SORT_AVX512_LOOPS};
    const Sorter *self = (const Sorter *)routine;
    const SortRule *rule = &self->rule;
    const Box *box = &launch->array[SORT_INPUT].box;
    AxisLines lines = lines_along(&box->size, self->axis);
    if (lines.length == 1 && rule->gives == SORT_POSITIONS && !rule->takes_pairs) {
        memset(data[SORT_OUTPUT], 0, (size_t)(lines.outer * lines.inner) * sizeof(i64));
        return;
    }
    Layout layout = lay_out(rule, lines);
    char *workspace = data[SORT_WORKSPACE];
    Batch batch = {LOOPS[vector_unit()],
                   rule,
                   lines.length,
                   box->start[self->axis],
                   64 - __builtin_clzll((u64)lines.length),
                   layout.is_network ? layout.lines : 1,
                   data[SORT_INPUT],
                   data[SORT_OUTPUT],
                   workspace,
                   (u64 *)(workspace + layout.spare)};
    if (!layout.copies) {
        sort_rows(batch, lines.outer);
        return;
    }
    char *elements = workspace + layout.elements;
    batch.elements = elements;
    batch.results = workspace + layout.results;
    /* A network's last columns may hold no line. */
    memset(elements, 0, (size_t)(layout.is_network ? layout.results - layout.elements : 0));
    int64_t most_outer = layout.is_network ? max64(layout.lines / lines.inner, 1) : 1;
    for (int64_t outer = 0; outer < lines.outer; outer += most_outer) {
        for (int64_t inner = 0; inner < lines.inner; inner += layout.lines) {
            int64_t count = min64(layout.lines, lines.inner - inner);
            Transfer transfer =
                transfer_of(lines, min64(most_outer, lines.outer - outer), count, batch.columns);
            int64_t first = outer * lines.length * lines.inner + inner;
            fetch(&transfer, elements, (char *)data[SORT_INPUT] + first * rule->size, rule->size);
            sort_rows(batch, layout.is_network ? 1 : count);
            put_back(&transfer, batch.results,
                     (char *)data[SORT_OUTPUT] + first * rule->result_size, rule->result_size);
        }
    }
}
