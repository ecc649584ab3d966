#include "kernels/host/product.h"

#include "core/sizes.h"

#include <pthread.h>

enum { MAX_THREADS = 64, WORK_PER_THREAD = 1 << 20, SMALLEST_BLAS_WORK = 512, MIRROR_BLOCK = 32 };
/* Each thread of the BLAS packs its factors into a buffer. The fixed overhead covers a few. */
enum { BLAS_THREAD_BYTES = 1 << 20, FEWEST_BLAS_THREADS = 8 };

/* Every `step`th row of the product, from number `first`. */
typedef struct {
    const HostMultiplier *multiplier;
    const Product *product;
    char *const *buffer;
    int64_t first, step;
} Share;

HostMultiplier host_multiplier(const ProductWork *work, int threads)
{
    HostMultiplier multiplier = {work->element,
                                 {work->is_signed[0], work->is_signed[1]},
                                 work->side_by_side ? 1 : threads,
                                 work->side_by_side ? threads : 1,
                                 .description = "exact integer loops"};
    if (product_sum_kind(work->element) != KIND_Triple) {
        int64_t most = FEWEST_BLAS_THREADS + work->scratch_bytes / BLAS_THREAD_BYTES;
        multiplier.has_blas = blas_load(&multiplier.blas, (int)min64(threads, most));
        if (multiplier.has_blas && work->side_by_side)
            multiplier.callers = blas_allow_callers(&multiplier.blas);
        multiplier.description = multiplier.has_blas
                                     ? multiplier.blas.library
                                     : "plain loops, for lack of OpenBLAS (" BLAS_PACKAGE
                                       ") or of address space";
    }
    return multiplier;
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

static void sum_one(const Share *share, const void *left, const void *right, void *out)
{
    const Product *product = share->product;
    Kind element = share->multiplier->element;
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
    } else {
        Triple sum = product->accumulate ? *(Triple *)out : (Triple){0};
        const bool *is_signed = share->multiplier->is_signed;
        EACH_TERM sum = triple_add(sum, triple_product(((const u64 *)left)[i], is_signed[0],
                                                       ((const u64 *)right)[j], is_signed[1]));
        *(Triple *)out = sum;
    }
#undef EACH_TERM
}

static void *sum_share(void *argument)
{
    const Share *share = argument;
    const Product *product = share->product;
    Kind element = share->multiplier->element;
    int64_t size = kind_size(product_sum_kind(element));
    for (int64_t line = share->first; line < product->batch * product->rows; line += share->step) {
        int64_t matrix = line / product->rows;
        int64_t row = line % product->rows;
        const void *left = line_of(&product->left, share->buffer, element, matrix, row);
        for (int64_t column = 0; column < (product->symmetric ? row + 1 : product->columns);
             column++)
            sum_one(share, left, line_of(&product->right, share->buffer, element, matrix, column),
                    sums_of(product, share->buffer) + (line * product->columns + column) * size);
    }
    return NULL;
}

static void multiply_by_loops(const HostMultiplier *multiplier, const Product *product,
                              char *const *buffer)
{
    int64_t lines = product->batch * product->rows;
    int64_t threads = clamp64(lines * product->columns * product->depth / WORK_PER_THREAD, 1,
                              min64(min64(multiplier->threads, MAX_THREADS), lines));
    Share share[MAX_THREADS];
    pthread_t thread[MAX_THREADS];
    int started = 0;
    for (int i = 0; i < threads; i++) {
        share[i] = (Share){multiplier, product, buffer, i, threads};
        if (i + 1 < threads && pthread_create(&thread[started], NULL, sum_share, &share[i]) == 0)
            started++;
        else
            sum_share(&share[i]);
    }
    while (started > 0)
        pthread_join(thread[--started], NULL);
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
    if (multiplier->has_blas && own.rows * own.columns * own.depth >= SMALLEST_BLAS_WORK)
        for (int64_t matrix = 0; matrix < own.batch; matrix++)
            multiply_by_blas(multiplier, &own, buffer, matrix);
    else
        multiply_by_loops(multiplier, &own, buffer);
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
