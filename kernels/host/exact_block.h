/* The exact sum of a block, in loops that vectorise. Part of loops_template.h.
 *
 * Each product is first written as one float64, or as two with a fused multiply-add. Adding
 * 1.5 * 2^k to a number of at most 2^(k-1) rounds it to a multiple of 2^(k-52), which the sum's
 * bits hold as an integer; those are added up, and what the rounding left goes round again with a
 * lower k. Most data takes two rounds. A block that this cannot serve is added element by element.
 */
#ifndef KERNELS_HOST_EXACT_BLOCK_H
#define KERNELS_HOST_EXACT_BLOCK_H

#include "kernels/host/loops.h"

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

_Static_assert(MAX_BLOCK <= 1 << 11, "a block of 52-bit integers must add up in 64 bits");

static inline u32 high_magnitude(f64 a)
{
    return (u32)(bits_of_f64(a) >> 32) & 0x7fffffff;
}

/* The least k for which no value exceeds 2^(k-1), or more than EXPONENT_BIAS if one is not finite.
 */
static int first_scale(const f64 *values, int count)
{
    u32 top = 0;
    for (int i = 0; i < count; i++)
        top = high_magnitude(values[i]) > top ? high_magnitude(values[i]) : top;
    return (int)(top >> 20) - EXPONENT_BIAS + 2;
}

/* Adds the values, which it uses up. They are multiples of 2^unit_exponent. */
static void extract(i64 *sum, int unit_exponent, f64 *values, int count, int k)
{
    int lowest = unit_exponent + FRACTION_BITS;
    lowest = lowest < 1 - EXPONENT_BIAS ? 1 - EXPONENT_BIAS : lowest;
    for (u64 left = 1; left << 1 != 0; k -= FRACTION_BITS) {
        k = k < lowest ? lowest : k;
        u64 offset_bits = (u64)(k + EXPONENT_BIAS) << FRACTION_BITS | (u64)1 << (FRACTION_BITS - 1);
        f64 offset = f64_from_bits(offset_bits);
        u64 total = -offset_bits * (u64)count;
        left = 0;
        for (int i = 0; i < count; i++) {
            f64 rounded = values[i] + offset;
            total += bits_of_f64(rounded);
            values[i] -= rounded - offset;
            left |= bits_of_f64(values[i]);
        }
        Unpacked scale = {1, (u32)(k - FRACTION_BITS - unit_exponent), 0};
        sum_add_product(sum, unpack_i64((i64)total), scale);
    }
}

/* The block's values as float64, in place or in `spare`; NULL if that would round some. */
static const f64 *as_float64(Block block, f64 *restrict spare, int count)
{
    static const f64 OFFSET = 0x1.8p52;
    if (block.kind == KIND_f32) {
        for (int i = 0; i < count; i++)
            spare[i] = (f64)((const f32 *)block.values)[i];
        return spare;
    }
    if (block.kind != KIND_i64)
        return block.kind == KIND_f64 ? block.values : NULL;
    u64 beyond = 0;
    for (int i = 0; i < count; i++) {
        u64 bits = ((const u64 *)block.values)[i] + bits_of_f64(OFFSET);
        beyond |= bits ^ bits_of_f64(OFFSET);
        spare[i] = f64_from_bits(bits) - OFFSET;
    }
    return beyond >> FRACTION_BITS ? NULL : spare;
}

/* Writes each product as high + low. False if one is so small that `low` could underflow. */
static bool split_products(const f64 *a, const f64 *b, f64 *restrict high, f64 *restrict low,
                           int count)
{
    u64 tiny = 0;
    for (int i = 0; i < count; i++) {
        high[i] = a[i] * b[i];
        low[i] = fma(a[i], b[i], -high[i]);
        f64 smaller = fabs(a[i]) < fabs(b[i]) ? fabs(a[i]) : fabs(b[i]);
        tiny |= bits_of_f64(fabs(high[i]) < 0x1p-960 ? smaller : 0);
    }
    return tiny == 0;
}

static bool sum_by_rounds(i64 *sum, int unit_exponent, Block a, Block b, int count)
{
    _Alignas(64) f64 high[MAX_BLOCK];
    _Alignas(64) f64 low[MAX_BLOCK];
    _Alignas(64) f64 spare[2][MAX_BLOCK];
    bool has_low = false;
    if (b.values && a.kind == KIND_f32 && b.kind == KIND_f32) {
        for (int i = 0; i < count; i++)
            high[i] = (f64)((const f32 *)a.values)[i] * (f64)((const f32 *)b.values)[i];
    } else if (b.values) {
        const f64 *x = as_float64(a, spare[0], count);
        const f64 *y = as_float64(b, spare[1], count);
        has_low = x && y && split_products(x, y, high, low, count);
        if (!has_low)
            return false;
    } else {
        const f64 *x = as_float64(a, high, count);
        if (!x)
            return false;
        if (x != high)
            memcpy(high, x, (size_t)count * sizeof *x);
    }
    int k = first_scale(high, count);
    if (k >= EXPONENT_BIAS)
        return false;
    extract(sum, unit_exponent, high, count, k);
    if (has_low)
        extract(sum, unit_exponent, low, count, k - FRACTION_BITS);
    return true;
}

static inline Unpacked unpack_element(Block block, int i)
{
    if (!block.values)
        return unpack_i64(1);
    if (block.kind == KIND_f32 || block.kind == KIND_f64)
        return block.kind == KIND_f32 ? unpack_f32(((const f32 *)block.values)[i])
                                      : unpack_f64(((const f64 *)block.values)[i]);
    return block.kind == KIND_i64 ? unpack_i64(((const i64 *)block.values)[i])
                                  : unpack_Wide(((const Wide *)block.values)[i]);
}

/* Each half of the low words, and the signs, add up within 64 bits. The integers must be exact. */
static void sum_wide_integers(i64 *sum, const Wide *values, int count)
{
    i64 part[3] = {0};
    for (int i = 0; i < count; i++) {
        part[0] += (u32)values[i].low;
        part[1] += (i64)(values[i].low >> 32);
        part[2] += values[i].high;
    }
    for (u32 i = 0; i < 3; i++)
        sum_add_product(sum, unpack_i64(part[i]), (Unpacked){1, 32 * i, 0});
}

static void sum_exactly(i64 *sum, int unit_exponent, Block a, Block b, int count)
{
    if (a.kind == KIND_Wide && !b.values) {
        sum_wide_integers(sum, a.values, count);
        return;
    }
    if (sum[SUM_NANS] > 0 || sum_by_rounds(sum, unit_exponent, a, b, count))
        return;
    for (int i = 0; i < count; i++)
        sum_add_product(sum, unpack_element(a, i), unpack_element(b, i));
}

#endif
