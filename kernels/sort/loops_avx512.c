/* The Makefile builds this file for AVX-512. */
#define LOOPS_NAME SORT_AVX512_LOOPS
#include "kernels/sort/loops_template.h"
