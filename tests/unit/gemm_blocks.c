#include "pipeline/gemm/blocks.h"

#include "core/sizes.h"
#include "tests/unit/suites.h"

static BlockProblem float32_problem(int64_t rows, int64_t columns, int64_t depth, int64_t memory)
{
    return (BlockProblem){rows,          columns,          depth,
                          {4, true},     {4, false},       .element_size = 4,
                          .sum_size = 4, .memory = memory, .largest_buffer = INT64_MAX};
}

/* Follows the schedule, and counts the elements loaded when a panel has to change. */
static void assert_passes_are_true(const BlockProblem *problem, const Blocks *blocks)
{
    int64_t down = divide_up(problem->rows, blocks->rows);
    int64_t across = divide_up(problem->columns, blocks->columns);
    int64_t deep = divide_up(problem->depth, blocks->depth);
    int64_t held[2] = {-1, -1};
    int64_t loads[2] = {0};
    for (int64_t step = 0; step < down * across * deep; step++) {
        int64_t block = step / deep;
        int64_t line[2] = {blocks->columns_outermost ? block % down : block / across,
                           blocks->columns_outermost ? block / down : block % across};
        for (int side = 0; side < 2; side++) {
            loads[side] += held[side] != line[side] * deep + step % deep;
            held[side] = line[side] * deep + step % deep;
        }
    }
    ck_assert_int_eq(loads[0], blocks->left_passes * down * deep);
    ck_assert_int_eq(loads[1], blocks->right_passes * across * deep);
}

START_TEST(blocks_fit_and_their_passes_are_counted_right)
{
    uint64_t seed = 6;
    for (int round = 0; round < 100; round++) {
        int64_t rows = random_between(&seed, 1, 5000);
        int64_t columns = random_between(&seed, 1, 5000);
        int64_t depth = random_between(&seed, 1, 5000);
        BlockProblem problem =
            float32_problem(rows, columns, depth, random_between(&seed, 1, 64) * MIB);
        problem.output_in_order = round & 1;
        Blocks blocks;
        ck_assert(choose_blocks(&problem, &blocks));
        ck_assert_int_le(
            4 * ((blocks.rows + blocks.columns) * blocks.depth + blocks.rows * blocks.columns),
            problem.memory);
        ck_assert(!problem.output_in_order || blocks.columns == columns || blocks.rows == 1);
        assert_passes_are_true(&problem, &blocks);
    }
}
END_TEST

START_TEST(files_are_read_once_whenever_one_matrix_fits)
{
    static const int64_t SHAPES[][3] = {
        {1000000, 4096, 4096}, {4096, 1000000, 4096}, {4096, 4096, 1000000}};
    for (int i = 0; i < COUNT_OF(SHAPES); i++) {
        BlockProblem problem = float32_problem(SHAPES[i][0], SHAPES[i][1], SHAPES[i][2], 80 * MIB);
        Blocks blocks;
        ck_assert(choose_blocks(&problem, &blocks));
        ck_assert(blocks.left_passes == 1 && blocks.right_passes == 1);
    }
}
END_TEST

START_TEST(a_stream_is_never_read_twice)
{
    BlockProblem problem = float32_problem(4096, 4096, 4096, 48 * MIB);
    Blocks blocks;
    problem.right.is_stream = true;
    ck_assert(choose_blocks(&problem, &blocks) == false);
    problem.memory = 80 * MIB;
    ck_assert(choose_blocks(&problem, &blocks));
    ck_assert(blocks.right_passes == 1 && blocks.columns == 4096);
}
END_TEST

START_TEST(a_result_is_spooled_only_if_its_order_forces_thin_blocks)
{
    static const struct {
        int64_t rows, columns, depth, memory;
        bool is_dear;
    } CASES[] = {
        {250, 100000, 384, 48 * MIB, true},   {2000, 1000000, 768, 800 * MIB, true},
        {250, 100000, 384, 800 * MIB, false}, {100000, 250, 384, 48 * MIB, false},
        {4096, 4096, 4096, 48 * MIB, false},  {16384, 16384, 16384, 800 * MIB, false},
        {1, 1000000, 384, 48 * MIB, false},   {30, 200, 40, 40 * KIB, false},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        BlockProblem problem =
            float32_problem(CASES[i].rows, CASES[i].columns, CASES[i].depth, CASES[i].memory);
        problem.right.along_depth = problem.output_in_order = true;
        ck_assert_msg(output_order_is_dear(&problem, 4) == CASES[i].is_dear, "case %d", i);
        problem.output_in_order = false;
        ck_assert(!output_order_is_dear(&problem, 4));
    }
}
END_TEST

TCase *gemm_blocks_tests(void)
{
    TCase *tests = tcase_create("gemm blocks");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, blocks_fit_and_their_passes_are_counted_right);
    tcase_add_test(tests, files_are_read_once_whenever_one_matrix_fits);
    tcase_add_test(tests, a_stream_is_never_read_twice);
    tcase_add_test(tests, a_result_is_spooled_only_if_its_order_forces_thin_blocks);
    return tests;
}
