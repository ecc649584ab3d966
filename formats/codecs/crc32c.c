/* Castagnoli's checksum, stored after the data, through ISA-L. */
#include "formats/codecs/codec.h"

#include <string.h>

const Library ISAL_LIBRARY = {"ISA-L", "libisal.so.2", "libisal2", NULL};

static unsigned (*crc32_iscsi)(const uint8_t *data, int bytes, unsigned state);

static bool load(const unsigned *parameter)
{
    (void)parameter;
    static const Symbol SYMBOLS[] = {{"crc32_iscsi", &crc32_iscsi}, {NULL, NULL}};
    return crc32_iscsi || library_bind(ISAL_LIBRARY.file, SYMBOLS);
}

uint32_t crc32c_add(uint32_t sum, const void *data, int64_t bytes)
{
    return ~crc32_iscsi(data, (int)bytes, ~sum);
}

static int64_t decode(Coding coding)
{
    uint32_t stored;
    int64_t bytes = coding.bytes - (int64_t)sizeof stored;
    if (bytes < 0 || bytes > coding.capacity)
        return CODEC_DAMAGED;
    memcpy(&stored, coding.in + bytes, sizeof stored);
    memcpy(coding.out, coding.in, (size_t)bytes);
    return stored == crc32c_add(0, coding.in, bytes) ? bytes : CODEC_WRONG_CHECKSUM;
}

const Codec CRC32C_CODEC = {.name = "crc32c", .load = load, .decode = decode};
