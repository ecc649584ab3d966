#include "core/sizes.h"
#include "kernels/opencl/product_int8.h"
#include "kernels/opencl/trial.h"

/* Whole and ragged tiles and blocks. */
enum { LINES = TILE + 4, DEPTH = 136 };

/* Sums of products of such floats are exact. */
enum { FLOAT_BITS = 20 };

/* Changes no sum, but no scale makes it whole, so its line is rounded and takes many moduli. */
#define SPECK 0x1p-200

typedef struct {
    const Int8Kernel *kernel;
    const ProductWork *work;
} Subject;

/* A side's panel, and the same as whole numbers, by line and then depth. */
typedef struct {
    Side side;
    u64 *whole;
    bool is_signed;
} Sample;

static int value_bits(const ProductWork *work)
{
    return work->element == KIND_u8 ? 8 : work->term_bits > 0 ? work->term_bits / 2 : FLOAT_BITS;
}

static void put(void *panel, int64_t position, Kind kind, u64 whole, bool has_speck)
{
    if (kind == KIND_u8)
        ((u8 *)panel)[position] = (u8)whole;
    else if (kind == KIND_u64)
        ((u64 *)panel)[position] = whole;
    else
        ((f64 *)panel)[position] = has_speck ? SPECK : (f64)(i64)whole;
}

static bool make_side(Trial *trial, const ProductWork *work, BufferId buffer, Sample *sample)
{
    bool is_left = buffer == BUFFER_LEFT;
    bool along_depth = (is_left ? work->largest.left : work->largest.right).along_depth;
    int64_t depth = (int64_t)DEPTH << work->is_complex;
    int64_t lines = (int64_t)LINES << (work->is_complex && !is_left);
    *sample = (Sample){{0, lines, along_depth ? depth : 1, along_depth ? 1 : lines, 0},
                       trial_allocate(trial, lines * depth * (int64_t)sizeof(u64)),
                       work->element == KIND_f64 || work->is_signed[!is_left]};
    void *panel = trial_buffer(trial, buffer, lines * depth * kind_size(work->element));
    int shift = 64 - value_bits(work);
    for (int64_t at = 0; sample->whole && panel && at < lines * depth; at++) {
        int64_t line = at / depth;
        int64_t step = at % depth;
        u64 bits = trial_random(trial);
        u64 whole = sample->is_signed ? (u64)((i64)bits >> shift) : bits >> shift;
        /* A complex right side is made of [re im; -im re]. */
        if (work->is_complex && !is_left && line % 2)
            whole = step % 2 ? sample->whole[at - depth - 1] : -sample->whole[at - depth + 1];
        bool has_speck = work->term_bits == 0 && step < 2;
        sample->whole[at] = has_speck ? 0 : whole;
        put(panel, line * sample->side.line_stride + step * sample->side.depth_stride,
            work->element, whole, has_speck);
    }
    return sample->whole && panel;
}

static bool is_right(const char *sums, Kind kind, const Sample *left, const Sample *right,
                     int64_t depth)
{
    for (int64_t at = 0; at < left->side.lines * right->side.lines; at++) {
        const u64 *a = left->whole + at / right->side.lines * depth;
        const u64 *b = right->whole + at % right->side.lines * depth;
        Triple sum = {0};
        for (int64_t step = 0; step < depth; step++)
            sum = triple_add(sum,
                             triple_product(a[step], left->is_signed, b[step], right->is_signed));
        if (kind == KIND_f64 ? ((const f64 *)sums)[at] != (f64)(i64)sum.low
                             : memcmp((const Triple *)sums + at, &sum, sizeof sum) != 0)
            return false;
    }
    return true;
}

static bool try_product(Trial *trial, const void *subject)
{
    const ProductWork *work = ((const Subject *)subject)->work;
    Kind kind = product_sum_kind(work->element);
    Sample left;
    Sample right;
    if (!make_side(trial, work, BUFFER_LEFT, &left) ||
        !make_side(trial, work, BUFFER_RIGHT, &right) ||
        !trial_buffer(trial, BUFFER_PRODUCT, LINES * right.side.lines * kind_size(kind)) ||
        !trial_upload(trial))
        return false;
    DeviceProduct product = {{left.side, right.side, (int64_t)DEPTH << work->is_complex, 1,
                              .out_pitch = right.side.lines},
                             .left = trial->buffer[BUFFER_LEFT],
                             .right = trial->buffer[BUFFER_RIGHT],
                             .out = trial->buffer[BUFFER_PRODUCT]};
    const char *sums = int8_multiply(((const Subject *)subject)->kernel, NULL, &product,
                                     &trial->chain, trial->error)
                           ? trial_download(trial, BUFFER_PRODUCT)
                           : NULL;
    trial->is_wrong = sums && !is_right(sums, kind, &left, &right, product.task.depth);
    return sums != NULL;
}

bool int8_try(const Int8Kernel *kernel, const Runtime *runtime, const ProductWork *work,
              Verdict *verdict, Error *error)
{
    const int settings[] = {work->term_bits, work->is_signed[0], work->is_signed[1],
                            work->largest.left.along_depth, work->largest.right.along_depth};
    Digest fingerprint = kernel->fingerprint;
    digest_add(&fingerprint, settings, sizeof settings);
    return trial_run(runtime, fingerprint, try_product, &(Subject){kernel, work}, verdict, error);
}
