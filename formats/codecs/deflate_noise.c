#include "formats/codecs/deflate_noise.h"

#include "core/sizes.h"
#include "formats/codecs/codec.h"

#if __has_include(<isa-l/igzip_lib.h>)
#include <isa-l/igzip_lib.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW = 32 << 10,
    SHORTEST_SEGMENT = WINDOW / 2,
    LONGEST_SEGMENT = 64 << 10,
    SEGMENTS = 16
};
/* With fewer, the first would mix byte planes, and mostly be tried in vain. */
enum { FEWEST_SEGMENTS = 4 };
/* Repeats are looked for only at anchors: where three bytes mix to this value, as one in 256 do. */
enum { ANCHOR = 0xa7, ANCHOR_SPACING = 256, BLOCK = 4096, SLOTS = 1024 };
/* What a match costs beside the bits of its distance, and how far one is followed each way. */
enum { MATCH_BITS = 8, LONGEST_LOOK = 16 };
/* What zlib might have saved may be one part in so many of the output. */
enum { TOLERATED_LOSS = 25 };
/* On noise of few values, zlib up to that level saves at most one part in so many. */
enum { HIGHEST_QUICK_LEVEL = 5, NARROW_NOISE_LOSS = 33 };
/* Each segment starts without a window, and with tables of its own. */
enum { RESTART_BYTES = 64 };

static struct {
    bool loaded;
    __typeof__(isal_deflate_stateless_init) *init;
    __typeof__(isal_deflate_stateless) *deflate;
} isal;

typedef struct {
    struct isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
    const uint8_t *seen[SLOTS]; /* the last anchor of each hash */
    const uint8_t *data;
    const uint8_t *start; /* of the segment */
    int64_t crossing;     /* of what its repeats would save, the part that needs the data before */
} Deflater;

static void load(void)
{
    static const Symbol SYMBOLS[] = {{"isal_deflate_stateless_init", &isal.init},
                                     {"isal_deflate_stateless", &isal.deflate},
                                     {NULL, NULL}};
    isal.loaded = library_bind(ISAL_LIBRARY.file, SYMBOLS);
}

static int64_t count_changes(const uint8_t *in, int64_t bytes)
{
    int64_t changes = 0;
    for (int64_t i = 1; i < bytes; i++)
        changes += in[i] != in[i - 1];
    return changes;
}

/* Estimates what matches save in the bytes that this anchor stands for. */
static int savings_at(Deflater *self, const uint8_t *at, const uint8_t *end)
{
    const uint8_t **seen = &self->seen[(at[1] * 157 + at[2]) % SLOTS];
    const uint8_t *last = *seen;
    *seen = at;
    if (!last || at - last > WINDOW || memcmp(last, at, 3) != 0)
        return 0;
    int after = 3;
    while (after < min64(LONGEST_LOOK, end - at) && last[after] == at[after])
        after++;
    int before = 0;
    while (before < min64(LONGEST_LOOK, last - self->data) && last[-before - 1] == at[-before - 1])
        before++;
    int length = before + after;
    int bits = 8 * length - MATCH_BITS - (32 - __builtin_clz((unsigned)(at - last)));
    /* An anchor could stand at all of a match's bytes but the last two. */
    int saved = ANCHOR_SPACING / 8 * bits / (length - 2);
    self->crossing += last < self->start ? saved : 0;
    return saved;
}

/* Estimates the most bytes that matches would save. */
static int64_t count_savings(Deflater *self, const uint8_t *at, const uint8_t *end)
{
    int64_t savings = 0;
    for (int64_t count; (count = min64(end - at - 2, BLOCK)) > 0; at += count) {
        /* With an even factor, bytes that alternate could never mix to some values. */
        uint8_t mixed[BLOCK];
        for (int64_t i = 0; i < count; i++)
            mixed[i] = (uint8_t)(at[i] + 7 * at[i + 1] + 41 * at[i + 2]);
        const uint8_t *anchor = memchr(mixed, ANCHOR, (size_t)count);
        /* A block without any is no noise. */
        int64_t own = anchor ? 0 : count_changes(at, count);
        while (anchor && own < count) {
            own += savings_at(self, at + (anchor - mixed), end);
            anchor = memchr(anchor + 1, ANCHOR, (size_t)(mixed + count - anchor - 1));
        }
        savings += own;
    }
    return savings;
}

/* Such noise repeats by chance. It shows in that matches gained nothing over its entropy, and that
 * bytes a whole element apart agree no more often than others, so it is one byte plane. Under two
 * bits a byte, zlib's longer matches would count. */
static bool is_narrow_noise(const uint8_t *in, int64_t bytes, int64_t written)
{
    enum { STEP = 17, WIDEST_ELEMENT = 16 };
    int count[256] = {0};
    double samples = 0;
    double agreeing = 0;
    double by_chance = 0;
    for (int64_t i = WIDEST_ELEMENT; i < bytes; i += STEP) {
        samples++;
        count[in[i]]++;
        agreeing += in[i] == in[i - WIDEST_ELEMENT];
        by_chance += in[i] == in[i - WIDEST_ELEMENT + 1];
    }
    double bits = 0;
    for (int value = 0; value < 256; value++)
        bits += count[value] ? count[value] / samples * log2(samples / count[value]) : 0;
    return bits >= 2 && bits <= 6.5 && 8 * (double)written >= bits * (double)bytes &&
           agreeing <= by_chance + 5 * sqrt(by_chance);
}

/* Returns the bytes written, or -1. */
static int64_t deflate_segment(Deflater *self, const uint8_t *in, int64_t bytes, uint8_t *out)
{
    struct isal_zstream *stream = &self->stream;
    isal.init(stream);
    stream->next_in = (uint8_t *)in;
    stream->avail_in = (uint32_t)bytes;
    stream->next_out = out;
    stream->avail_out = (uint32_t)codec_bound(bytes);
    stream->level = 1;
    stream->level_buf = self->level_buffer;
    stream->level_buf_size = sizeof self->level_buffer;
    stream->flush = FULL_FLUSH;
    return isal.deflate(stream) == COMP_OK ? (int64_t)stream->total_out : -1;
}

Deflated deflate_noise(const uint8_t *in, int64_t bytes, int level, uint8_t *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Deflated done = {0};
    if (level == 0 || bytes < FEWEST_SEGMENTS * SHORTEST_SEGMENT)
        return done;
    pthread_once(&once, load);
    Deflater *self = isal.loaded ? malloc(sizeof *self) : NULL;
    if (!self)
        return done;
    memset(self->seen, 0, sizeof self->seen);
    self->data = in;
    int64_t segment = clamp64(bytes / SEGMENTS, SHORTEST_SEGMENT, LONGEST_SEGMENT);
    Deflated earlier[2] = {0}; /* `done`, one and two segments ago */
    for (int64_t loss = 0; done.taken < bytes;) {
        const uint8_t *start = in + done.taken;
        int64_t length = min64(segment, bytes - done.taken);
        int64_t written = deflate_segment(self, start, length, out + done.written);
        self->start = start;
        self->crossing = 0;
        int64_t own = min64(count_savings(self, start, start + length) + RESTART_BYTES, written);
        if (level <= HIGHEST_QUICK_LEVEL && own > written / NARROW_NOISE_LOSS &&
            is_narrow_noise(start, length, written))
            own = written / NARROW_NOISE_LOSS;
        if (written < 0 || (loss + own) * (TOLERATED_LOSS + 1) > done.written + written) {
            /* What follows will lack the window too, unless it starts that much sooner. */
            count_savings(self, start + length,
                          start + clamp64(bytes - done.taken, 0, max64(length, WINDOW)));
            if ((loss + self->crossing) * (TOLERATED_LOSS + 1) > done.written)
                done = earlier[1];
            break;
        }
        loss += own;
        earlier[1] = earlier[0];
        earlier[0] = done;
        done = (Deflated){done.taken + length, done.written + written};
    }
    free(self);
    return done;
}
#else
Deflated deflate_noise(const uint8_t *in, int64_t bytes, int level, uint8_t *out)
{
    (void)in, (void)bytes, (void)level, (void)out;
    return (Deflated){0};
}
#endif
