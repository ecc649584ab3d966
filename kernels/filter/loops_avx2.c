/* The Makefile builds this file for AVX2. */
#ifdef __x86_64__
#define LOOPS_NAME AVX2_FILTER_LOOPS
#define VECTOR_BYTES 32
#include "kernels/filter/loops_template.h"
#else
#include "kernels/filter/loops.h"
const FilterLoops AVX2_FILTER_LOOPS[FILTER_LOOP_TYPES] = {0};
#endif
