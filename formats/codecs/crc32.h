/* The CRC-32 of gzip and zip. */
#ifndef FORMATS_CODECS_CRC32_H
#define FORMATS_CODECS_CRC32_H

#include <stdint.h>

/* Continues one, which starts as 0. Threads may call it at once. */
uint32_t crc32_extend(uint32_t checksum, const void *data, int64_t bytes);

#endif
