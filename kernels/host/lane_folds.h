/* The loops of LaneFolds. Part of loops_template.h. */
#ifndef KERNELS_HOST_LANE_FOLDS_H
#define KERNELS_HOST_LANE_FOLDS_H

#include "kernels/host/loops.h"

#include <stdlib.h>

_Static_assert(MAX_LANE_BLOCK < 1 << 16, "an index must fit 16 bits, and a sum of those 32");

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SUM_RUN_LOOP(L, Sum)                                               \
    static Wide sum_run_##L(const void *values, int count, u64 flip)       \
    {                                                                      \
        const L *a = values;                                               \
        Sum low = 0;                                                       \
        Sum high = 0;                                                      \
        for (int i = 0; i < count; i++) {                                  \
            low += (u32)(L)(a[i] ^ (L)flip);                               \
            high += (Sum)((u64)(L)(a[i] ^ (L)flip) >> 32);                 \
        }                                                                  \
        Wide shifted = make_wide((u64)high << 32, (i64)((u64)high >> 32)); \
        return add_wide(NULL, make_wide(low, 0), shifted);                 \
    }

/* A maximum may take a value twice, so the last stretch overlaps the one before it. */
#define MAX_RUN_LOOP(L, bytes)                                                  \
    static u64 max_run_##L(const void *values, int count, u64 flip)             \
    {                                                                           \
        enum { STRETCH = (bytes) / sizeof(L) };                                 \
        const L *a = values;                                                    \
        L lane[STRETCH] = {0};                                                  \
        for (int at = 0; count >= STRETCH && at < count; at += STRETCH) {       \
            const L *own = a + (at + STRETCH < count ? at : count - STRETCH);   \
            _Pragma("GCC unroll 4") for (int i = 0; i < STRETCH; i++) lane[i] = \
                (L)(own[i] ^ (L)flip) > lane[i] ? own[i] ^ (L)flip : lane[i];   \
        }                                                                       \
        for (int i = 0; count < STRETCH && i < count; i++)                      \
            lane[i] = a[i] ^ (L)flip;                                           \
        L most = 0;                                                             \
        _Pragma("GCC unroll 4") for (int i = 0; i < STRETCH; i++) most =        \
            lane[i] > most ? lane[i] : most;                                    \
        return most;                                                            \
    }

#define FIND_LOOP(L)                                               \
    static int find_##L(const void *values, int count, u64 wanted) \
    {                                                              \
        enum { STRETCH = 32 };                                     \
        const L *a = values;                                       \
        int at = 0;                                                \
        for (; at + STRETCH < count; at += STRETCH) {              \
            L found = 0;                                           \
            for (int i = 0; i < STRETCH; i++)                      \
                found |= (L)(a[at + i] == (L)wanted ? -1 : 0);     \
            if (found)                                             \
                break;                                             \
        }                                                          \
        while (at < count && a[at] != (L)wanted)                   \
            at++;                                                  \
        return at;                                                 \
    }

#define COLUMN_LOOP(name, L, Lane, taken, combined)                                       \
    static void name(void *lanes, const void *values, int width, int first_row, int rows, \
                     u64 bits)                                                            \
    {                                                                                     \
        Lane *restrict lane = lanes;                                                      \
        const L *a = values;                                                              \
        L flip = (L)bits;                                                                 \
        for (int row = first_row; row < first_row + rows; row++, a += width)              \
            for (int i = 0; i < width; i++) {                                             \
                Lane key = (L)(a[i] ^ flip);                                              \
                key = (Lane)(taken);                                                      \
                lane[i] = (Lane)(combined);                                               \
            }                                                                             \
    }
#define COLUMN_LOOPS(L, Twice)                                                \
    COLUMN_LOOP(sum_columns_##L, L, Twice, key - flip, lane[i] + key)         \
    COLUMN_LOOP(max_columns_##L, L, L, key, key > lane[i] ? key : lane[i])    \
    COLUMN_LOOP(argmax_columns_##L, L, Twice, key << 8 * sizeof(L) | (L)~row, \
                key > lane[i] ? key : lane[i])
/* NOLINTEND(bugprone-macro-parentheses) */

/* Vector units have an instruction that adds up the distances between bytes. Compilers use it only
 * if they cannot see that one side is zeros. */
static const u8 ZERO_BYTES[MAX_LANE_BLOCK];
static const u8 *volatile const HIDDEN_ZEROS = ZERO_BYTES;

static Wide sum_run_u8(const void *values, int count, u64 flip)
{
    const u8 *a = values;
    const u8 *zero = HIDDEN_ZEROS;
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += abs((u8)(a[i] ^ (u8)flip) - zero[i]);
    return make_wide((u64)sum, 0);
}

static int find_u8(const void *values, int count, u64 wanted)
{
    const u8 *found = memchr(values, (u8)wanted, (size_t)count);
    return found ? (int)(found - (const u8 *)values) : count;
}

static void sum_columns_u64(States states, const void *values, const void *flip, int width,
                            int rows)
{
    u64 *restrict low = states.first;
    u64 *restrict high = low + states.plane;
    const u64 *a = values;
    u64 sign = *(const u64 *)flip;
    for (int row = 0; row < rows; row++, a += width) {
        for (int i = 0; i < width; i++) {
            low[i] += a[i];
            high[i] += (low[i] < a[i]) - ((a[i] & sign) >> 63);
        }
    }
}

/* The states hold the keys of key_wide and second_key_wide, for integers that are not negative. */
static void max_columns_u64(States states, const void *values, const void *flip, int width,
                            int rows)
{
    u64 *restrict first = states.first;
    u64 *restrict second = first + states.plane;
    const u64 *a = values;
    u64 bits = *(const u64 *)flip;
    for (int row = 0; row < rows; row++, a += width) {
        for (int i = 0; i < width; i++) {
            u64 most = first[i] ? (first[i] - (TOP_BIT >> 1)) << 1 | second[i] >> 63 : 0;
            most = (a[i] ^ bits) > most ? a[i] ^ bits : most;
            first[i] = (most >> 1) + (TOP_BIT >> 1);
            second[i] = most << 63;
        }
    }
}

SUM_RUN_LOOP(u16, u32)
SUM_RUN_LOOP(u32, u64)
SUM_RUN_LOOP(u64, u64)
MAX_RUN_LOOP(u8, 32)
MAX_RUN_LOOP(u16, 64)
MAX_RUN_LOOP(u32, 64)
MAX_RUN_LOOP(u64, 128)
FIND_LOOP(u16)
FIND_LOOP(u32)
FIND_LOOP(u64)
COLUMN_LOOPS(u8, u16)
COLUMN_LOOPS(u16, u32)
COLUMN_LOOPS(u32, u64)

/* clang-format off */
#define RUN_ROW(L) sum_run_##L, max_run_##L, find_##L
#define COLUMN_ROW(L) {NULL, sum_columns_##L, max_columns_##L, argmax_columns_##L}
#define LANE_FOLD_ROWS                                               \
    {RUN_ROW(u8), COLUMN_ROW(u8)}, {RUN_ROW(u16), COLUMN_ROW(u16)}, \
    {RUN_ROW(u32), COLUMN_ROW(u32)}, {RUN_ROW(u64), {NULL}}
/* clang-format on */

#endif
