#define LOOPS_NAME SCAN_PORTABLE_LOOPS
#include "kernels/scan/loops_template.h"
