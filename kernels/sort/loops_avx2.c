/* The Makefile builds this file for AVX2. */
#define LOOPS_NAME SORT_AVX2_LOOPS
#include "kernels/sort/loops_template.h"
