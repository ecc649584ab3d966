/* The Makefile builds this file for AVX2. */
#define LOOPS_NAME SCAN_AVX2_LOOPS
#include "kernels/scan/loops_template.h"
