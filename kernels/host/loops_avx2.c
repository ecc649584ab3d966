/* The Makefile builds this file for AVX2. */
#ifdef __x86_64__
#define LOOPS_NAME AVX2_LOOPS
#define LOOPS_UNIT "AVX2", VECTOR_BYTES, "avx2"
#define VECTOR_BYTES 32
#include "kernels/host/loops_template.h"
#else
#include "kernels/host/loops.h"
const Loops AVX2_LOOPS = {0};
#endif
