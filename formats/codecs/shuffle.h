/* Regroups the bytes or bits of elements into planes, and back. */
#ifndef FORMATS_CODECS_SHUFFLE_H
#define FORMATS_CODECS_SHUFFLE_H

#include <stdint.h>

/* Undoes the bit planes of `count` elements, a multiple of 8. Uses `planes` up as working memory.
 */
void unshuffle_bits(uint8_t *out, uint8_t *planes, int64_t count, int64_t size);

#endif
