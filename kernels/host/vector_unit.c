#include "kernels/host/vector_unit.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

VectorUnit vector_unit(void)
{
#ifdef __x86_64__
    const char *limit = getenv("GPUPROC_SIMD");
    limit = limit ? limit : "";
    if (strcmp(limit, "portable") == 0 || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma"))
        return UNIT_PORTABLE;
    bool has_avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
    return has_avx512 && strcmp(limit, "avx2") != 0 ? UNIT_AVX512 : UNIT_AVX2;
#else
    return UNIT_PORTABLE;
#endif
}
