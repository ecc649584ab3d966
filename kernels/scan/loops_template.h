/* The body of each loops_*.c, which defines LOOPS_NAME. */
#include "core/sizes.h"
#include "kernels/scan/loops.h"

#include "kernels/cl/running_sums.cl"

/* Interleaved lines are summed side by side, in strips, unless they are few. */
enum { FEWEST_IN_STRIP = 8, STRIP = 256 };

#define OF(name) short_##name
#include "kernels/scan/kind_template.h"
#define OF(name) signed_##name
#include "kernels/scan/kind_template.h"
#define OF(name) unsigned_##name
#include "kernels/scan/kind_template.h"
#define OF(name) single_##name
#include "kernels/scan/kind_template.h"
#define OF(name) double_##name
#include "kernels/scan/kind_template.h"

const ScanLoops LOOPS_NAME = {{short_scan, signed_scan, unsigned_scan, single_scan, double_scan}};
