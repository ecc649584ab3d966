/* The Makefile builds this file for AVX-512. */
#ifdef __x86_64__
#define LOOPS_NAME AVX512_FILTER_LOOPS
#define VECTOR_BYTES 64
#include "kernels/filter/loops_template.h"
#else
#include "kernels/filter/loops.h"
const FilterLoops AVX512_FILTER_LOOPS[FILTER_LOOP_TYPES] = {0};
#endif
