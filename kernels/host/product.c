#include "kernels/host/product.h"

#include "core/sizes.h"
#include "core/thread.h"
#include "kernels/host/limbs.h"

#include <stdatomic.h>

/* On one core, roughly. */
#define SECONDS_PER_FLOAT32_TERM 2.5e-11
#define SECONDS_PER_LOOP_TERM 1.2e-9
#define SECONDS_PER_VALUE_SCANNED 3e-10

enum {
    MAX_THREADS = 64,
    WORK_PER_THREAD = 1 << 20,
    WORK_PER_TURN = 1 << 16,
    SMALLEST_BLAS_WORK = 512,
    MIRROR_BLOCK = 32
};
/* Each thread of the BLAS packs its factors into a buffer. The fixed overhead covers a few. */
enum { BLAS_THREAD_BYTES = 1 << 20, FEWEST_BLAS_THREADS = 8 };

/* Fewer threads cut limbs rather than have less. */
enum { SMALLEST_WORKSPACE = 64 << 10 };
/* What estimates assume of integers that they have not seen: wider ones would soon overflow. */
enum { USUAL_BITS = 31 };

/* A product, whose threads each take the next rows or tile until none is left. */
typedef struct {
    const HostMultiplier *multiplier;
    const Product *product;
    char *const *buffer;
    LimbProduct limbs;
    _Atomic int64_t next;
} Share;

static double terms_of(const Product *product)
{
    return (double)product->rows * (double)product->columns * (double)product->depth;
}

static double loop_seconds(const Product *product)
{
    return terms_of(product) * SECONDS_PER_LOOP_TERM;
}

/* With the scan that finds those bits. */
static double limb_seconds(const Product *product, int bits, int64_t workspace_bytes)
{
    double values = (double)(product->rows + product->columns) * (double)product->depth;
    return values * SECONDS_PER_VALUE_SCANNED +
           limb_plan(product, bits, bits, workspace_bytes).seconds;
}

/* Whether they would clearly beat plain loops on the smallest values. */
static bool limbs_may_pay(const Product *product, int64_t workspace_bytes)
{
    return terms_of(product) >= SMALLEST_BLAS_WORK &&
           2 * limb_seconds(product, 1, workspace_bytes) < loop_seconds(product);
}

double host_seconds_per_term(Kind element, int64_t rows, int64_t columns, int64_t depth)
{
    if (product_sum_kind(element) != KIND_Triple)
        return SECONDS_PER_FLOAT32_TERM * kind_size(element) / 4;
    Product product = {.batch = 1, .rows = rows, .columns = columns, .depth = depth};
    if (!limbs_may_pay(&product, LIMB_WORKSPACE_BYTES))
        return SECONDS_PER_LOOP_TERM;
    return fmin(limb_seconds(&product, USUAL_BITS, LIMB_WORKSPACE_BYTES) / terms_of(&product),
                SECONDS_PER_LOOP_TERM);
}

static bool load_blas(HostMultiplier *multiplier, int64_t threads)
{
    multiplier->has_blas = blas_load(&multiplier->blas, (int)threads);
    multiplier->description = multiplier->has_blas
                                  ? multiplier->blas.library
                                  : "plain loops, for lack of OpenBLAS (" BLAS_PACKAGE
                                    ") or of address space";
    return multiplier->has_blas;
}

static bool open_for_integers(HostMultiplier *multiplier, const ProductWork *work, int64_t threads,
                              Error *error)
{
    /* The other half is for the BLAS, which packs the limbs again. */
    int64_t room = work->scratch_bytes / 2;
    int64_t count = clamp64(room / SMALLEST_WORKSPACE, 1, threads);
    multiplier->workspace_bytes = min64(room / count, LIMB_WORKSPACE_BYTES);
    if (!limbs_may_pay(&work->largest, multiplier->workspace_bytes) ||
        !load_blas(multiplier, count))
        return true;
    multiplier->workspace_count = blas_allow_callers(&multiplier->blas);
    multiplier->workspaces =
        scratch_open(multiplier->workspace_count, multiplier->workspace_bytes, error);
    return multiplier->workspaces != NULL;
}

bool host_multiplier_open(HostMultiplier *multiplier, const ProductWork *work, int threads,
                          Error *error)
{
    *multiplier = (HostMultiplier){work->element,
                                   {work->is_signed[0], work->is_signed[1]},
                                   work->side_by_side ? 1 : threads,
                                   work->side_by_side ? threads : 1,
                                   .description = "exact integer loops"};
    int64_t most = min64(threads, FEWEST_BLAS_THREADS + work->scratch_bytes / BLAS_THREAD_BYTES);
    if (product_sum_kind(work->element) == KIND_Triple)
        return open_for_integers(multiplier, work, most, error);
    if (load_blas(multiplier, most) && work->side_by_side)
        multiplier->callers = blas_allow_callers(&multiplier->blas);
    return true;
}

void host_multiplier_close(HostMultiplier *multiplier)
{
    scratch_close(multiplier->workspaces);
}

static const void *line_of(const Factor *factor, char *const *buffer, Kind element, int64_t matrix,
                           int64_t line)
{
    int64_t first =
        matrix * factor->batch_stride + line * (factor->along_depth ? factor->pitch : 1);
    return buffer[factor->buffer] + factor->offset + first * kind_size(element);
}

static char *sums_of(const Product *product, char *const *buffer)
{
    return buffer[product->sums.buffer] + product->sums.offset;
}

/* Panels are bytes only where the host stands in for a device. */
static i64 byte_at(const void *bytes, int64_t index, bool is_signed)
{
    return is_signed ? ((const int8_t *)bytes)[index] : ((const u8 *)bytes)[index];
}

static void sum_one(const Share *share, const void *left, const void *right, void *out)
{
    const Product *product = share->product;
    Kind element = share->multiplier->element;
    const bool *is_signed = share->multiplier->is_signed;
    int64_t i = 0;
    int64_t j = 0;
    int64_t left_step = product->left.along_depth ? 1 : product->left.pitch;
    int64_t right_step = product->right.along_depth ? 1 : product->right.pitch;
#define EACH_TERM for (int64_t k = 0; k < product->depth; k++, i += left_step, j += right_step)
    if (element == KIND_f32) {
        f64 sum = product->accumulate ? (f64)((f32 *)out)[0] : 0;
        EACH_TERM sum += (f64)((const f32 *)left)[i] * (f64)((const f32 *)right)[j];
        *(f32 *)out = (f32)sum;
    } else if (element == KIND_f64) {
        f64 sum = 0;
        EACH_TERM sum += ((const f64 *)left)[i] * ((const f64 *)right)[j];
        *(f64 *)out = product->accumulate ? *(f64 *)out + sum : sum;
    } else if (element == KIND_u8) {
        i64 sum = 0;
        EACH_TERM sum += byte_at(left, i, is_signed[0]) * byte_at(right, j, is_signed[1]);
        *(f64 *)out = (product->accumulate ? *(f64 *)out : 0) + (f64)sum;
    } else {
        Triple sum = product->accumulate ? *(Triple *)out : (Triple){0};
        EACH_TERM sum = triple_add(sum, triple_product(((const u64 *)left)[i], is_signed[0],
                                                       ((const u64 *)right)[j], is_signed[1]));
        *(Triple *)out = sum;
    }
#undef EACH_TERM
}

static void *sum_rows(void *argument)
{
    Share *share = argument;
    const Product *product = share->product;
    Kind element = share->multiplier->element;
    int64_t size = kind_size(product_sum_kind(element));
    int64_t lines = product->batch * product->rows;
    int64_t step = divide_up(WORK_PER_TURN, max64(product->columns * product->depth, 1));
    for (int64_t first; (first = atomic_fetch_add(&share->next, step)) < lines;)
        for (int64_t line = first; line < min64(first + step, lines); line++) {
            int64_t matrix = line / product->rows;
            int64_t row = line % product->rows;
            const void *left = line_of(&product->left, share->buffer, element, matrix, row);
            for (int64_t column = 0; column < (product->symmetric ? row + 1 : product->columns);
                 column++)
                sum_one(
                    share, left, line_of(&product->right, share->buffer, element, matrix, column),
                    sums_of(product, share->buffer) + (line * product->columns + column) * size);
        }
    return NULL;
}

static void *sum_tiles(void *argument)
{
    Share *share = argument;
    const HostMultiplier *multiplier = share->multiplier;
    int64_t tiles = limb_tiles(&share->limbs.plan, share->product);
    char *workspace = scratch_borrow(multiplier->workspaces);
    for (int64_t tile; (tile = atomic_fetch_add(&share->next, 1)) < tiles;)
        limb_multiply(&share->limbs, tile, &multiplier->blas, workspace);
    scratch_return(multiplier->workspaces, workspace);
    return NULL;
}

static int64_t useful_threads(const Share *share, int64_t most)
{
    const Product *product = share->product;
    int64_t terms = product->batch * product->rows * product->columns * product->depth;
    return clamp64(terms / WORK_PER_THREAD, 1,
                   min64(min64(share->multiplier->threads, MAX_THREADS), most));
}

/* The caller is one of the threads, and does the work of any that cannot start. */
static void run_on_threads(void *(*work)(void *), Share *share, int64_t threads)
{
    pthread_t thread[MAX_THREADS];
    int started = 0;
    while (started + 1 < threads && thread_start(&thread[started], work, share))
        started++;
    work(share);
    while (started > 0)
        pthread_join(thread[--started], NULL);
}

/* Does nothing, and returns false, if plain loops would be faster on these values. */
static bool multiply_by_limbs(Share *share)
{
    const HostMultiplier *multiplier = share->multiplier;
    const Product *product = share->product;
    if (!limbs_may_pay(product, multiplier->workspace_bytes))
        return false;
    Integers left = {line_of(&product->left, share->buffer, KIND_u64, 0, 0),
                     multiplier->is_signed[0]};
    Integers right = {line_of(&product->right, share->buffer, KIND_u64, 0, 0),
                      multiplier->is_signed[1]};
    int left_bits =
        integer_bits(left, &product->left, product->batch, product->rows, product->depth);
    int right_bits = product->symmetric ? left_bits
                                        : integer_bits(right, &product->right, product->batch,
                                                       product->columns, product->depth);
    LimbPlan plan = limb_plan(product, left_bits, right_bits, multiplier->workspace_bytes);
    if (plan.seconds >= loop_seconds(product))
        return false;
    int64_t threads = useful_threads(share, multiplier->workspace_count);
    limb_share_out(&plan, product, threads);
    share->limbs =
        (LimbProduct){product, left, right, (Triple *)sums_of(product, share->buffer), plan};
    run_on_threads(sum_tiles, share, min64(threads, limb_tiles(&plan, product)));
    return true;
}

static void multiply_by_blas(const HostMultiplier *multiplier, const Product *product,
                             char *const *buffer, int64_t matrix)
{
    const Blas *blas = &multiplier->blas;
    Kind element = multiplier->element;
    int m = (int)product->rows;
    int n = (int)product->columns;
    int k = (int)product->depth;
    int lda = (int)product->left.pitch;
    int ldb = (int)product->right.pitch;
    int op_a = product->left.along_depth ? BLAS_AS_IS : BLAS_TRANSPOSED;
    int op_b = product->right.along_depth ? BLAS_TRANSPOSED : BLAS_AS_IS;
    const void *a = line_of(&product->left, buffer, element, matrix, 0);
    const void *b = line_of(&product->right, buffer, element, matrix, 0);
    void *c = sums_of(product, buffer) + matrix * m * n * kind_size(element);
    bool beta = product->accumulate;
    blas_limit_threads(blas);
    if (product->symmetric && element == KIND_f32)
        blas->ssyrk(BLAS_ROW_MAJOR, BLAS_LOWER, op_a, n, k, 1, a, lda, beta, c, n);
    else if (product->symmetric)
        blas->dsyrk(BLAS_ROW_MAJOR, BLAS_LOWER, op_a, n, k, 1, a, lda, beta, c, n);
    else if (element == KIND_f32)
        blas->sgemm(BLAS_ROW_MAJOR, op_a, op_b, m, n, k, 1, a, lda, b, ldb, beta, c, n);
    else
        blas->dgemm(BLAS_ROW_MAJOR, op_a, op_b, m, n, k, 1, a, lda, b, ldb, beta, c, n);
}

static void mirror(char *matrix, int64_t n, int64_t size)
{
    /* A strip of rows at a time keeps the column that is read in the cache. */
    for (int64_t strip = 0; strip < n; strip += MIRROR_BLOCK)
        for (int64_t column = strip; column < n; column++)
            for (int64_t row = strip; row < min64(strip + MIRROR_BLOCK, column); row++)
                memcpy(matrix + (row * n + column) * size, matrix + (column * n + row) * size,
                       (size_t)size);
}

static void complete(const HostMultiplier *multiplier, const Product *product, char *sums)
{
    int64_t size = kind_size(product_sum_kind(multiplier->element));
    for (int64_t matrix = 0; product->symmetric && product->completes && matrix < product->batch;
         matrix++)
        mirror(sums + matrix * product->rows * product->columns * size, product->rows, size);
}

void host_multiply(const HostMultiplier *multiplier, const Product *product,
                   char *const buffer[BUFFER_COUNT])
{
    Product own = *product;
    own.accumulate &= !product->is_partial;
    own.completes &= !product->is_partial;
    Share share = {multiplier, &own, .buffer = buffer};
    bool is_float = product_sum_kind(multiplier->element) == multiplier->element;
    if (multiplier->has_blas && is_float && terms_of(&own) >= SMALLEST_BLAS_WORK)
        for (int64_t matrix = 0; matrix < own.batch; matrix++)
            multiply_by_blas(multiplier, &own, buffer, matrix);
    else if (!multiplier->workspaces || !multiply_by_limbs(&share))
        run_on_threads(sum_rows, &share, useful_threads(&share, own.batch * own.rows));
    complete(multiplier, &own, sums_of(&own, buffer));
}

static void add_sums(Kind kind, void *restrict total, const void *restrict part, int64_t count)
{
    if (kind == KIND_f32)
        for (int64_t i = 0; i < count; i++)
            ((f32 *)total)[i] += ((const f32 *)part)[i];
    else if (kind == KIND_f64)
        for (int64_t i = 0; i < count; i++)
            ((f64 *)total)[i] += ((const f64 *)part)[i];
    else
        for (int64_t i = 0; i < count; i++)
            ((Triple *)total)[i] = triple_add(((Triple *)total)[i], ((const Triple *)part)[i]);
}

void host_add_partial(const HostMultiplier *multiplier, const Product *product,
                      char *const buffer[BUFFER_COUNT])
{
    Kind kind = product_sum_kind(multiplier->element);
    for (int64_t line = 0; line < product->batch * product->rows; line++) {
        int64_t offset = line * product->columns * kind_size(kind);
        int64_t count = product->symmetric ? line % product->rows + 1 : product->columns;
        char *total = buffer[BUFFER_PRODUCT] + offset;
        const char *part = sums_of(product, buffer) + offset;
        if (product->accumulate)
            add_sums(kind, total, part, count);
        else
            memcpy(total, part, (size_t)(count * kind_size(kind)));
    }
    complete(multiplier, product, buffer[BUFFER_PRODUCT]);
}
