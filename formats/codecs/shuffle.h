/* Regroups the bytes or bits of elements into planes, and back. */
#ifndef FORMATS_CODECS_SHUFFLE_H
#define FORMATS_CODECS_SHUFFLE_H

#include <stdbool.h>
#include <stdint.h>

void regroup_bytes(uint8_t *restrict out, const uint8_t *restrict in, int64_t count, int64_t size,
                   bool to_planes);

/* These make and undo the bit planes of `count` elements, a multiple of 8. `spare` is as large. */
void shuffle_bits(uint8_t *planes, const uint8_t *in, uint8_t *spare, int64_t count, int64_t size);
void unshuffle_bits(uint8_t *out, const uint8_t *planes, uint8_t *spare, int64_t count,
                    int64_t size);

#endif
