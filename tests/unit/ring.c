/* Whole jobs between a source and a sink that check their order, and fail when told to. */
#include "pipeline/computation.h"
#include "tests/unit/suites.h"

#include <stdlib.h>
#include <unistd.h>

enum { ELEMENTS = 1000, TILE_ELEMENTS = 16, NEVER = -1 };

static int64_t failing_read, failing_write, next_read, next_write;
static int32_t written[ELEMENTS];

/* Uneven delays let later tiles overtake earlier ones. */
static bool arrive(const Box *box, bool sequential, int64_t *next, int64_t failing, Error *error)
{
    usleep((useconds_t)(box->start[0] * 37 % 300));
    if (sequential && *next != box->start[0])
        return fail(error, ERROR_INTERNAL, "out of order");
    if (sequential)
        *next += box->size.dim[0];
    return box->start[0] / TILE_ELEMENTS != failing || fail(error, ERROR_IO, "planted");
}

static bool read_ramp(Source *source, Box *box, void *data, Error *error)
{
    for (int64_t i = 0; i < box->size.dim[0]; i++)
        ((int32_t *)data)[i] = (int32_t)(box->start[0] + i);
    return arrive(box, source->sequential, &next_read, failing_read, error);
}

static bool keep(Sink *sink, const WriteRequest *request, Error *error)
{
    memcpy(written + request->box->start[0], request->data, (size_t)request->box->size.dim[0] * 4);
    return arrive(request->box, sink->sequential, &next_write, failing_write, error);
}

static bool run_times_three(int variant, Error *error)
{
    static const SourceOps SOURCE_OPS = {.read = read_ramp};
    static const SinkOps SINK_OPS = {.write = keep};
    Shape shape = {1, {ELEMENTS}};
    Source source = {&SOURCE_OPS, "ramp", DTYPE_INT32, shape, .sequential = variant & 1};
    Sink sink = {&SINK_OPS, DTYPE_INT32, shape, .sequential = variant & 2};
    Settings settings = {DEVICE_HOST, .chunk_bytes = 4 * TILE_ELEMENTS,
                         .threads = variant & 4 ? 8 : 1};
    Syntax syntax = {0};
    ck_assert(syntax_declare(&syntax, "a", 1, error) &&
              syntax_parse(&syntax, &(Script){"a * 3"}, error));
    Request request = {&syntax,     &(Argument){&source},   1, {.settings = &settings},
                       GOAL_ARRAYS, &(Wanted){NO_VARIABLE}, 1};
    Computation *computation = computation_open(&request, error);
    ck_assert_ptr_nonnull(computation);
    Job job;
    next_read = next_write = 0;
    bool done =
        job_open(&job, computation_demand(computation), &sink, settings, &SILENT_OBSERVER, error) &&
        computation_run(computation, &job, (Sink *[]){&sink}, error);
    job_close(&job);
    computation_close(computation);
    syntax_free(&syntax);
    return done;
}

START_TEST(every_tile_arrives_and_streams_keep_their_order)
{
    Error error = {0};
    failing_read = failing_write = NEVER;
    memset(written, -1, sizeof written);
    ck_assert_msg(run_times_three(_i, &error), "%s", error.message);
    for (int i = 0; i < ELEMENTS; i++)
        ck_assert_int_eq(written[i], 3 * i);
}
END_TEST

START_TEST(a_failure_at_any_tile_stops_the_job_with_its_error)
{
    for (int tile = 0; tile <= ELEMENTS / TILE_ELEMENTS; tile += tile < 4 ? 1 : 29) {
        for (int in_write = 0; in_write < 2; in_write++) {
            Error error = {0};
            failing_read = in_write ? NEVER : tile;
            failing_write = in_write ? tile : NEVER;
            ck_assert(!run_times_three(_i, &error));
            ck_assert_str_eq(error.message, "planted");
        }
    }
}
END_TEST

TCase *ring_tests(void)
{
    TCase *tests = tcase_create("ring");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, every_tile_arrives_and_streams_keep_their_order, 0, 8);
    tcase_add_loop_test(tests, a_failure_at_any_tile_stops_the_job_with_its_error, 0, 8);
    return tests;
}
