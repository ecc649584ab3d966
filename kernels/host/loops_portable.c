#define LOOPS_NAME PORTABLE_LOOPS
#define LOOPS_UNIT "portable", 0, NULL
#define VECTOR_BYTES 16
#include "kernels/host/loops_template.h"
