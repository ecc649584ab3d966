#include "formats/safetensors/short_floats.h"

#include "core/float16.h"
#include "formats/files/section.h"

#include <string.h>

enum { BLOCK = 2048 };

typedef struct {
    Section base;
    int64_t offset;
    ShortFloat type;
    float value[256]; /* of each byte, for a type of one */
} ShortFloats;

const char *short_float_name(ShortFloat type)
{
    static const char *const NAMES[] = {NULL, "bfloat16", "float8_e4m3fn", "float8_e5m2"};
    return NAMES[type];
}

/* E5M2 is the upper half of a float16. E4M3 fits into one with its exponent 8 too low, and has a
 * single NaN in place of the infinities. */
static float byte_value(ShortFloat type, int bits)
{
    if (type == FLOAT8_E5M2)
        return (float)float16_value((uint16_t)(bits << 8));
    uint16_t half = (uint16_t)((bits & 0x80) << 8 | (bits & 0x7f) << 7);
    return (bits & 0x7f) == 0x7f ? NAN : (float)(float16_value(half) * 256);
}

static void widen_bfloat16(char *restrict out, const uint16_t *restrict in, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(out + 4 * i, &(uint32_t){(uint32_t)in[i] << 16}, 4);
}

static bool read_floats(Section *section, void *data, int64_t bytes, int64_t offset, Error *error)
{
    const ShortFloats *self = (const ShortFloats *)section;
    int64_t size = self->type == BFLOAT16 ? 2 : 1;
    int64_t total = bytes / 4;
    /* They go at the end of `data`, where widening reaches them before it overwrites them. */
    char *stored = (char *)data + bytes - total * size;
    if (!input_read_at(section->file, stored, total * size, self->offset + offset / 4 * size,
                       error))
        return false;
    for (int64_t at = 0; at < total; at += BLOCK) {
        int64_t count = min64(BLOCK, total - at);
        char *out = (char *)data + 4 * at;
        uint16_t copy[BLOCK];
        memcpy(copy, stored + at * size, (size_t)(count * size));
        if (self->type == BFLOAT16)
            widen_bfloat16(out, copy, count);
        else
            for (int64_t i = 0; i < count; i++)
                memcpy(out + 4 * i, &self->value[((const uint8_t *)copy)[i]], 4);
    }
    return true;
}

Input *short_floats_open(Input *file, int64_t offset, int64_t count, ShortFloat type,
                         const char *label, Error *error)
{
    static const SectionOps OPS = {.read = read_floats};
    ShortFloats *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    *self = (ShortFloats){{&OPS, file, label, .bytes = 4 * count}, offset, .type = type};
    for (int bits = 0; type != BFLOAT16 && bits < COUNT_OF(self->value); bits++)
        self->value[bits] = byte_value(type, bits);
    return input_open_section(&self->base, error);
}
