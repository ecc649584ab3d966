/* The host's vectorised loops for sorting. They work on words: keys of 32 or 64 bits. */
#ifndef KERNELS_SORT_LOOPS_H
#define KERNELS_SORT_LOOPS_H

#include "kernels/sort/sort.h"

/* The lines that go through a network together are a multiple of this. */
enum { NETWORK_LANES = 8 };

typedef struct {
    /* Returns whether some elements are not what `decode` would make of their keys. */
    bool (*encode)(const SortRule *rule, void *words, const char *elements, int64_t count);
    /* The elements may take the place of words of their size. */
    void (*decode)(const SortRule *rule, char *elements, const void *words, int64_t count);
    /* Sorts each column of `length` rows. */
    void (*network)(void *words, int64_t length, int64_t columns);
} WordLoops;

/* The keys' range, as far as it has been cut to fit above the places in a word. */
typedef struct {
    u64 least;
    int shift; /* the low bits that were dropped */
    int bits;  /* that are left */
} KeyRange;

typedef struct {
    WordLoops narrow, wide;
    /* Puts the number of its row below each wide key, in `place_bits`. */
    KeyRange (*add_places)(u64 *words, int64_t length, int64_t columns, int place_bits);
} SortLoops;

extern const SortLoops SORT_PORTABLE_LOOPS, SORT_AVX2_LOOPS, SORT_AVX512_LOOPS;

static inline KeyRange key_range(u64 least, u64 most, int place_bits)
{
    int bits = most > least ? 64 - __builtin_clzll(most - least) : 0;
    int shift = bits + place_bits > 64 ? bits + place_bits - 64 : 0;
    return (KeyRange){least, shift, bits - shift};
}

#endif
