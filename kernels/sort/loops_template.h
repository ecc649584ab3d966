/* The body of each loops_*.c, which defines LOOPS_NAME. */
#include "core/sizes.h"
#include "kernels/sort/loops.h"

#define CODING(Word, Bits)                                                                  \
    static bool encode_##Word##_##Bits(Word words[restrict], const Bits elements[restrict], \
                                       int64_t count, Word sign, Word infinity)             \
    {                                                                                       \
        Word lost = 0;                                                                      \
        for (int64_t i = 0; i < count; i++) {                                               \
            words[i] = sort_key_##Word(elements[i], sign, infinity);                        \
            lost |= sort_bits_##Word(words[i], sign, infinity) ^ elements[i];               \
        }                                                                                   \
        return infinity && lost;                                                            \
    }

#define DECODING(Word, Bits)                                                                 \
    static void decode_##Bits(Bits elements[], const Word words[], int64_t count, Word sign, \
                              Word infinity)                                                 \
    {                                                                                        \
        for (int64_t i = 0; i < count; i++)                                                  \
            elements[i] = (Bits)sort_bits_##Word(words[i], sign, infinity);                  \
    }

/* Batcher's merge exchange, as in Knuth's algorithm 5.2.2M. Rows in a run are compared together. */
#define NETWORK(Word)                                                                          \
    static inline void exchange_##Word(Word a[restrict], Word b[restrict], int64_t count)      \
    {                                                                                          \
        for (; count > 0; count -= NETWORK_LANES, a += NETWORK_LANES, b += NETWORK_LANES) {    \
            _Pragma("GCC unroll 1") for (int i = 0; i < NETWORK_LANES; i++)                    \
            {                                                                                  \
                Word low = a[i] < b[i] ? a[i] : b[i];                                          \
                b[i] = a[i] < b[i] ? b[i] : a[i];                                              \
                a[i] = low;                                                                    \
            }                                                                                  \
        }                                                                                      \
    }                                                                                          \
    static void network_##Word(void *data, int64_t length, int64_t columns)                    \
    {                                                                                          \
        typedef Word Own;                                                                      \
        Own *words = data;                                                                     \
        int64_t top = length > 1 ? INT64_C(1) << (63 - __builtin_clzll((u64)length - 1)) : 0;  \
        for (int64_t run = top; run > 0; run /= 2) {                                           \
            for (int64_t q = 2 * top, first = 0, distance = run; q > run;                      \
                 q /= 2, first = run, distance = q - run) {                                    \
                for (int64_t row = first; row < length - distance; row += 2 * run)             \
                    exchange_##Word(words + row * columns, words + (row + distance) * columns, \
                                    min64(run, length - distance - row) * columns);            \
            }                                                                                  \
        }                                                                                      \
    }

CODING(u32, u8)
CODING(u32, u16)
CODING(u32, u32)
CODING(u64, u8)
CODING(u64, u16)
CODING(u64, u32)
CODING(u64, u64)
DECODING(u32, u8)
DECODING(u32, u16)
DECODING(u32, u32)
DECODING(u64, u64)
NETWORK(u32)
NETWORK(u64)

static bool encode_narrow(const SortRule *rule, void *words, const char *elements, int64_t count)
{
    const void *from = elements;
    u32 sign = (u32)rule->sign;
    u32 infinity = (u32)rule->infinity;
    return rule->size == 1   ? encode_u32_u8(words, from, count, sign, 0)
           : rule->size == 2 ? encode_u32_u16(words, from, count, sign, infinity)
                             : encode_u32_u32(words, from, count, sign, infinity);
}

static bool encode_wide(const SortRule *rule, void *words, const char *elements, int64_t count)
{
    const void *from = elements;
    if (!rule->takes_pairs)
        return rule->size == 1   ? encode_u64_u8(words, from, count, rule->sign, 0)
               : rule->size == 2 ? encode_u64_u16(words, from, count, rule->sign, rule->infinity)
               : rule->size == 4 ? encode_u64_u32(words, from, count, rule->sign, rule->infinity)
                                 : encode_u64_u64(words, from, count, rule->sign, rule->infinity);
    SortRule own = *rule;
    for (int64_t i = 0; i < count; i++)
        ((u64 *)words)[i] = sort_key_at(own, elements, (u64)i);
    return false;
}

static void decode_narrow(const SortRule *rule, char *elements, const void *words, int64_t count)
{
    void *to = elements;
    if (rule->size == 1)
        decode_u8(to, words, count, (u32)rule->sign, 0);
    else if (rule->size == 2)
        decode_u16(to, words, count, (u32)rule->sign, (u32)rule->infinity);
    else
        decode_u32(to, words, count, (u32)rule->sign, (u32)rule->infinity);
}

static void decode_wide(const SortRule *rule, char *elements, const void *words, int64_t count)
{
    decode_u64((void *)elements, words, count, rule->sign, rule->infinity);
}

static KeyRange add_places(u64 *words, int64_t length, int64_t columns, int place_bits)
{
    u64 least = UINT64_MAX;
    u64 most = 0;
    for (int64_t i = 0; i < length * columns; i++) {
        least = words[i] < least ? words[i] : least;
        most = words[i] > most ? words[i] : most;
    }
    KeyRange range = key_range(least, most, place_bits);
    for (int64_t row = 0; columns == 1 && row < length; row++)
        words[row] = (words[row] - least) >> range.shift << place_bits | (u64)row;
    for (int64_t row = 0; columns > 1 && row < length; row++, words += columns)
        for (int64_t i = 0; i < columns; i++)
            words[i] = (words[i] - least) >> range.shift << place_bits | (u64)row;
    return range;
}

const SortLoops LOOPS_NAME = {{encode_narrow, decode_narrow, network_u32},
                              {encode_wide, decode_wide, network_u64},
                              add_places};
