/* The host's loops for running sums. */
#ifndef KERNELS_SCAN_LOOPS_H
#define KERNELS_SCAN_LOOPS_H

#include "kernels/scan/scan.h"

typedef struct {
    AxisLines lines;
    int64_t origin; /* the position of each line's first element */
    bool has_segments;
    void *results;
    const void *elements;
    void *carry; /* each line's sum, and then with segments each line's base; or NULL */
} ScanBlock;

typedef struct {
    void (*scan[SCAN_KINDS])(const ScanBlock *block);
} ScanLoops;

extern const ScanLoops SCAN_PORTABLE_LOOPS, SCAN_AVX2_LOOPS, SCAN_AVX512_LOOPS;

#endif
