/* The Makefile builds this file for AVX-512. */
#define LOOPS_NAME SCAN_AVX512_LOOPS
#include "kernels/scan/loops_template.h"
