/* Goes through the tiles of a pass, and counts what they would read and hold. */
#include "core/sizes.h"
#include "tests/unit/sketch.h"
#include "tests/unit/suites.h"

enum { MOST_TILES = 2000 };

typedef struct {
    int tiles;
    Box region[MOST_TILES];
    int64_t elements[SKETCH_OPERANDS]; /* that are read from each file */
    int64_t chunks[SKETCH_OPERANDS];   /* that those reads touch */
    bool jumps[SKETCH_OPERANDS];       /* a read did not start where the one before ended */
} Tally;

static const Budget BUDGET = {.chunk_bytes = 256 * KIB,
                              .largest_tile = 2 * MIB,
                              .resident = 8 * MIB,
                              .largest_buffer = GIB,
                              .slabs = 32 * MIB,
                              .fold_copies = 1,
                              .devices = 1};

static void count_read(Tally *tally, int operand, const Source *source, const Box *box)
{
    const Shape *chunks = &source->storage.chunks;
    int64_t touched = 1;
    for (int axis = 0; axis < chunks->rank; axis++)
        touched *= divide_up(box->start[axis] + box->size.dim[axis], chunks->dim[axis]) -
                   box->start[axis] / chunks->dim[axis];
    tally->chunks[operand] += touched;
    tally->jumps[operand] |= !box_continues(box, &source->shape, tally->elements[operand]);
    tally->elements[operand] += shape_elements(&box->size);
}

/* Also checks what holds for every pass: the tiles fit their slot, and cover the space. */
static const Tally *walk(Sketch *sketch, const Sink *sink, Budget budget, int64_t carried_bytes)
{
    static Tally tally;
    static Tile tile;
    static Launch launches[MAX_LAUNCHES];
    tally = (Tally){0};
    tile.step.launch = launches;
    Plan *plan = sketch_plan(sketch, carried_bytes);
    Error error;
    ck_assert_msg(plan->ops->arrange(plan, sink, &budget, &error), "%s", error.message);
    ck_assert_int_le(plan->slot.input_bytes + plan->slot.output_bytes, budget.largest_tile);
    ck_assert_int_le(plan->slab_bytes, budget.slabs);
    ck_assert_int_le(plan->work.resident_bytes[BUFFER_OPERANDS], budget.resident);
    while (plan->ops->next(plan, &tile)) {
        ck_assert_int_le(tile.step.input_bytes, plan->slot.input_bytes);
        for (const Read *read = tile.read; read < tile.read + tile.reads; read++) {
            const Source *source = plan->source[read->source];
            if (!read->slab || read->fills)
                count_read(&tally, (int)(source - sketch->source), source, &read->box);
        }
        ck_assert_int_lt(tally.tiles, MOST_TILES);
        if (!tile.step.keeps_input && !tile.read[0].fills)
            tally.region[tally.tiles++] = tile.region;
    }
    assert_boxes_tile(tally.region, tally.tiles, &sketch->schedule.pass[0].space);
    return &tally;
}

static const Tally *walk_to_file(Sketch *sketch, Budget budget)
{
    Sink sink = {.dtype = DTYPE_FLOAT32, .shape = sketch->shapes.shape[sketch->root]};
    return walk(sketch, &sink, budget, 0);
}

START_TEST(a_broadcast_operand_is_read_once_if_it_fits)
{
    Sketch *sketch = sketch_open("x - y", "30x500x400 500x400");
    Budget budget = BUDGET;
    budget.resident = _i ? 800000 : 799999;
    const Tally *tally = walk_to_file(sketch, budget);
    ck_assert_int_eq(tally->elements[0], 30 * 500 * 400);
    ck_assert_int_eq(tally->elements[1] == 500 * 400, _i);
    sketch_close(sketch);
}
END_TEST

START_TEST(a_stream_is_read_in_order_whatever_the_other_chunks)
{
    Sketch *sketch = sketch_open("x + y", "2000x1000:stream 2000x1000/500x10");
    const Tally *tally = walk_to_file(sketch, BUDGET);
    ck_assert(sketch->source[0].sequential && !tally->jumps[0]);
    ck_assert_int_eq(tally->chunks[1], 4 * 100);
    sketch_close(sketch);
}
END_TEST

START_TEST(a_broadcast_stream_is_spooled_only_if_it_does_not_fit)
{
    Sketch *sketch = sketch_open("x - y", "30x500x400 500x400:stream");
    Budget budget = BUDGET;
    budget.resident = _i ? MIB : 64 * KIB;
    walk_to_file(sketch, budget);
    ck_assert_int_eq(sketch->source[1].sequential, _i);
    sketch_close(sketch);
}
END_TEST

START_TEST(chunks_that_cross_are_decoded_once_if_a_slab_fits)
{
    Sketch *sketch = sketch_open("x + y", "2000x1000/4x1000 2000x1000/2000x4");
    Budget budget = BUDGET;
    budget.slabs = _i ? 32 * MIB : 4 * MIB;
    const Tally *tally = walk_to_file(sketch, budget);
    ck_assert_int_eq(tally->chunks[0] == 500 && tally->chunks[1] == 250, _i);
    ck_assert_int_eq(sketch->plan.base.cuts_chunks, !_i);
    sketch_close(sketch);
}
END_TEST

START_TEST(each_chunk_of_the_output_comes_from_one_tile)
{
    Sketch *sketch = sketch_open("x * 2", "2000x1000/7x1000");
    Sink sink = {.dtype = DTYPE_FLOAT32, shape_of("2000x1000"), shape_of("300x30")};
    const Tally *tally = walk(sketch, &sink, BUDGET, 0);
    ck_assert_int_gt(tally->tiles, 1);
    for (int i = 0; i < tally->tiles; i++)
        assert_box_holds_whole_chunks(&tally->region[i], &sink.shape, &sink.chunks);
    sketch_close(sketch);
}
END_TEST

START_TEST(tiles_hold_the_whole_rows_that_they_reduce)
{
    Sketch *sketch = sketch_open("x - mean(x, axis=1, keepdims=True)", "20x100000");
    const Tally *tally = walk_to_file(sketch, BUDGET);
    for (int i = 0; i < tally->tiles; i++)
        ck_assert_int_eq(tally->region[i].size.dim[1], 100000);
    ck_assert_int_eq(tally->elements[0], 20 * 100000);
    sketch_close(sketch);
}
END_TEST

/* A column's sum is open from its first row to its last, and takes 8 bytes at least. */
START_TEST(sums_too_many_to_hold_are_finished_band_by_band)
{
    enum { ROWS = 100, COLUMNS = 400000, CARRIED_BYTES = 1 << 20 };
    Sketch *sketch = sketch_open("sum(x, axis=0)", "100x400000");
    const Tally *tally = walk(sketch, NULL, BUDGET, CARRIED_BYTES);
    int64_t open = 0;
    for (const Box *box = tally->region; box < tally->region + tally->tiles; box++) {
        open += box->start[0] == 0 ? box->size.dim[1] : 0;
        ck_assert_int_le(8 * open, CARRIED_BYTES);
        open -= box->start[0] + box->size.dim[0] == ROWS ? box->size.dim[1] : 0;
    }
    ck_assert_int_eq(tally->elements[0], ROWS * COLUMNS);
    sketch_close(sketch);
}
END_TEST

TCase *pass_layout_tests(void)
{
    TCase *tests = tcase_create("pass layout");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, a_broadcast_operand_is_read_once_if_it_fits, 0, 2);
    tcase_add_test(tests, a_stream_is_read_in_order_whatever_the_other_chunks);
    tcase_add_loop_test(tests, a_broadcast_stream_is_spooled_only_if_it_does_not_fit, 0, 2);
    tcase_add_loop_test(tests, chunks_that_cross_are_decoded_once_if_a_slab_fits, 0, 2);
    tcase_add_test(tests, each_chunk_of_the_output_comes_from_one_tile);
    tcase_add_test(tests, tiles_hold_the_whole_rows_that_they_reduce);
    tcase_add_test(tests, sums_too_many_to_hold_are_finished_band_by_band);
    return tests;
}
