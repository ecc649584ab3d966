/* The Makefile builds this file for AVX-512. */
#ifdef __x86_64__
#define LOOPS_NAME AVX512_LOOPS
#define LOOPS_UNIT "AVX-512", VECTOR_BYTES, "avx512f"
#define VECTOR_BYTES 64
#include "kernels/host/loops_template.h"
#else
#include "kernels/host/loops.h"
const Loops AVX512_LOOPS = {0};
#endif
