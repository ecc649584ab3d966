/* Adds up what a plan is given, and holds the sum against --memory and --device-memory. */
#include "pipeline/run/memory.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "tests/unit/sketch.h"
#include "tests/unit/suites.h"

#include <stdlib.h>

/* Of the 64 MiB that the man page allows on top of --memory, what data may take. */
#define BEYOND_THE_LIMIT (16 * MIB)

enum { HOST, CPU_DEVICE, GPU, ENGINES };

static Engine engine_of(int kind)
{
    return (Engine){.asynchronous = kind != HOST,
                    .uses_host_memory = kind != GPU,
                    .decodes = kind != HOST,
                    .fold_copies = 1,
                    .memory = 16 * GIB,
                    .largest_buffer = 4 * GIB};
}

static bool settle(Sketch *sketch, const Settings *settings, bool holds_half, Account *memory,
                   Error *error)
{
    Demand demand = {
        .source = sketch->operand, .sources = sketch->operands, .holds_half = holds_half};
    return memory_settle(memory, settings, &demand, NULL, error);
}

/* Takes the first pass as far as a job does before it allocates. */
static RingJob share_out(Sketch *sketch, Engine *engine, Sink *sink, const Settings *settings,
                         Account *memory, int64_t held_bytes)
{
    Plan *plan = sketch_plan(sketch, held_bytes);
    memory->used[USE_STATES] = held_bytes;
    if (sink)
        *sink = (Sink){.dtype = DTYPE_FLOAT32, .shape = sketch->shapes.shape[sketch->root]};
    RingJob job = {plan, engine, sink, .threads = settings->threads};
    Allowance allowance;
    Error error;
    ck_assert_msg(memory_allow(&allowance, memory, &job, settings, &error), "%s", error.message);
    Budget budget = memory_budget(&allowance, &job, settings);
    ck_assert_msg(plan->ops->arrange(plan, sink, &budget, &error), "%s", error.message);
    memory_share_out(&allowance, &job, memory);
    return job;
}

static int64_t slots_bytes(const RingJob *job)
{
    return job->slots * (job->plan->slot.input_bytes + job->plan->slot.output_bytes);
}

static int64_t device_bytes(const RingJob *job)
{
    const Work *work = &job->plan->work;
    return slots_bytes(job) + work->has_expansions * job->slots * job->plan->slot.input_bytes +
           work->resident_bytes[BUFFER_OPERANDS] + work->resident_bytes[BUFFER_SLAB];
}

static int64_t host_bytes(const RingJob *job)
{
    const Plan *plan = job->plan;
    int64_t bytes = plan->slab_bytes;
    bytes += job->engine->asynchronous ? slots_bytes(job) : 0;
    bytes += job->engine->uses_host_memory ? device_bytes(job) : 0;
    int64_t decoding = 0;
    for (int i = 0; i < plan->sources; i++) {
        const Source *source = plan->source[i];
        bytes += source->standing_bytes + (source->standing_bytes ? source->cache_bytes : 0);
        decoding = max64(decoding, source->decoding_bytes);
    }
    return bytes + ring_readers(job) * decoding;
}

static void add_random_array(Text *arrays, uint64_t *seed, const char *shape)
{
    text_printf(arrays, " %s", shape);
    if (random_between(seed, 0, 2))
        text_printf(arrays, "/%dx%dx%d", 1 << random_between(seed, 0, 5),
                    1 << random_between(seed, 2, 10), 1 << random_between(seed, 2, 10));
}

START_TEST(what_a_pass_is_given_adds_up_to_no_more_than_the_limits)
{
    uint64_t seed = 21;
    int admitted = 0;
    for (int round = 0; round < 300; round++) {
        Text arrays = {0};
        add_random_array(&arrays, &seed, "200x2048x2048");
        add_random_array(&arrays, &seed, "200x2048x2048");
        text_add(&arrays, " 2048x2048");
        Sketch *sketch = sketch_open("(x - z) * y", text_string(&arrays));
        Settings settings = {.memory = 64 * KIB << random_between(&seed, 0, 13),
                             .device_memory = 64 * KIB << random_between(&seed, 0, 14),
                             .chunk_bytes = round % 3 ? 0 : KIB << random_between(&seed, 0, 18),
                             .threads = (int)random_between(&seed, 1, 64)};
        bool holds_half = round % 2;
        Account memory;
        Error error;
        if (settle(sketch, &settings, holds_half, &memory, &error)) {
            Engine engine = engine_of(_i);
            Sink sink;
            RingJob job = share_out(sketch, &engine, &sink, &settings, &memory,
                                    holds_half ? memory.limit / 2 : 0);
            ck_assert_int_ge(job.slots, 1);
            ck_assert_int_le(host_bytes(&job) + memory.used[USE_STATES],
                             settings.memory + BEYOND_THE_LIMIT);
            int64_t booked = 0;
            for (int use = 0; use < MEMORY_USES; use++)
                booked += memory.used[use];
            /* The first slot and its threads belong to the fixed overhead. */
            ck_assert_int_le(booked, settings.memory + BEYOND_THE_LIMIT + MIB);
            if (engine.asynchronous)
                ck_assert_int_le(device_bytes(&job), settings.device_memory);
            admitted++;
        }
        sketch_close(sketch);
        text_free(&arrays);
    }
    ck_assert_int_gt(admitted, 200);
}
END_TEST

START_TEST(coded_boxes_and_slabs_on_a_device_stay_within_the_limits)
{
    uint64_t seed = 22;
    int decoding = 0;
    int slabs = 0;
    for (int round = 0; round < 200; round++) {
        int edge = 1 << random_between(&seed, 6, 10);
        Text arrays = {0};
        text_printf(&arrays, "900x%dx%d/1x%dx%d:coded %dx%d", edge, edge, edge, edge, edge, edge);
        bool reduces = round % 2;
        Sketch *sketch =
            sketch_open(reduces ? "sum(x * y, axis=0)" : "x * y", text_string(&arrays));
        Settings settings = {.memory = MIB << random_between(&seed, 0, 10),
                             .device_memory = 64 * KIB << random_between(&seed, 0, 16),
                             .threads = (int)random_between(&seed, 1, 64)};
        Account memory;
        Error error;
        if (settle(sketch, &settings, reduces, &memory, &error)) {
            Engine engine = engine_of(_i);
            RingJob job = share_out(sketch, &engine, reduces ? NULL : &(Sink){0}, &settings,
                                    &memory, reduces ? memory.limit / 2 : 0);
            ck_assert_int_le(host_bytes(&job) + memory.used[USE_STATES],
                             settings.memory + BEYOND_THE_LIMIT);
            ck_assert_int_le(device_bytes(&job), settings.device_memory);
            decoding += job.plan->work.has_expansions;
            slabs += job.plan->work.resident_bytes[BUFFER_SLAB] > 0;
        }
        sketch_close(sketch);
        text_free(&arrays);
    }
    ck_assert_int_gt(decoding, 100);
    ck_assert_int_gt(slabs, 10);
}
END_TEST

START_TEST(with_memory_to_spare_every_thread_has_a_slot)
{
    Sketch *sketch = sketch_open("x * 2", "200x2048x2048/1x512x512");
    Settings settings = {.memory = 256 * MIB, .threads = 8};
    Account memory;
    Error error;
    ck_assert(settle(sketch, &settings, false, &memory, &error));
    Engine engine = engine_of(_i);
    Sink sink;
    RingJob job = share_out(sketch, &engine, &sink, &settings, &memory, 0);
    ck_assert_int_eq(ring_readers(&job), 8);
    ck_assert_int_gt(job.slots, 8);
    sketch_close(sketch);
}
END_TEST

START_TEST(a_refusal_names_the_input_and_the_least_memory_that_does)
{
    Sketch *sketch = sketch_open("x + y", "64x2048x2048/1x64x64 64x2048x2048/2x2048x2048");
    Settings settings = {.memory = 8 * MIB};
    Account memory;
    Error error;
    ck_assert(!settle(sketch, &settings, _i, &memory, &error));
    ck_assert_int_eq(error.kind, ERROR_UNAVAILABLE);
    ck_assert_int_eq(error.message[0], 'y');
    const char *advice = strstr(error.message, "--memory ");
    ck_assert_ptr_nonnull(advice);
    settings.memory = strtoll(advice + strlen("--memory "), NULL, 10) * MIB;
    /* The man page says about five chunks, or twice that. */
    ck_assert_int_le(settings.memory, (_i ? 10 : 5) * 32 * MIB);
    ck_assert(settle(sketch, &settings, _i, &memory, &error));
    settings.memory -= MIB;
    ck_assert(!settle(sketch, &settings, _i, &memory, &error));
    sketch_close(sketch);
}
END_TEST

START_TEST(small_chunks_fit_the_smallest_memory)
{
    Sketch *sketch = sketch_open("x + y", "64x2048x2048/1x512x512 64x2048x2048/1x256x256");
    Account memory;
    Error error;
    ck_assert(settle(sketch, &(Settings){.memory = 64 * KIB}, true, &memory, &error));
    ck_assert_int_eq(memory.limit, 64 * KIB);
    sketch_close(sketch);
}
END_TEST

START_TEST(the_machine_bounds_the_default_by_half_and_a_wish_by_three_quarters)
{
    int64_t machine = machine_memory();
    ck_assert_int_eq(memory_target(&(Settings){0}), min64(GIB, machine / 2));
    ck_assert_int_eq(memory_ceiling(&(Settings){0}), machine / 2);
    ck_assert_int_eq(memory_target(&(Settings){.memory = machine}), divide_up(3 * machine, 4));
    ck_assert_int_eq(memory_ceiling(&(Settings){.memory = MIB}), MIB);
}
END_TEST

TCase *memory_tests(void)
{
    TCase *tests = tcase_create("memory");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, what_a_pass_is_given_adds_up_to_no_more_than_the_limits, 0, ENGINES);
    tcase_add_loop_test(tests, coded_boxes_and_slabs_on_a_device_stay_within_the_limits, CPU_DEVICE,
                        ENGINES);
    tcase_add_loop_test(tests, with_memory_to_spare_every_thread_has_a_slot, 0, ENGINES);
    tcase_add_loop_test(tests, a_refusal_names_the_input_and_the_least_memory_that_does, 0, 2);
    tcase_add_test(tests, small_chunks_fit_the_smallest_memory);
    tcase_add_test(tests, the_machine_bounds_the_default_by_half_and_a_wish_by_three_quarters);
    return tests;
}
