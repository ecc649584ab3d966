#define LOOPS_NAME PORTABLE_FILTER_LOOPS
#define VECTOR_BYTES 16
#include "kernels/filter/loops_template.h"
