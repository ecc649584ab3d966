#include "formats/codecs/shuffle.h"

#include "formats/codecs/codec.h"

#include <string.h>

static inline void regroup_sized(uint8_t *restrict out, const uint8_t *restrict in, int64_t count,
                                 int64_t size, bool to_planes)
{
    if (to_planes)
        for (int64_t i = 0; i < count; i++)
            for (int64_t byte = 0; byte < size; byte++)
                out[byte * count + i] = in[i * size + byte];
    else
        for (int64_t i = 0; i < count; i++)
            for (int64_t byte = 0; byte < size; byte++)
                out[i * size + byte] = in[byte * count + i];
}

/* Each constant size lets the compiler vectorise. */
void regroup_bytes(uint8_t *restrict out, const uint8_t *restrict in, int64_t count, int64_t size,
                   bool to_planes)
{
    if (size == 1)
        memcpy(out, in, (size_t)count);
    else if (size == 2)
        regroup_sized(out, in, count, 2, to_planes);
    else if (size == 4)
        regroup_sized(out, in, count, 4, to_planes);
    else if (size == 8)
        regroup_sized(out, in, count, 8, to_planes);
    else
        regroup_sized(out, in, count, size, to_planes);
}

/* Bytes that do not make a whole element stay last. */
static int64_t shuffle_bytes(Coding coding, bool to_planes)
{
    int64_t size = coding.parameter[0];
    if (size == 0 || coding.bytes > coding.capacity)
        return CODEC_DAMAGED;
    int64_t whole = coding.bytes - coding.bytes % size;
    regroup_bytes(coding.out, coding.in, whole / size, size, to_planes);
    memcpy(coding.out + whole, coding.in + whole, (size_t)(coding.bytes - whole));
    return coding.bytes;
}

static int64_t decode(Coding coding)
{
    return shuffle_bytes(coding, false);
}

static int64_t encode(Coding coding)
{
    return shuffle_bytes(coding, true);
}

const Codec SHUFFLE_CODEC = {CODEC_SHUFFLE, "shuffle", .decode = decode, .encode = encode};
