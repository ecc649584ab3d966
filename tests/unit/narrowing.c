/* Random integer programs give the same bytes and faults in narrow lanes as they do without. */
#include "core/sizes.h"
#include "kernels/host/launch.h"
#include "kernels/operators.h"
#include "kernels/reduction.h"
#include "pipeline/pass/shapes.h"
#include "tests/unit/suites.h"

#include <stdlib.h>

enum { OPERANDS = 2, POSITION_TAG = OPERANDS, MOST_ELEMENTS = 150000, ROOM = 64 * MOST_ELEMENTS };

static const DType TYPES[] = {DTYPE_BOOL,   DTYPE_INT8,    DTYPE_UINT8,  DTYPE_INT16,
                              DTYPE_UINT16, DTYPE_INT32,   DTYPE_UINT32, DTYPE_INT64,
                              DTYPE_UINT64, DTYPE_FLOAT32, DTYPE_FLOAT64};

typedef struct {
    uint64_t seed;
    Program program;
    Expression expression;
    DType dtype[OPERANDS];
    ProgramLaunch launch;
    HostProgram compiled;
    uint64_t input[OPERANDS][MOST_ELEMENTS];
    _Alignas(16) char output[2][ROOM];
    _Alignas(16) char registers[1 << 20];
} Trial;

#define PICK(trial, list) ((list)[random_between(&(trial)->seed, 0, COUNT_OF(list) - 1)])

static bool one_in(Trial *trial, int n)
{
    return random_between(&trial->seed, 1, n) == 1;
}

static Value random_number(Trial *trial)
{
    int64_t edge = INT64_C(1) << random_between(&trial->seed, 0, one_in(trial, 3) ? 62 : 8);
    int64_t number = edge + random_between(&trial->seed, -1, 1);
    return expression_integer(&trial->expression, one_in(trial, 4) ? -number : number);
}

static Value random_value(Trial *trial, int depth)
{
    static const char *const BINARY[] = {"+",  "-", "*",  "//", "%",  "&", "|",       "^",
                                         ">>", "<", "<=", "==", "<<", "/", "minimum", "maximum"};
    static const char *const UNARY[] = {"-", "~", "abs", "sign"};
    Expression *expression = &trial->expression;
    int tag = (int)random_between(&trial->seed, 0, OPERANDS - 1);
    if (depth == 0)
        return expression_input(expression, trial->dtype[tag], one_in(trial, 9), tag);
    Value a = random_value(trial, depth - 1);
    Value b = one_in(trial, 2) ? random_number(trial) : random_value(trial, tag ? depth - 1 : 0);
    if (one_in(trial, 7))
        return expression_unary(expression, PICK(trial, UNARY), a);
    if (one_in(trial, 7))
        return expression_cast(expression, a, PICK(trial, TYPES));
    if (one_in(trial, 9))
        return expression_where(expression, random_value(trial, 0), a, b);
    return expression_binary(expression, PICK(trial, BINARY), tag ? a : b, tag ? b : a);
}

/* All alike, small, or from all over the type's range with its ends. */
static void fill(Trial *trial, int operand, int64_t elements)
{
    int size = dtype_size(trial->dtype[operand]);
    uint64_t top = UINT64_C(1) << (8 * size - 1);
    const uint64_t ends[] = {0, 1, top - 1, top, UINT64_MAX};
    uint64_t same = PICK(trial, ends);
    int64_t style = random_between(&trial->seed, 0, 3);
    for (int64_t i = 0; i < elements; i++) {
        uint64_t bits = next_random(&trial->seed);
        if (style < 2)
            bits = style == 0 && bits % 1000 ? same : bits % 7 + 1;
        else if (one_in(trial, 4))
            bits = PICK(trial, ends);
        memcpy((char *)trial->input[operand] + i * size, &bits, (size_t)size);
    }
}

static void begin(Trial *trial)
{
    uint32_t overflow = (uint32_t)random_between(&trial->seed, 0, OVERFLOW_SATURATE);
    trial->expression = expression_begin(&trial->program, DTYPE_NONE, overflow);
    for (int i = 0; i < OPERANDS; i++)
        trial->dtype[i] = TYPES[random_between(&trial->seed, 0, COUNT_OF(TYPES) - 3)];
}

/* The middle axis is the one that is folded, if any. Returns 1 if the launch ran without a fault.
 */
static int compare(Trial *trial, Shape size)
{
    Program *program = &trial->program;
    program_prune(program);
    if (trial->expression.error.kind != ERROR_NONE || program->fault)
        return 0;
    bool folds = program_folds(program);
    ProgramLaunch *launch = &trial->launch;
    *launch = (ProgramLaunch){.copies = 1, .size = size, .output.buffer = BUFFER_OUTPUT};
    Shape kept = shape_collapsed(&size, folds ? 2 : 0);
    shape_strides(&kept, launch->output.stride);
    launch->output.stride[1] *= !folds;
    for (int i = 0; i < program->inputs; i++) {
        int tag = program->input[i].tag;
        launch->input[i] = (View){BUFFER_INPUT, tag * (int64_t)sizeof trial->input[0], {0, 3, 0}};
        if (tag == POSITION_TAG)
            continue;
        shape_strides(&size, launch->input[i].stride);
        fill(trial, tag, shape_elements(&size));
    }
    launch_simplify(launch, program->inputs);
    if (folds)
        launch_order_for_folding(launch, program->inputs, one_in(trial, 5));
    memset(&trial->compiled, 0, sizeof trial->compiled);
    host_compile(&trial->compiled, program);
    ck_assert(trial->compiled.narrow.program);
    size_t bytes = (size_t)launch_output_offset(launch, program, program->outputs);
    Outcome outcome[2];
    for (int i = 0; i < 2; i++) {
        char *buffer[BUFFER_COUNT] = {
            [BUFFER_INPUT] = (char *)trial->input, [BUFFER_OUTPUT] = trial->output[i]};
        memset(trial->output[i], 0x5a + i, bytes);
        outcome[i] = host_launch(&trial->compiled, launch, buffer, trial->registers);
        trial->compiled.narrow.program = NULL;
    }
    ck_assert(outcome[0].fault == outcome[1].fault &&
              outcome[0].fault_position == outcome[1].fault_position);
    for (int i = 0; i < program->outputs && !outcome[0].fault; i++) {
        const Output *output = &program->output[i];
        int64_t at = launch_output_offset(launch, program, i);
        for (int k = 0; k < 2 && output->fold == FOLD_EXACT; k++)
            exact_sum_pass_carries((void *)(trial->output[k] + at), output->words);
        bytes = (size_t)(shape_elements(&kept) * output->words * kind_size(output->word));
        ck_assert(memcmp(trial->output[0] + at, trial->output[1] + at, bytes) == 0);
    }
    return !outcome[0].fault;
}

START_TEST(elementwise_programs_keep_their_results_and_faults)
{
    enum { TRIALS = 20000 };
    Trial *trial = calloc(1, sizeof *trial);
    trial->seed = 5;
    int completed = 0;
    for (int i = 0; i < TRIALS; i++) {
        begin(trial);
        Value value = random_value(trial, (int)random_between(&trial->seed, 1, 3));
        trial->expression.output = one_in(trial, 2) ? DTYPE_NONE : PICK(trial, TYPES);
        expression_store(&trial->expression, value);
        completed += compare(trial, (Shape){3, {1, 1, one_in(trial, 2) ? 3 : 100}});
    }
    ck_assert_int_gt(completed, TRIALS / 3);
    free(trial);
}
END_TEST

START_TEST(folds_keep_their_states)
{
    enum { TRIALS = 1500 };
    /* Runs, lanes that fill up, and strips. */
    static const int64_t SHAPES[][3] = {{1, 1, 1},    {1, 9000, 1},  {70, 100, 1},  {3, 4099, 1},
                                        {1, 3, 9000}, {2, 1, 5000},  {1, 40000, 3}, {9, 16, 16},
                                        {2, 2, 4500}, {1, 270, 520}, {5, 70, 7},    {40, 3, 1}};
    Trial *trial = calloc(1, sizeof *trial);
    trial->seed = 6;
    int completed = 0;
    for (int i = 0; i < TRIALS; i++) {
        begin(trial);
        const int64_t *extent = PICK(trial, SHAPES);
        bool whole = extent[0] * extent[2] == 1;
        Value in[] = {random_value(trial, one_in(trial, 3)), random_value(trial, 0)};
        for (int k = one_in(trial, 3); k >= 0; k--) {
            Reducer last = whole ? REDUCER_DOT : REDUCER_COUNT_NONZERO;
            ReductionRule rule = {(Reducer)random_between(&trial->seed, 0, last)};
            rule.is_local = !whole && one_in(trial, 2);
            reduction_fold(&trial->expression, rule, in,
                           one_in(trial, 4) ? LENGTH_UNKNOWN : extent[1], whole, POSITION_TAG);
        }
        completed += compare(trial, (Shape){3, {extent[0], extent[1], extent[2]}});
    }
    ck_assert_int_gt(completed, TRIALS / 2);
    free(trial);
}
END_TEST

TCase *narrowing_tests(void)
{
    TCase *tests = tcase_create("narrowing");
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, elementwise_programs_keep_their_results_and_faults);
    tcase_add_test(tests, folds_keep_their_states);
    return tests;
}
