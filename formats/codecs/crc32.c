#include "formats/codecs/crc32.h"

#include "formats/codecs/codec.h"

#include <pthread.h>
#include <zlib.h>

/* libdeflate's is several times as fast as zlib's. */
static uint32_t (*fast_crc32)(uint32_t checksum, const void *data, size_t bytes);

static void bind_fast(void)
{
    library_bind(DEFLATE_LIBRARY.file, (Symbol[]){{"libdeflate_crc32", &fast_crc32}, {NULL, NULL}});
}

uint32_t crc32_extend(uint32_t checksum, const void *data, int64_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_fast);
    return fast_crc32 ? fast_crc32(checksum, data, (size_t)bytes)
                      : (uint32_t)crc32_z(checksum, data, (size_t)bytes);
}
