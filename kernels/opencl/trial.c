#include "kernels/opencl/trial.h"

#include "core/element.h"
#include "core/machine.h"
#include "core/sizes.h"
#include "kernels/opencl/cache.h"

#include <float.h>

enum { LITTER = 0xa5 };

static bool hold_trial(Trial *trial, TrialFunction *function, const void *subject)
{
    cl_command_queue queue = trial->chain.queue = runtime_queue(trial->runtime, trial->error);
    if (!queue)
        return false;
    double start = clock_seconds();
    bool done = function(trial, subject);
    queue_finish(queue);
    chain_release(&trial->chain);
    clReleaseCommandQueue(queue);
    for (int i = 0; i < BUFFER_COUNT; i++)
        release_buffer(trial->buffer[i]);
    arena_free(&trial->arena);
    setup_log_add(trial->runtime->setup, start, "try", "a kernel");
    return done;
}

bool trial_run(const Runtime *runtime, Digest fingerprint, TrialFunction *function,
               const void *subject, Verdict *verdict, Error *error)
{
    Text key = {0};
    Text passed = {0};
    runtime_identify(runtime, &key);
    digest_add(&fingerprint, cl_prelude, strlen(cl_prelude));
    digest_add(&fingerprint, cl_values, strlen(cl_values));
    text_add(&key, digest_text(fingerprint).text);
    Trial trial = {runtime, error, .random = 1};
    bool done = !key.failed || fail_no_memory(error);
    if (done && (runtime->device.is_under_test || !cache_load(CACHE_VERDICT, &key, &passed))) {
        done = hold_trial(&trial, function, subject);
        if (trial.is_wrong)
            cache_forget(CACHE_VERDICT, &key);
        else if (done && !trial.is_idle)
            cache_store(CACHE_VERDICT, &key, &(Text){.data = (char[]){"passed"}, .length = 6});
    }
    text_free(&key);
    text_free(&passed);
    *verdict = trial.is_wrong ? VERDICT_WRONG : VERDICT_RIGHT;
    return done;
}

void *trial_allocate(Trial *trial, int64_t bytes)
{
    return arena_allocate(&trial->arena, (size_t)bytes, trial->error);
}

void *trial_buffer(Trial *trial, BufferId buffer, int64_t bytes)
{
    release_buffer(trial->buffer[buffer]);
    trial->buffer[buffer] = NULL;
    trial->bytes[buffer] = bytes = max64(bytes, 1);
    char *data = trial->data[buffer] = trial_allocate(trial, bytes);
    return data ? memset(data, LITTER, (size_t)bytes) : NULL;
}

bool trial_upload(Trial *trial)
{
    for (int i = 0; i < BUFFER_COUNT; i++) {
        if (!trial->data[i] || trial->buffer[i])
            continue;
        trial->buffer[i] = runtime_buffer(trial->runtime, 0, trial->bytes[i], trial->error);
        if (!trial->buffer[i] ||
            !cl_check(clEnqueueWriteBuffer(trial->chain.queue, trial->buffer[i], CL_TRUE, 0,
                                           (size_t)trial->bytes[i], trial->data[i], 0, NULL, NULL),
                      "upload", trial->error))
            return false;
    }
    return true;
}

void *trial_download(Trial *trial, BufferId buffer)
{
    void *copy = trial_allocate(trial, trial->bytes[buffer]);
    return copy && cl_check(clEnqueueReadBuffer(trial->chain.queue, trial->buffer[buffer], CL_TRUE,
                                                0, (size_t)trial->bytes[buffer], copy, 0, NULL,
                                                NULL),
                            "download", trial->error)
               ? copy
               : NULL;
}

uint64_t trial_random(Trial *trial)
{
    uint64_t bits = trial->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static double make_real(Trial *trial, DType dtype, ValueRange range)
{
    uint64_t bits = trial_random(trial);
    if (range != VALUES_ANY)
        return range == VALUES_GENTLE ? (double)(1 + bits % 160) / 64
                                      : (double)(bits % 801) / 4 - 100;
    double least = dtype == DTYPE_FLOAT64 ? DBL_MIN : dtype == DTYPE_FLOAT32 ? 0x1p-126 : 0x1p-14;
    double any = (double)(int64_t)trial_random(trial) * 0x1p-63;
    const double rare[] = {0, -0.0, HUGE_VAL, -HUGE_VAL, (double)NAN, any * least, any / least};
    return bits % 32 < COUNT_OF(rare) ? rare[bits % 32] : ldexp(any, (int)(bits >> 60));
}

/* The low bytes of the result are a value of any narrower type. */
static uint64_t make_integer(Trial *trial, DType dtype, ValueRange range)
{
    uint64_t bits = trial_random(trial);
    if (dtype == DTYPE_BOOL)
        return bits & 1;
    if (range != VALUES_ANY)
        return range == VALUES_GENTLE ? 1 + bits % 5
                                      : bits % 201 - (dtype_kind(dtype) == 'i' ? 100 : 0);
    uint64_t magnitude = trial_random(trial) >> (63 - bits % (8 * (uint64_t)dtype_size(dtype)));
    return bits >> 63 ? ~magnitude : magnitude;
}

void trial_fill(Trial *trial, void *array, int64_t count, DType dtype, ValueRange range)
{
    DType part = dtype_part(dtype);
    size_t size = (size_t)dtype_size(part);
    char *end = (char *)array + count * dtype_size(dtype);
    for (char *element = array; element < end; element += size) {
        if (dtype_is_float(part))
            element_store(element, part,
                          (Number){.is_float = true, .real = make_real(trial, part, range)});
        else
            memcpy(element, &(uint64_t){make_integer(trial, part, range)}, size);
    }
}

void trial_fill_kind(Trial *trial, void *array, int64_t count, Kind kind, ValueRange range)
{
    static const DType DTYPE_OF[KIND_COUNT] = {
        [KIND_u8] = DTYPE_BOOL,     [KIND_u16] = DTYPE_UINT16,     [KIND_u32] = DTYPE_UINT32,
        [KIND_u64] = DTYPE_UINT64,  [KIND_i64] = DTYPE_INT64,      [KIND_f32] = DTYPE_FLOAT32,
        [KIND_f64] = DTYPE_FLOAT64, [KIND_Pair] = DTYPE_COMPLEX128};
    if (DTYPE_OF[kind]) {
        trial_fill(trial, array, count, DTYPE_OF[kind], range);
        return;
    }
    int64_t words = kind_size(kind) / (int64_t)sizeof(u64);
    for (u64 *word = array; word < (u64 *)array + count * words; word += words) {
        word[0] = make_integer(trial, DTYPE_INT64, range);
        for (int i = 1; i < words; i++)
            word[i] = word[0] >> 63 ? UINT64_MAX : 0;
    }
}

void trial_expect_same(Trial *trial, const void *got, const void *wanted, int64_t bytes)
{
    trial->is_wrong |= memcmp(got, wanted, (size_t)bytes) != 0;
}

void trial_expect_near(Trial *trial, double got, double wanted, double tolerance)
{
    trial->is_wrong |=
        !(got == wanted || fabs(got - wanted) <= tolerance || (isnan(got) && isnan(wanted)));
}

double trial_real(const void *array, int64_t index, int size)
{
    return size == sizeof(f32) ? (double)((const f32 *)array)[index] : ((const f64 *)array)[index];
}

/* Some words of a state mean something only together. */
static void expect_words(Trial *trial, const f64 *got, const f64 *wanted, int64_t plane, int first,
                         int words, double tolerance)
{
    double sum[2] = {0};
    for (int word = first; word < first + words; word++) {
        sum[0] += got[word * plane];
        sum[1] += wanted[word * plane];
    }
    trial_expect_near(trial, sum[0], sum[1], tolerance + DBL_MIN);
}

void trial_expect_states(Trial *trial, const Output *output, const void *got, const void *wanted,
                         int64_t count, FoldBounds bounds)
{
    if (output->word != KIND_f64) {
        trial_expect_same(trial, got, wanted, count * output->words * kind_size(output->word));
        return;
    }
    bool is_weighted = output->fold == FOLD_weighted_moments;
    double value = bounds.values + (output->fold == FOLD_moments ? bounds.seconds : 0);
    double weight = is_weighted ? bounds.seconds : 1;
    for (int64_t i = 0; i < count; i++) {
        const f64 *own = (const f64 *)got + i;
        const f64 *right = (const f64 *)wanted + i;
        if (output->fold != FOLD_moments && !is_weighted) {
            expect_words(trial, own, right, count, 0, output->words, bounds.precision * value);
            continue;
        }
        expect_words(trial, own, right, count, MOMENT_COUNT, 1, bounds.precision * weight);
        if (right[MOMENT_COUNT * count] != 0)
            expect_words(trial, own, right, count, MOMENT_ORIGIN, 2, bounds.precision * value);
        expect_words(trial, own, right, count, MOMENT_SQUARES, 2,
                     4 * bounds.precision * value * value * weight);
    }
}
