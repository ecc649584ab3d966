#define LOOPS_NAME SORT_PORTABLE_LOOPS
#include "kernels/sort/loops_template.h"
