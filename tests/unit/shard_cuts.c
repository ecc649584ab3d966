/* Where formulas are cut into shards, and what that leaves for the merge. */
#include "core/sizes.h"
#include "pipeline/pass/formula_axes.h"
#include "tests/unit/sketch.h"
#include "tests/unit/suites.h"

#include <stdlib.h>

enum { MOST_SHARDS = 40 };

typedef struct {
    Sketch *sketch;
    Result result;
    Space space;
    CutProblem problem;
    FormulaAxes axes;
} Cutting;

static CutEffect effect(const void *axes, uint32_t cut)
{
    return formula_cut_effect(axes, cut);
}

/* `chunks` are the output's, or NULL. */
static Cutting *cutting_open(const char *formula, const char *arrays, const char *chunks)
{
    Cutting *self = calloc(1, sizeof *self);
    ck_assert_ptr_nonnull(self);
    Sketch *sketch = self->sketch = sketch_open(formula, arrays);
    self->axes.shapes = &sketch->shapes;
    self->axes.root = sketch->root;
    Error error;
    ck_assert(formula_axes_find(&self->axes, &self->space, &error));
    self->result.dtype = DTYPE_FLOAT32;
    self->result.shape = sketch->shapes.shape[sketch->root];
    const Space *space = &self->space;
    self->problem =
        (CutProblem){space->shape,  space->arrays,    space->array, .result = &self->result,
                     space->result, .effect = effect, &self->axes};
    if (chunks)
        self->problem.result_chunks = shape_of(chunks);
    return self;
}

static void cutting_close(Cutting *self)
{
    sketch_close(self->sketch);
    free(self);
}

/* Fills in each shard's box of x, and returns how many are not empty. `first` is shard 0's cut. */
static int cut_x(const Cutting *self, int count, Box *box, Cut *first)
{
    int used = 0;
    cut_choose(&self->problem, (Shard){0, count}, first);
    for (int index = 0; index < count; index++) {
        Cut cut;
        cut_choose(&self->problem, (Shard){index, count}, &cut);
        ck_assert_str_eq(digest_text(cut.grid).text, digest_text(first->grid).text);
        if (cut.is_empty)
            continue;
        ck_assert_int_eq(used, index);
        box[used++] = space_box(&cut.box, &self->axes.along[0], &self->sketch->shapes.shape[0]);
    }
    return used;
}

/* The cuts of 0.1.0. Parts from different releases can fit together only while these stay. */
static const struct {
    const char *formula, *arrays, *chunks;
    int count;
    bool in_blocks;
    const char *starts; /* of each shard's box of x */
} RELEASED[] = {
    {"x * 2", "1000", NULL, 3, true, "[0][333][666]"},
    {"x * y", "1000x600 600", NULL, 4, true, "[0, 0][250, 0][500, 0][750, 0]"},
    {"x * 2", "600x1000:F", NULL, 2, true, "[0, 0][0, 300]"},
    {"x * 2", "1000x600/64x600", NULL, 3, true, "[0, 0][320, 0][640, 0]"},
    {"x * 2", "1000x600/64x600", "100x600", 3, true, "[0, 0][300, 0][700, 0]"},
    {"x * 2", "1000x600/1000x50", NULL, 3, true, "[0, 0][0, 200][0, 400]"},
    {"x * 2", "900x1000/100x100", NULL, 2, true, "[0, 0][500, 0]"},
    {"x * 2", "300x1000/100x100", NULL, 2, true, "[0, 0][0, 500]"},
    {"x * 2", "200x300/100x100", NULL, 6, true,
     "[0, 0][0, 100][0, 200][100, 0][100, 100][100, 200]"},
    {"x * 2", "200x300/100x300", "100x300", 5, true, "[0, 0][100, 0]"},
    {"x + y", "1200/100 1200/150", NULL, 3, true, "[0][300][900]"},
    {"sum(x)", "1000x600", NULL, 2, false, "[0, 0][500, 0]"},
    {"sum(x, axis=1)", "1000x600", NULL, 2, true, "[0, 0][500, 0]"},
    {"sum(x, axis=0)", "100000x6", NULL, 2, false, "[0, 0][50000, 0]"},
    {"sum(x, axis=0)", "6x100000", NULL, 2, true, "[0, 0][0, 50000]"},
    {"x - mean(x, axis=0)", "1000x600", NULL, 2, true, "[0, 0][0, 300]"},
};

START_TEST(jobs_are_cut_where_released_versions_cut_them)
{
    Cutting *cutting = cutting_open(RELEASED[_i].formula, RELEASED[_i].arrays, RELEASED[_i].chunks);
    Box box[MOST_SHARDS];
    Cut cut;
    int used = cut_x(cutting, RELEASED[_i].count, box, &cut);
    Text starts = {0};
    for (int i = 0; i < used; i++)
        text_add(&starts, box_index_text(&box[i], 0).text);
    ck_assert_str_eq(text_string(&starts), RELEASED[_i].starts);
    ck_assert_int_eq(cut.in_blocks, RELEASED[_i].in_blocks);
    assert_boxes_tile(box, used, &cutting->sketch->shapes.shape[0]);
    text_free(&starts);
    cutting_close(cutting);
}
END_TEST

/* It goes into each part's `job`, by which a merge tells foreign parts. */
START_TEST(a_grid_has_the_digest_that_released_versions_gave_it)
{
    Cutting *cutting = cutting_open("x * 2", "200x300/100x100", NULL);
    Cut cut;
    cut_choose(&cutting->problem, (Shard){0, 6}, &cut);
    ck_assert_str_eq(digest_text(cut.grid).text, "eb9246b614b780a45ce3585be9862d51");
    cutting_close(cutting);
}
END_TEST

static Shape random_shape_within(uint64_t *seed, const Shape *most)
{
    Shape shape = *most;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = random_between(seed, 1, most->dim[axis]);
    return shape;
}

START_TEST(shares_tile_the_array_and_keep_chunks_whole)
{
    uint64_t seed = 33;
    for (int round = 0; round < 300; round++) {
        Shape shape = random_shape_within(&seed, &(Shape){1 + round % 3, {300, 300, 300}});
        Shape stored = random_shape_within(&seed, &shape);
        Shape written = random_shape_within(&seed, &shape);
        bool chunks_output = round % 2;
        Text array = {0};
        text_printf(&array, "%s/%s", shape_text(&shape).text, shape_text(&stored).text);
        Cutting *cutting = cutting_open(_i ? "sum(x)" : "x * 2", text_string(&array),
                                        chunks_output && !_i ? shape_text(&written).text : NULL);
        Box box[MOST_SHARDS];
        Cut cut;
        int used = cut_x(cutting, (int)random_between(&seed, 1, MOST_SHARDS), box, &cut);
        assert_boxes_tile(box, used, &shape);
        for (int i = 0; i < used; i++)
            assert_box_holds_whole_chunks(&box[i], &shape,
                                          chunks_output && !_i ? &written : &stored);
        cutting_close(cutting);
        text_free(&array);
    }
}
END_TEST

START_TEST(shares_of_a_long_array_differ_by_one_element_at_most)
{
    Cutting *cutting = cutting_open("x * 2", "1000000000039", NULL);
    for (int count = 1; count <= MOST_SHARDS; count++) {
        Box box[MOST_SHARDS];
        Cut cut;
        ck_assert_int_eq(cut_x(cutting, count, box, &cut), count);
        for (int i = 0; i < count; i++)
            ck_assert_uint_le(box[i].size.dim[0] - 1000000000039 / count, 1);
    }
    cutting_close(cutting);
}
END_TEST

START_TEST(arrays_of_one_shape_are_cut_alike_even_if_they_never_meet)
{
    Cutting *cutting = cutting_open("sum(x) / sum(y)", "1000x600 1000x600", NULL);
    Cut cut;
    cut_choose(&cutting->problem, (Shard){1, 2}, &cut);
    for (int term = 0; term < 2; term++) {
        Box box =
            space_box(&cut.box, &cutting->axes.along[term], &cutting->sketch->shapes.shape[term]);
        ck_assert(box_equal(&box, &(Box){{500, 0}, {2, {500, 600}}}));
    }
    cutting_close(cutting);
}
END_TEST

/* What cutting the first axis of x does. Reductions count in the order of their ends. */
static const struct {
    const char *formula, *arrays;
    Division division;
} DIVISIONS[] = {
    {"x - mean(x, axis=1, keepdims=True)", "1000x600", {0}},
    {"sum(x, axis=0)", "1000x600", {.exported = 1}},
    {"sum(x) / sum(y)", "1000x600 1000x600", {.exported = 3}},
    {"max(sum(x, axis=0))", "1000x600", {.exported = 1}},
    {"max(sum(x, axis=1))", "1000x600", {.exported = 2}},
    {"sum(x, axis=0) * y", "1000x600 600", {.exported = 1, .stored = 2}},
    {"x - mean(x, axis=0)", "1000x600", {.culprits = 1}},
    /* Every shard reduces an array of up to a quarter the size for itself. */
    {"x - mean(y, axis=0)", "1000x600 250x600", {0}},
    {"x - mean(y, axis=0)", "1000x600 251x600", {.culprits = 1}},
    /* The row sums lie along the rows, so a block of rows needs them all. */
    {"x - sum(x, axis=1)", "600x600", {.culprits = 1}},
    {"sum(x, axis=1, keepdims=True) + max(x, axis=1)", "1000x600", {.culprits = 1}},
};

START_TEST(a_cut_leaves_blocks_or_states_or_is_forbidden)
{
    Cutting *cutting = cutting_open(DIVISIONS[_i].formula, DIVISIONS[_i].arrays, NULL);
    Division got = formula_divide(&cutting->axes, 1U << cutting->axes.along[0].axis[0]);
    Division want = DIVISIONS[_i].division;
    ck_assert_uint_eq(got.culprits, want.culprits);
    ck_assert(got.culprits || (got.exported == want.exported && got.stored == want.stored));
    cutting_close(cutting);
}
END_TEST

static const struct {
    const char *formula, *arrays;
    bool is_refused;
    int culprits;
} REFUSALS[] = {
    {"x - mean(x)", "1000x600", true, 1},
    {"(x - min(x)) / max(x)", "1000x600", true, 2},
    {"x - mean(x, axis=0)", "1000x600", false},
    /* Only the columns could be cut, but every chunk spans them. */
    {"x - mean(x, axis=0)", "1000x600/10x600", true, 1},
    {"p = x @ y; p - mean(p)", "1000x60 60x60", true, 1},
    /* Every shard would need the whole product. */
    {"p = x @ y; p + p.T", "600x60 60x600", true, 0},
    {"solve(x, y)", "600x600 600x2", true, 0},
    {"x @ solve(y, z)", "100000x60 60x60 60x60", false},
};

START_TEST(a_job_is_refused_only_if_no_axis_can_be_cut)
{
    Sketch *sketch = sketch_open_share(REFUSALS[_i].formula, REFUSALS[_i].arrays, (Shard){0, 2});
    ck_assert_int_eq(sketch->share == NULL, REFUSALS[_i].is_refused);
    ck_assert_int_eq(sketch->culprits.count, REFUSALS[_i].culprits);
    sketch_close(sketch);
}
END_TEST

/* Of the second of four shards, in all its stages; temporaries count. */
static const struct {
    const char *formula, *arrays;
    int64_t elements_read;
} STAGED[] = {
    {"(x @ y).T", "8000x10 10x20", 2000 * 10 + 200 + 2000 * 20},
    {"(x @ y) @ z", "8000x10 10x20 20x5", 2000 * 10 + 200 + 2000 * 20 + 100},
    /* Neighbouring shards both compute the row between them. */
    {"diff(x @ y, axis=0)", "8001x10 10x20", 2001 * 10 + 200 + 2 * 2000 * 20},
    {"ravel(x @ y)", "8000x10 10x20", 2000 * 10 + 200 + 2000 * 20},
    {"sum(x @ y, axis=0)", "8000x10 10x20", 2000 * 10 + 200 + 2000 * 20},
    {"x @ (y / norm(y, axis=1, keepdims=True)).T", "8x10 8000x10", 2000 * 10 + 80 + 2000 * 11},
};

START_TEST(a_shard_computes_only_what_it_needs_of_earlier_stages)
{
    Sketch *sketch = sketch_open_share(STAGED[_i].formula, STAGED[_i].arrays, (Shard){1, 4});
    ck_assert_msg(sketch->share != NULL, "%s", sketch->error.message);
    ck_assert_int_eq((int64_t)sketch->share->demand.bytes_read / 4, STAGED[_i].elements_read);
    sketch_close(sketch);
}
END_TEST

TCase *shard_cut_tests(void)
{
    TCase *tests = tcase_create("shard cuts");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, jobs_are_cut_where_released_versions_cut_them, 0,
                        COUNT_OF(RELEASED));
    tcase_add_test(tests, a_grid_has_the_digest_that_released_versions_gave_it);
    tcase_add_loop_test(tests, shares_tile_the_array_and_keep_chunks_whole, 0, 2);
    tcase_add_test(tests, shares_of_a_long_array_differ_by_one_element_at_most);
    tcase_add_test(tests, arrays_of_one_shape_are_cut_alike_even_if_they_never_meet);
    tcase_add_loop_test(tests, a_cut_leaves_blocks_or_states_or_is_forbidden, 0,
                        COUNT_OF(DIVISIONS));
    tcase_add_loop_test(tests, a_job_is_refused_only_if_no_axis_can_be_cut, 0, COUNT_OF(REFUSALS));
    tcase_add_loop_test(tests, a_shard_computes_only_what_it_needs_of_earlier_stages, 0,
                        COUNT_OF(STAGED));
    return tests;
}
