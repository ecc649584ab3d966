#include "core/byte_order.h"

#include <string.h>

#define SWAP(bits)                                                  \
    for (int64_t i = 0; size == (bits) / 8 && i < count; i++) {     \
        uint##bits##_t element;                                     \
        memcpy(&element, bytes + i * ((bits) / 8), sizeof element); \
        element = __builtin_bswap##bits(element);                   \
        memcpy(bytes + i * ((bits) / 8), &element, sizeof element); \
    }

__attribute__((always_inline)) static inline void swap(char *bytes, int64_t count, int size)
{
    SWAP(16)
    SWAP(32)
    SWAP(64)
}

#ifdef __x86_64__
/* The baseline has no instruction that shuffles a vector's bytes. */
__attribute__((target("avx2"))) static void swap_with_avx2(char *bytes, int64_t count, int size)
{
    swap(bytes, count, size);
}
#endif

void swap_bytes(void *elements, int64_t count, DType dtype)
{
    int size = dtype_size(dtype_part(dtype));
    count *= dtype_is_complex(dtype) ? 2 : 1;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        swap_with_avx2(elements, count, size);
        return;
    }
#endif
    swap(elements, count, size);
}
