/* How many passes a formula takes, and whether each has what it needs. */
#include "core/sizes.h"
#include "tests/unit/sketch.h"
#include "tests/unit/suites.h"

/* `reads` has a word for each pass that reads operands, which names them. */
static const struct {
    const char *formula, *arrays, *reads;
} PASSES[] = {
    {"sqrt(x * y + z)", "5000x300 300 5000x1", "xyz"},
    {"sum(x * y)", "5000x300 5000x300", "xy"},
    {"x - mean(x)", "5000x300", "x x"},
    /* Reductions of one shape share a pass, whatever their axes and operands. */
    {"(x - mean(x, axis=0)) / std(x, axis=0)", "5000x300", "x x"},
    {"max(x) - min(x) + sum(x, axis=0)", "5000x300", "x"},
    {"sum(x) / sum(y)", "5000x300 5000x300", "xy"},
    {"sum(x) + sum(y) + x", "5000x300 77", "x y x"},
    {"x - mean(y, axis=0)", "900x64x64 50x64x64", "y x"},
    /* Each of these needs the one before. */
    {"x / max(abs(x - mean(x)))", "5000x300", "x x x"},
    {"sum((x - mean(x))**2) + max(x)", "5000x300", "x x"},
    /* A tile finishes short rows itself, even one reduction after another. */
    {"x - mean(x, axis=1, keepdims=True)", "5000x300", "x"},
    {"x / sum(exp(x - max(x, axis=1, keepdims=True)), axis=1, keepdims=True)", "5000x300", "x"},
    {"max(sum(x, axis=1))", "5000x300", "x"},
    {"x - mean(x, axis=(1, 2), keepdims=True)", "900x64x64", "x"},
    /* But not rows that are long, that lie across the file, or that would drag in large chunks. */
    {"x - mean(x, axis=1, keepdims=True)", "50x3000000", "x x"},
    {"x - mean(x, axis=1, keepdims=True)", "300x5000:F", "x x"},
    {"x - mean(x, axis=1, keepdims=True)", "500000x300/500000x1", "x x"},
    {"x - mean(x, axis=1, keepdims=True)", "500000x300/100x300", "x"},
    /* Broadcasting lays these row sums along the rows, so every row needs all of them. */
    {"x - sum(x, axis=1)", "300x300", "x x"},
    /* The states of both would not fit, and no order of tiles suits both. */
    {"max(sum(x, axis=0)) + max(sum(x, axis=1))", "3000000x3000000", "x x"},
    /* Transforms are local, and so are reductions within their axes, whatever their lengths. */
    {"mean(abs(rfft(x * y))**2, axis=0)", "5000x8x1024 1024", "xy"},
    {"argmax(irfft2(rfft2(x) * y), axis=(1, 2))", "900x1024x1024 1024x513", "xy"},
    {"rfft(x - mean(x, axis=1, keepdims=True), 512)", "5000x300", "x"},
    {"fft2(x) / max(abs(fft2(x)), axis=2, keepdims=True)", "900x64x64", "x"},
    {"fft(x) / max(abs(fft(x)))", "5000x300", "x x"},
    {"fft(sum(x, axis=0))", "5000x300", "x"},
};

START_TEST(a_formula_reads_its_operands_no_more_often_than_it_must)
{
    Sketch *sketch = sketch_open(PASSES[_i].formula, PASSES[_i].arrays);
    sketch_schedule(sketch);
    Text reads = {0};
    for (int i = 0; i < sketch->schedule.passes; i++) {
        uint32_t operands = sketch->schedule.pass[i].operands;
        text_add(&reads, operands && reads.length ? " " : "");
        FOR_EACH_BIT (operand, operands)
            text_add(&reads, sketch->source[operand].label);
    }
    ck_assert_str_eq(text_string(&reads), PASSES[_i].reads);
    text_free(&reads);
    sketch_close(sketch);
}
END_TEST

static void add_random_term(Text *text, uint64_t *seed, int depth)
{
    static const char *const AXES[] = {"None", "0", "1", "2", "(0, 1)", "(1, 2)", "(0, 2)"};
    int64_t kind = depth == 0 ? 0 : random_between(seed, 1, 2);
    if (kind == 0) {
        text_printf(text, "%c", "xyz"[random_between(seed, 0, 2)]);
        return;
    }
    text_add(text, kind == 1 ? "(" : "sum(");
    add_random_term(text, seed, depth - 1);
    text_add(text, " + ");
    add_random_term(text, seed, (int)random_between(seed, 0, depth - 1));
    if (kind == 2)
        text_printf(text, ", axis=%s, keepdims=True", AXES[random_between(seed, 0, 6)]);
    text_add(text, ")");
}

/* Acts the pass out. `finished` are the reductions of earlier passes; returns those of this one. */
static uint32_t assert_pass_can_run(const Shapes *shapes, const Pass *pass, uint32_t finished)
{
    uint32_t at_hand = finished;
    uint32_t carried = 0;
    for (const Group *group = pass->group; group < pass->group + pass->groups; group++) {
        FOR_EACH_BIT (reduction, group->reductions) {
            Uses uses = reduced_uses(shapes, reduction);
            ck_assert_uint_eq(uses.reductions & ~at_hand, 0);
            ck_assert_uint_eq(uses.operands & ~pass->operands, 0);
        }
        ck_assert(!group->local || !(group->folded & ~pass->spanned));
        *(group->local ? &at_hand : &carried) |= group->reductions;
    }
    if (pass->root != NO_TERM) {
        ck_assert_uint_eq(shapes->uses[pass->root].reductions & ~at_hand, 0);
        ck_assert_uint_eq(shapes->uses[pass->root].operands & ~pass->operands, 0);
    }
    ck_assert_int_le(4 * shape_depth(&pass->space, pass->spanned), 4 * MIB);
    ck_assert_uint_eq(carried & finished, 0);
    return carried;
}

START_TEST(every_reduction_is_finished_once_and_before_its_use)
{
    static const char *const ARRAYS[] = {"40x30x20 40x30x20 1x30x20", "9x2000x900 9x1x900 9x2000x1",
                                         "20x30x40:F 40x30x20/40x1x20 40x1x1"};
    uint64_t seed = 15 + (uint64_t)_i;
    for (int round = 0; round < 300; round++) {
        Text text = {0};
        add_random_term(&text, &seed, 4);
        Sketch *sketch = sketch_open(text_string(&text), ARRAYS[_i]);
        sketch_schedule(sketch);
        const Schedule *schedule = &sketch->schedule;
        uint32_t finished = 0;
        for (int i = 0; i < schedule->passes; i++) {
            ck_assert_int_eq(schedule->pass[i].root,
                             i == schedule->passes - 1 ? sketch->root : NO_TERM);
            finished |= assert_pass_can_run(&sketch->shapes, &schedule->pass[i], finished);
        }
        sketch_close(sketch);
        text_free(&text);
    }
}
END_TEST

/* `fused` counts the transforms of a formula that takes one stage; else it is -1. */
static const struct {
    const char *formula, *arrays;
    int fused;
} TRANSFORMS[] = {
    {"irfft2(rfft2(x) * y)", "900x512x512 512x257", 2},
    {"fftn(x)", "8x8x8x8", 2},
    {"fft(x, axis=1) + fft(x)", "900x64x64", 2},
    {"fft(x)", "300x5000:F", 1},
    {"fft(x) * fft(y)", "5000x300 300", -1},
    {"fft(x)[:, 1:]", "5000x300", -1},
    {"fft(x)", "4x30000000", -1},
    {"fft(x, axis=0)", "5000x3000", -1},
    {"fft2(x)", "512x512x900:F", -1},
    {"fft(fft(fft(fft(fft(fft(x))))))", "5000x300", -1},
};

START_TEST(a_transform_is_fused_if_tiles_can_serve_it)
{
    Sketch *sketch = sketch_open(TRANSFORMS[_i].formula, TRANSFORMS[_i].arrays);
    const Formula *formula = sketch->shapes.formula;
    ck_assert_int_eq(formula ? formula->spannings : -1, TRANSFORMS[_i].fused);
    sketch_close(sketch);
}
END_TEST

START_TEST(local_work_comes_after_what_it_uses)
{
    Sketch *sketch = sketch_open(
        "max(irfft(rfft(x - mean(x, axis=2, keepdims=True)) * y, 90), axis=(1, 2))", "900x8x64 33");
    sketch_schedule(sketch);
    const Pass *pass = &sketch->schedule.pass[0];
    Text order = {0};
    for (const Group *group = pass->group; group < pass->group + pass->groups; group++)
        text_printf(&order, "%s %s; ", group->spanning ? "transform" : "reduce",
                    shape_text(&group->shape).text);
    ck_assert_int_eq(sketch->schedule.passes, 1);
    ck_assert_uint_eq(pass->spanned, 1U << 1 | 1U << 2);
    ck_assert_str_eq(text_string(&order),
                     "reduce 900x8x64; transform 900x8x64; transform 900x8x33; reduce 900x8x90; ");
    text_free(&order);
    sketch_close(sketch);
}
END_TEST

START_TEST(a_reducing_pass_goes_through_a_fortran_array_as_it_is_stored)
{
    Sketch *sketch = sketch_open("sum(x, axis=0)", "300x5000:F");
    sketch_schedule(sketch);
    const Pass *pass = &sketch->schedule.pass[0];
    ck_assert_str_eq(shape_text(&pass->space).text, "300x5000");
    ck_assert_uint_eq(pass->group[0].folded, 1U << 1);
    sketch_close(sketch);
}
END_TEST

START_TEST(a_shard_stops_at_the_states_and_the_merge_starts_from_them)
{
    Sketch *sketch = sketch_open("sum(x, axis=0) * y", "5000x300 300");
    ScheduleLimits limits = {4 * MIB, 256 * MIB};
    Schedule *schedule = &sketch->schedule;
    schedule_passes(&sketch->shapes, (Goal){NO_TERM, .exported = 1}, limits, schedule);
    ck_assert_int_eq(schedule->passes, 1);
    ck_assert_uint_eq(schedule->pass[0].operands, 1U << 0);
    ck_assert(schedule->pass[0].group[0].exported && schedule->pass[0].group[0].unfinished);

    schedule_passes(&sketch->shapes, (Goal){sketch->root, .imported = 1}, limits, schedule);
    ck_assert_int_eq(schedule->passes, 2);
    ck_assert(schedule->pass[0].group[0].imported && !schedule->pass[0].operands);
    ck_assert_uint_eq(schedule->pass[1].operands, 1U << 1);
    sketch_close(sketch);
}
END_TEST

TCase *schedule_tests(void)
{
    TCase *tests = tcase_create("schedule");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, a_formula_reads_its_operands_no_more_often_than_it_must, 0,
                        COUNT_OF(PASSES));
    tcase_add_loop_test(tests, every_reduction_is_finished_once_and_before_its_use, 0, 3);
    tcase_add_loop_test(tests, a_transform_is_fused_if_tiles_can_serve_it, 0, COUNT_OF(TRANSFORMS));
    tcase_add_test(tests, local_work_comes_after_what_it_uses);
    tcase_add_test(tests, a_reducing_pass_goes_through_a_fortran_array_as_it_is_stored);
    tcase_add_test(tests, a_shard_stops_at_the_states_and_the_merge_starts_from_them);
    return tests;
}
