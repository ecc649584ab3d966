#include "formats/hdf5/outline/lookup3.h"

#include <string.h>

static uint32_t rotate(uint32_t word, int bits)
{
    return word << bits | word >> (32 - bits);
}

static void add_words(uint32_t state[3], const uint8_t *data, uint64_t bytes)
{
    uint32_t word[3] = {0};
    memcpy(word, data, bytes);
    for (int i = 0; i < 3; i++)
        state[i] += word[i];
}

uint32_t lookup3(const uint8_t *data, uint64_t bytes)
{
    static const int MIXING[] = {4, 6, 8, 16, 19, 4};
    static const int FINISHING[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t seed = 0xdeadbeef + (uint32_t)bytes;
    uint32_t state[] = {seed, seed, seed};
    if (bytes == 0)
        return seed;
    for (; bytes > sizeof state; bytes -= sizeof state, data += sizeof state) {
        add_words(state, data, sizeof state);
#pragma GCC unroll 6
        for (int i = 0; i < 6; i++) {
            uint32_t *before = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *before) ^ rotate(*before, MIXING[i]);
            *before += state[(i + 1) % 3];
        }
    }
    add_words(state, data, bytes);
    for (int i = 0; i < 7; i++) {
        uint32_t before = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ before) - rotate(before, FINISHING[i]);
    }
    return state[2];
}
