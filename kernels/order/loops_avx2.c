/* The Makefile builds this file for AVX2. */
#ifdef __x86_64__
#define LOOPS_NAME AVX2_ORDER_LOOPS
#include "kernels/order/loops_template.h"
#else
#include "kernels/order/loops.h"
const OrderLoops AVX2_ORDER_LOOPS[KEY_WIDTHS] = {0};
#endif
