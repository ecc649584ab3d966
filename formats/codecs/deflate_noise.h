/* ISA-L deflates ten times faster than zlib, and stores what will not compress; but it misses many
 * repeats. So it takes only the start of the data, as long as that has few: the low byte planes of
 * shuffled numbers, and constant stretches. */
#ifndef FORMATS_CODECS_DEFLATE_NOISE_H
#define FORMATS_CODECS_DEFLATE_NOISE_H

#include <stdint.h>

typedef struct {
    int64_t taken, written;
} Deflated;

/* Writes raw deflate blocks, none of them final, that end on a byte and are within a few percent of
 * zlib's size at that level. Takes nothing without ISA-L. `out` has room for codec_bound. */
Deflated deflate_noise(const uint8_t *in, int64_t bytes, int level, uint8_t *out);

#endif
