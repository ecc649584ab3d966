/* A made-up plan on a team of made-up devices, each of which remembers the part that it holds. */
#include "kernels/team.h"
#include "pipeline/run/ring.h"
#include "tests/unit/suites.h"

#include <stdatomic.h>
#include <unistd.h>

enum { DEVICES = 3, SLOTS = 3, PARTS = 24, LOADS = 4, EMITS = 5, NEVER = -1 };
/* Bits of a test's variant. */
enum { TO_STREAM = 1, ABSORBED = 2, OVERLAPS = 4, VARIANTS = 8 };

typedef struct {
    Engine base;
    double seconds; /* for a tile, as it reports them */
    int64_t loaded, product;
    int64_t output[SLOTS];
    Outcome outcome[SLOTS];
} Device;

/* The parts that a device is loading and emitting, and the tiles that each has left. */
typedef struct {
    int64_t loading, emitting;
    int loads, emits;
} Cursor;

static Device devices[DEVICES];
static Cursor cursors[DEVICES];
static int variant;
static int64_t begun, next_in_order, first_faulty, faulty_found;
static atomic_int arrived;

static void *slot_memory(Engine *engine, int slot, BufferId buffer)
{
    (void)buffer;
    return &((Device *)engine)->output[slot];
}

/* A step's launches are a piece's emission, a load and a product; `copies` holds their operands. */
static bool start(Engine *engine, int slot, const Step *step, Error *error)
{
    (void)error;
    Device *device = (Device *)engine;
    const Launch *launch = step->launch;
    device->output[slot] = device->product * EMITS + launch[0].program.copies;
    bool faults =
        step->output_bytes > 0 && first_faulty != NEVER && device->product >= first_faulty;
    device->outcome[slot] =
        (Outcome){faults ? FAULT_NONE + 1 : FAULT_NONE, .kernel.end = device->seconds};
    if (launch[1].program.copies != NEVER)
        device->loaded = launch[1].program.copies;
    if (launch[2].program.copies)
        device->product = device->loaded;
    return true;
}

static bool finish(Engine *engine, int slot, Outcome *outcome, Error *error)
{
    (void)error;
    Device *device = (Device *)engine;
    /* Uneven delays let later parts overtake earlier ones. */
    usleep((useconds_t)((DEVICES - (device - devices)) * 40 + device->output[slot] * 37 % 100));
    *outcome = device->outcome[slot];
    return true;
}

static void close_device(Engine *engine)
{
    (void)engine;
}

static bool next(Plan *plan, Tile *tile)
{
    (void)plan;
    Cursor *cursor = &cursors[tile->device];
    if (tile->begins) {
        cursor->loading = begun++;
        cursor->loads = LOADS;
    }
    tile_clear(tile);
    int piece = EMITS - cursor->emits;
    tile->box = (Box){.start = {cursor->emitting * EMITS + piece}, .size = {1, {1}}};
    tile->step.output_bytes = cursor->emits > 0 ? sizeof(int64_t) : 0;
    tile->continues = cursor->emits != 1;
    cursor->emits -= cursor->emits > 0;
    bool loads = cursor->loads > 1 || (cursor->loads == 1 && cursor->emits == 0);
    bool multiplies = loads && --cursor->loads == 0;
    step_add_program(&tile->step, 0)->copies = piece;
    step_add_program(&tile->step, 0)->copies = loads ? (int)cursor->loading : NEVER;
    step_add_program(&tile->step, 0)->copies = multiplies;
    if (multiplies)
        *cursor = (Cursor){.emitting = cursor->loading, .emits = EMITS};
    tile->overlaps = variant & OVERLAPS && cursor->loads == 0;
    return true;
}

static bool arrive(const Box *box, const void *data, Error *error)
{
    arrived++;
    return *(const int64_t *)data == box->start[0] || fail(error, ERROR_INTERNAL, "wrong device");
}

static bool keep(Sink *sink, const WriteRequest *request, Error *error)
{
    if (sink->sequential && request->box->start[0] != next_in_order++)
        return fail(error, ERROR_INTERNAL, "out of order");
    return arrive(request->box, request->data, error);
}

static void admit(Plan *plan, Tile *tile)
{
    (void)plan;
    tile->turn[0] = variant & ABSORBED ? next_in_order++ : 0;
}

static bool absorb(Plan *plan, const Tile *tile, char *output, Error *error)
{
    (void)plan;
    return (tile->turn[0] == tile->box.start[0] || fail(error, ERROR_INTERNAL, "out of order")) &&
           arrive(&tile->box, output, error);
}

static Box locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    (void)plan;
    (void)outcome;
    faulty_found = tile->box.start[0];
    return tile->box;
}

static bool estimate(const Plan *plan, Engine *device, double *seconds, Error *error)
{
    (void)plan;
    (void)error;
    *seconds = ((Device *)device)->seconds * (LOADS + EMITS);
    return true;
}

/* The last device takes `slowness` times as long as the others. */
static bool run(double slowness, Statistics *statistics, Error *error)
{
    static const EngineOps ENGINE_OPS = {NULL, slot_memory, start, finish, .close = close_device};
    static const PlanOps PLAN_OPS = {.next = next, .absorb = absorb, locate, admit, estimate};
    static const SinkOps SINK_OPS = {.write = keep};
    static const Program PROGRAM = {0};
    Engine *member[DEVICES];
    for (int i = 0; i < DEVICES; i++) {
        devices[i] = (Device){{&ENGINE_OPS, .asynchronous = true},
                              .seconds = i < DEVICES - 1 ? 1 : slowness};
        cursors[i] = (Cursor){0};
        member[i] = &devices[i].base;
    }
    begun = next_in_order = 0;
    arrived = 0;
    Plan plan = {&PLAN_OPS, .work.program = &PROGRAM, .most_launches = 3, .has_long_parts = true,
                 .parts = PARTS};
    Sink sink = {
        &SINK_OPS, DTYPE_INT64, {1, {(int64_t)PARTS * EMITS}}, .sequential = variant & TO_STREAM};
    Engine *team = team_open(member, DEVICES, 0, error);
    RingJob job = {&plan,
                   team,
                   variant & ABSORBED ? NULL : &sink,
                   SLOTS,
                   variant & 1 ? 4 : 1,
                   .observer = &SILENT_OBSERVER};
    bool done = ring_run(&job, statistics, error);
    team->ops->close(team);
    return done;
}

START_TEST(long_parts_are_shared_and_a_far_slower_device_gets_none)
{
    variant = _i;
    first_faulty = NEVER;
    for (int slowness = 1; slowness <= 100; slowness *= 100) {
        Error error = {0};
        Statistics statistics = {0};
        ck_assert_msg(run(slowness, &statistics, &error), "%s", error.message);
        ck_assert_int_eq(arrived, (int64_t)PARTS * EMITS);
        ck_assert_int_gt(statistics.share[1].tiles, 0);
        ck_assert_int_eq(statistics.share[DEVICES - 1].tiles > 0, slowness == 1);
    }
}
END_TEST

START_TEST(the_earliest_fault_is_reported)
{
    variant = _i;
    for (first_faulty = 0; first_faulty < PARTS; first_faulty += first_faulty < 5 ? 1 : 9) {
        Error error = {0};
        ck_assert(!run(1, &(Statistics){0}, &error));
        ck_assert_int_eq(faulty_found, first_faulty * EMITS);
    }
}
END_TEST

TCase *scheduler_tests(void)
{
    TCase *tests = tcase_create("scheduler");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, long_parts_are_shared_and_a_far_slower_device_gets_none, 0,
                        VARIANTS);
    tcase_add_loop_test(tests, the_earliest_fault_is_reported, 0, VARIANTS);
    return tests;
}
