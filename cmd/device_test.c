#include "cmd/device_test.h"

#include "cmd/calculation.h"
#include "core/sizes.h"
#include "pipeline/run/engine_choice.h"

#include <stdio.h>

#define ARRAYS "n = arange(-1200, 1200); i = int16(n); x = float32(n); m = reshape(x, (60, 40)); "

static const struct {
    const char *kind;
    const char *formula; /* NULL for the decoder, which only a file can set to work */
} JOBS[] = {
    {"integers", "max(i * i // 7 - i)"},
    {"wide integers", "max(n * n - n)"},
    {"float32", "max(sqrt(abs(x * 3 + 1)) / x)"},
    {"float64", "max(floor(sqrt(abs(n * 0.3 + 1)) / 7))"},
    {"library functions", "sum(exp(x / 999) + log(abs(x) + 1) + sin(x))"},
    {"integer dot", "_dot(i, i)"},
    {"float dot", "_dot(x, x)"},
    {"sums along an axis", "max(sum(m, axis=0))"},
    {"variances", "var(x)"},
    {"positions", "argmax(x)"},
    {"groups", "max(sum(x, by=n % 5))"},
    {"quantiles", "max(median(m, axis=0))"},
    {"sorting", "max(argsort(x))"},
    {"indexing", "max(take_along_axis(x, n % 7, axis=0))"},
    {"running sums", "max(cumsum(i))"},
    {"top_k", "v, at = top_k(x, 3); r = max(v)"},
    {"linear filters", "max(gaussian_filter(m, 1))"},
    {"rank filters", "max(median_filter(m, 3))"},
    {"products", "max((m @ m.T)[::-1])"},
    {"integer products", "max(reshape(n, (60, 40)) @ reshape(n, (40, 60)))"},
    {"long byte products", "v = int8(reshape(n % 99, (12, 200))); r = max((v @ v.T)[::-1])"},
    {"long integer products", "v = reshape(n, (12, 200)); r = max((v @ v.T)[::-1])"},
    {"long float64 products", "v = reshape(n, (12, 200)) / 7; r = max((v @ v.T)[::-1])"},
    {"long complex products", "v = reshape(n, (12, 200)) + 1j; r = max(real(v @ v.T)[::-1])"},
    {"top_k of products", "p = reshape(x, (1200, 2)); v, at = top_k(p[:4] @ p.T, 3); r = max(v)"},
    {"transforms", "max(real(fft(m)))"},
    {"bitshuffle with LZ4", NULL},
};
_Static_assert(COUNT_OF(JOBS) == KERNEL_KINDS, "each kind needs a job");

static void keep_kernel(void *test, const char *topic, const char *text)
{
    DeviceTest *own = test;
    if (strcmp(topic, "kernel") == 0 && strstr(own->kind, "products"))
        snprintf(own->cause, sizeof own->cause, "%s", text);
}

/* Leaves the name of any matrix kernel in the test's cause. */
static bool run_job(const char *formula, const Task *task, DeviceTest *test, Verdict *verdict,
                    Error *error)
{
    TaskWatcher watcher = {.observer = SILENT_OBSERVER};
    watcher.observer.note = keep_kernel;
    watcher.observer.context = test;
    char text[256];
    snprintf(text, sizeof text, ARRAYS "%s%s", strstr(formula, "r = ") ? "" : "r = ", formula);
    OpenTask calculation;
    Statistics statistics = {0};
    bool done = task_open(&calculation, task, error) &&
                calculation_parse(&calculation, text, error) &&
                task_plan_figures(&calculation, (const char *[]){"r", NULL}, error) &&
                task_run(&calculation, "", &watcher, &statistics, error);
    task_close(&calculation);
    *verdict = statistics.verdict;
    return done;
}

/* Preparing a work with expansions builds the decoder and tries it. */
static bool try_decoder(const Settings *settings, Verdict *verdict, Error *error)
{
    Engine *engine = choose_engine(&(Demand){0}, settings, &(Reason){0}, error);
    if (!engine)
        return false;
    const Work work = {.has_expansions = true};
    bool done = engine->ops->prepare(engine, &work, (RingSize){.slots = 1}, error) &&
                engine_await(engine, error);
    *verdict = verdict_worse(engine->verdict, engine->decodes ? VERDICT_RIGHT : VERDICT_LACKING);
    engine->ops->close(engine);
    return done;
}

/* These jobs read temporaries of float64, which a device without it refuses. */
static bool reads_float64(const char *kind)
{
    return strstr(kind, "float64 products") || strstr(kind, "complex products");
}

bool device_test(int index, Features features, int kind, const Options *options, DeviceTest *test)
{
    static const DeviceTest BY_VERDICT[] = {
        [VERDICT_LACKING] = {NULL, "on the host", "the device lacks a feature"},
        [VERDICT_WRONG] = {NULL, "wrong", "the host stands in"}};
    Task task = task_from_options(options);
    task.settings = (Settings){index, .tests_device = true};
    Error error = {0};
    bool is_refused = reads_float64(JOBS[kind].kind) && !features.float64;
    Verdict verdict = is_refused ? VERDICT_LACKING : VERDICT_RIGHT;
    *test = (DeviceTest){JOBS[kind].kind, .result = "passed"};
    const char *formula = JOBS[kind].formula;
    bool done = is_refused || (formula ? run_job(formula, &task, test, &verdict, &error)
                                       : try_decoder(&task.settings, &verdict, &error));
    if (!done || verdict != VERDICT_RIGHT)
        *test = done ? BY_VERDICT[verdict] : (DeviceTest){.result = "failed"};
    test->kind = JOBS[kind].kind;
    if (!done)
        snprintf(test->cause, sizeof test->cause, "%.255s", error.message);
    return done && verdict != VERDICT_WRONG;
}
