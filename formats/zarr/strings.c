/* Reads strings along one axis, which may be its coordinates. */
#include "core/sizes.h"
#include "formats/zarr/chunk_input.h"

#include <stdlib.h>
#include <string.h>

/* A chunk of strings does not say how long it is decoded, so it gets so much room. */
enum { MOST_CHUNK_BYTES = 8 << 20 };

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static void add_utf8(Text *text, uint32_t code)
{
    static const uint8_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    code = code > 0x10ffff ? 0xfffd : code;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(LEADS[more] | code >> 6 * more)};
    for (int i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3f));
    text_add_bytes(text, bytes, (size_t)more + 1);
}

static void add_string(Text *strings, const ChunkLayout *layout, const uint8_t *data, size_t bytes)
{
    if (layout->string_kind != STRINGS_UTF32)
        text_add_bytes(strings, data, strnlen((const char *)data, bytes));
    for (size_t at = 0; layout->string_kind == STRINGS_UTF32 && at + 4 <= bytes; at += 4) {
        uint32_t code = word_at(data + at);
        if (code == 0)
            break;
        add_utf8(strings, layout->is_big_endian ? __builtin_bswap32(code) : code);
    }
    text_add_bytes(strings, "", 1);
}

/* Finds where each string starts, and where the last ends. If they vary in length, the chunk begins
 * with their count, and each with its length. */
static bool find_starts(const ChunkLayout *layout, const uint8_t *chunk, int64_t bytes,
                        int64_t count, uint32_t *start)
{
    bool varies = layout->string_kind == STRINGS_VARIABLE;
    int64_t at = varies ? 4 : 0;
    if (varies && (bytes < 4 || word_at(chunk) != count))
        return false;
    for (int64_t i = 0; i < count; i++) {
        start[i] = (uint32_t)at;
        if (varies && at + 4 > bytes)
            return false;
        at += varies ? 4 + (int64_t)word_at(chunk + at) : layout->string_bytes;
        if (at > bytes)
            return false;
    }
    start[count] = (uint32_t)at;
    return at == bytes;
}

typedef struct {
    const ZarrNode *node;
    ChunkStore *store;
    uint8_t *buffer[2];
    uint32_t *start;
} StringReader;

static bool fail_chunk(const ZarrNode *node, Error *error)
{
    return fail(error, ERROR_DATA, "%s: a chunk of its strings is damaged, or holds over %s",
                node->folder, size_text(MOST_CHUNK_BYTES).text);
}

/* Adds the strings of a stretch that lies within the chunk at `origin`. */
static bool add_from_chunk(StringReader *self, int64_t origin, Stretch stretch, Text *strings,
                           Error *error)
{
    const ChunkLayout *layout = &self->node->layout;
    int64_t bytes = self->store->ops->get(self->store, &origin, self->buffer[0], MOST_CHUNK_BYTES,
                                          &(uint32_t){0}, error);
    for (int64_t i = 0; bytes == CHUNK_ABSENT && i < stretch.count; i++)
        text_add_bytes(strings, "", 1);
    if (bytes < 0)
        return bytes == CHUNK_ABSENT;
    bytes = bytes > MOST_CHUNK_BYTES
                ? CODEC_DAMAGED
                : chain_decode(&self->store->chain, 0, self->buffer, bytes, MOST_CHUNK_BYTES);
    if (bytes == CODEC_NO_MEMORY)
        return fail_no_memory(error);
    if (bytes < 0 || !find_starts(layout, self->buffer[0], bytes,
                                  shape_elements(&self->node->base.chunks), self->start))
        return fail_chunk(self->node, error);
    uint32_t prefix = layout->string_kind == STRINGS_VARIABLE ? 4 : 0;
    for (int64_t i = 0; i < stretch.count; i++) {
        const uint32_t *own = &self->start[stretch.first + i * stretch.step];
        add_string(strings, layout, self->buffer[0] + own[0] + prefix, own[1] - own[0] - prefix);
    }
    return true;
}

bool zarr_read_strings(Variable *variable, Stretch *stretch, Text *strings, Error *error)
{
    StringReader self = {.node = (const ZarrNode *)variable};
    if (!(self.store = zarr_chunk_input_open(self.node, self.node->folder, error)))
        return false;
    int64_t length = shape_elements(&variable->chunks);
    bool done = (length <= MOST_CHUNK_BYTES / 4 || fail_chunk(self.node, error)) &&
                (self.buffer[0] = allocate(MOST_CHUNK_BYTES, error)) &&
                (self.buffer[1] = allocate(MOST_CHUNK_BYTES, error)) &&
                (self.start = allocate((size_t)(length + 1) * sizeof *self.start, error));
    int64_t taken = 0;
    while (done && taken < stretch->count && strings->length < MIB) {
        Stretch rest = {stretch->first + taken * stretch->step, stretch->step,
                        stretch->count - taken};
        int64_t origin = rest.first - rest.first % length;
        Stretch within = stretch_within(rest, origin, length, &(int64_t){0});
        done = add_from_chunk(&self, origin, within, strings, error) &&
               (!strings->failed || fail_no_memory(error));
        taken += within.count;
    }
    stretch->count = taken;
    free(self.start);
    free(self.buffer[1]);
    free(self.buffer[0]);
    self.store->ops->close(self.store);
    return done;
}
