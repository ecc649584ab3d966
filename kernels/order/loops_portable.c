#define LOOPS_NAME PORTABLE_ORDER_LOOPS
#include "kernels/order/loops_template.h"
