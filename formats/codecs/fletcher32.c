/* HDF5's checksum: two running sums of big-endian 16-bit words, stored after the data. */
#include "core/sizes.h"
#include "formats/codecs/codec.h"

#include <string.h>

enum { CHECKSUM_BYTES = 4, BYTES_PER_FOLD = 1 << 20 };

/* Carries go back in at the bottom, so only a sum of zeros is 0. */
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % UINT16_MAX + 1 : 0;
}

static uint32_t checksum(const uint8_t *data, int64_t bytes)
{
    uint64_t first = 0;
    uint64_t second = 0;
    for (int64_t at = 0; at < bytes;) {
        for (int64_t end = min64(at + BYTES_PER_FOLD, bytes); at < end; at += 2) {
            first += (uint64_t)data[at] << 8 | (at + 1 < bytes ? data[at + 1] : 0);
            second += first;
        }
        first = fold(first);
        second = fold(second);
    }
    return (uint32_t)(second << 16 | first);
}

static int64_t decode(Coding coding)
{
    int64_t bytes = coding.bytes - CHECKSUM_BYTES;
    if (bytes < 0 || bytes > coding.capacity)
        return CODEC_DAMAGED;
    uint32_t stored;
    memcpy(&stored, coding.in + bytes, sizeof stored);
    uint32_t sum = checksum(coding.in, bytes);
    /* Early releases of HDF5 summed little-endian words. */
    uint32_t old_sum = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff);
    memcpy(coding.out, coding.in, (size_t)bytes);
    return stored == sum || stored == old_sum ? bytes : CODEC_WRONG_CHECKSUM;
}

static int64_t encode(Coding coding)
{
    uint32_t sum = checksum(coding.in, coding.bytes);
    memcpy(coding.out, coding.in, (size_t)coding.bytes);
    memcpy(coding.out + coding.bytes, &sum, sizeof sum);
    return coding.bytes + CHECKSUM_BYTES;
}

const Codec FLETCHER32_CODEC = {CODEC_FLETCHER32, "fletcher32", .decode = decode, .encode = encode};
