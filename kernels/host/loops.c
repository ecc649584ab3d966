#include "kernels/host/loops.h"

#include <stdlib.h>

const Loops *loops_for_this_machine(void)
{
#ifdef __x86_64__
    const char *limit = getenv("GPUPROC_SIMD");
    limit = limit ? limit : "";
    if (strcmp(limit, "portable") == 0 || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma"))
        return &PORTABLE_LOOPS;
    bool has_avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
    return has_avx512 && strcmp(limit, "avx2") != 0 ? &AVX512_LOOPS : &AVX2_LOOPS;
#else
    return &PORTABLE_LOOPS;
#endif
}
