#include "pipeline/plan/tiling.h"

#include "tests/unit/suites.h"

enum { LONGEST = 7, MOST_ELEMENTS = LONGEST * LONGEST * LONGEST * LONGEST };

static Shape random_shape(uint64_t *seed, int rank)
{
    Shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dim[axis] = random_between(seed, 1, LONGEST);
    return shape;
}

START_TEST(tiles_cover_the_space_once_within_the_limit)
{
    uint64_t seed = 5;
    for (int round = 0; round < 1000; round++) {
        Shape space = random_shape(&seed, round % 5);
        TileConstraints constraints = {random_between(&seed, 1, 200), random_between(&seed, 1, 400),
                                       round & 1, round & 2};
        for (int i = 0; i < round % 3; i++)
            constrain_to_chunks(&constraints, random_shape(&seed, space.rank));
        Shape tile = choose_tile(&space, &constraints);
        ck_assert_int_le(shape_elements(&tile), constraints.limit);

        bool seen[MOST_ELEMENTS] = {0};
        bool sound = true;
        int64_t total = 0;
        int64_t tiles = 0;
        TileWalk walk = tile_walk(&(Box){.size = space}, &tile);
        for (Box box; tile_walk_next(&walk, &box); tiles++) {
            Runs runs = box_runs(&box, &space);
            for (int64_t n = 0; n < runs.count * runs.length; n++, total++) {
                int64_t position = runs_offset(&runs, n / runs.length) + n % runs.length;
                sound = sound && !seen[position] && (!constraints.in_order || position == total);
                seen[position] = true;
            }
        }
        ck_assert(sound);
        ck_assert_int_eq(total, shape_elements(&space));
        ck_assert_int_eq(tiles, tile_count(&space, &tile));
    }
}
END_TEST

START_TEST(tiles_hold_whole_chunks_of_every_array_that_fits)
{
    Shape space = {3, {1000, 600, 600}};
    TileConstraints constraints = {.target = 1000, .limit = 400000};
    constrain_to_chunks(&constraints, (Shape){3, {4, 100, 100}});
    constrain_to_chunks(&constraints, (Shape){3, {6, 50, 200}});
    constrain_to_chunks(&constraints, (Shape){3, {1000, 1, 1}});
    Shape tile = choose_tile(&space, &constraints);
    ck_assert_str_eq(shape_text(&tile).text, "12x100x200");
}
END_TEST

START_TEST(a_transposition_gets_square_tiles)
{
    Shape tile =
        choose_tile(&(Shape){2, {100000, 100000}},
                    &(TileConstraints){1 << 20, 1 << 20, .fast_axes = 2, .fast_axis = {0, 1}});
    ck_assert_str_eq(shape_text(&tile).text, "1040x1008");
}
END_TEST

TCase *tiling_tests(void)
{
    TCase *tests = tcase_create("tiling");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, tiles_cover_the_space_once_within_the_limit);
    tcase_add_test(tests, tiles_hold_whole_chunks_of_every_array_that_fits);
    tcase_add_test(tests, a_transposition_gets_square_tiles);
    return tests;
}
