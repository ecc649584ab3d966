/* Transform launches of every kind and rank, given straight to the engines, against the definition.
 */
#include "core/sizes.h"
#include "kernels/host/engine.h"
#include "kernels/opencl/engine.h"
#include "tests/unit/suites.h"

#include <complex.h>
#include <stdlib.h>

enum { LINES = 5, ROOM = 1 << 16, INPUT_AT = 48, OUTPUT_AT = 16 };

static double complex value_at(DType dtype, const char *line, int64_t index)
{
    const char *at = line + index * dtype_size(dtype);
    return dtype == DTYPE_FLOAT32     ? *(const float *)at
           : dtype == DTYPE_FLOAT64   ? *(const double *)at
           : dtype == DTYPE_COMPLEX64 ? *(const float complex *)at
                                      : *(const double complex *)at;
}

/* Element `to` of a line's output. */
static double complex by_definition(const Transform *transform, const char *line, int64_t to)
{
    LineLayout input = transform_input(transform);
    int last = transform->rank - 1;
    bool to_real = transform->kind == TRANSFORM_HALF_TO_REAL;
    double complex sum = 0;
    for (int64_t from = 0; from < input.bytes / dtype_size(input.dtype); from++) {
        double turns = 0;
        for (int64_t axis = last, i = from, k = to; axis >= 0; axis--) {
            int64_t length = transform->length[axis];
            int64_t inputs = axis == last ? input.extent : length;
            int64_t outputs = axis == last ? transform_output(transform).extent : length;
            turns += (double)(i % inputs * (k % outputs)) / (double)length;
            i /= inputs;
            k /= outputs;
        }
        bool is_mirrored = to_real && 2 * (from % input.extent) % transform->length[last] != 0;
        sum += (1 + is_mirrored) * value_at(input.dtype, line, from) *
               cexp(2 * M_PI * I * (transform->inverse ? turns : -turns));
    }
    return to_real ? creal(sum) : sum;
}

static void check_launch(Engine *engine, const Transform *transform, int number)
{
    static char before[ROOM] __attribute__((aligned(TRANSFORM_ALIGNMENT)));
    LineLayout in = transform_input(transform);
    LineLayout out = transform_output(transform);
    uint64_t seed = 1 + (uint64_t)number;
    for (int i = 0; i < ROOM / dtype_size(transform->precision); i++) {
        double part = (double)random_between(&seed, -100, 100) / 100;
        if (transform->precision == DTYPE_FLOAT32)
            ((float *)before)[i] = (float)part;
        else
            ((double *)before)[i] = part;
    }
    memcpy(engine->ops->slot_memory(engine, 0, BUFFER_INPUT), before, ROOM);
    static Launch launches[3];
    Step step = {ROOM, ROOM, .launch = launches};
    step_add(&step, LAUNCH_CLEAR)->clear = (Clear){{BUFFER_OUTPUT, 0}, ROOM};
    /* The second finds the input as it was. */
    for (int64_t lines = 1; lines <= LINES; lines += LINES - 1)
        step_add(&step, LAUNCH_TRANSFORM)->transform =
            (TransformLaunch){number, lines, {BUFFER_INPUT, INPUT_AT}, {BUFFER_OUTPUT, OUTPUT_AT}};
    Error error;
    Outcome outcome;
    ck_assert_msg(engine->ops->start(engine, 0, &step, &error) &&
                      engine->ops->finish(engine, 0, &outcome, &error),
                  "%s", error.message);
    const char *got = (char *)engine->ops->slot_memory(engine, 0, BUFFER_OUTPUT) + OUTPUT_AT;
    double total_error = 0;
    for (int line = 0; line < LINES; line++)
        for (int64_t i = 0; i < out.bytes / dtype_size(out.dtype); i++)
            total_error += cabs(value_at(out.dtype, got + line * out.bytes, i) -
                                by_definition(transform, before + INPUT_AT + line * in.bytes, i));
    ck_assert_msg(total_error < (transform->precision == DTYPE_FLOAT32 ? 1e-2 : 1e-9),
                  "transform %d is off by %g", number, total_error);
    ck_assert(value_at(out.dtype, got, -1) == 0);
    ck_assert(value_at(out.dtype, got + LINES * out.bytes, 0) == 0);
}

static void check_work(Engine *engine, const Transform *transforms, int count)
{
    Error error;
    Work work = {.transform = transforms, .transforms = count};
    ck_assert_msg(engine->ops->prepare(engine, &work, (RingSize){1, ROOM, ROOM}, &error), "%s",
                  error.message);
    for (int i = 0; i < count; i++)
        check_launch(engine, &transforms[i], i);
    engine->ops->close(engine);
}

static const int64_t LENGTHS[][MAX_TRANSFORM_RANK] = {
    {1}, {2}, {15}, {34}, {6, 4}, {3, 7}, {5, 1}, {1, 6}, {2, 3, 4}, {4, 17, 3}};

START_TEST(the_host_has_every_kind)
{
    Transform transforms[12];
    for (int i = 0; i < COUNT_OF(transforms); i++) {
        transforms[i] = (Transform){i % 2 ? DTYPE_FLOAT64 : DTYPE_FLOAT32, i / 2 % 2, i / 4,
                                    .most_lines = LINES, .at_once = 2};
        for (int axis = 0; axis < MAX_TRANSFORM_RANK && LENGTHS[_i][axis]; axis++)
            transforms[i].length[transforms[i].rank++] = LENGTHS[_i][axis];
    }
    check_work(host_engine_open(2, &(Error){0}), transforms, COUNT_OF(transforms));
}
END_TEST

/* Few, since each length costs PoCL seconds. The command's tests have single axes. */
START_TEST(a_device_transforms_frames_in_batches)
{
    static const Transform TRANSFORMS[] = {
        {DTYPE_FLOAT32, false, TRANSFORM_REAL_TO_HALF, 3, {3, 1, 4}, LINES, 2},
        {DTYPE_FLOAT32, false, TRANSFORM_HALF_TO_REAL, 2, {3, 4}, LINES, 2},
        {DTYPE_FLOAT32, true, TRANSFORM_HALF_TO_REAL, 1, {1}, LINES, LINES},
    };
    Device device;
    Error error;
    const char *asked = getenv("GPUPROC_TEST_DEVICE");
    if ((asked && strcmp(asked, "host") == 0) || opencl_engine_lacks(LAUNCH_TRANSFORM))
        return;
    ck_assert(devices_find((DeviceQuery){0}, &device));
    Engine *engine = opencl_engine_open(&device, 3, 1, &error);
    ck_assert_msg(engine, "%s", error.message);
    check_work(engine, TRANSFORMS, COUNT_OF(TRANSFORMS));
}
END_TEST

TCase *transform_tests(void)
{
    TCase *tests = tcase_create("transforms");
    tcase_set_timeout(tests, 300);
    tcase_add_loop_test(tests, the_host_has_every_kind, 0, COUNT_OF(LENGTHS));
    tcase_add_test(tests, a_device_transforms_frames_in_batches);
    return tests;
}
