/* The host's side of cl/tensor_ring.cl, on which the kernels for Hopper are built. */
#ifndef KERNELS_OPENCL_HOPPER_H
#define KERNELS_OPENCL_HOPPER_H

#include "core/text.h"

/* The factors of a wgmma instruction. Floats are summed as float32, and integers as int32. */
typedef enum {
    WGMMA_FLOAT16,
    WGMMA_INT8,
    WGMMA_INT8_UINT8,
    WGMMA_UINT8_INT8,
    WGMMA_UINT8
} WgmmaType;

typedef struct {
    WgmmaType type;
    int columns;                 /* of one instruction: 128 or 256 */
    int left_bytes, right_bytes; /* of one stage: multiples of 1024 */
    int stages;
    int reading_warps; /* how many release each stage */
} Ring;

/* Appends cl/tensor_ring.cl and its definitions. The source must have defined INLINE. */
void add_ring_source(Text *source, const Ring *ring);

/* The BinaryPatch that a program with that source needs. */
void uncover_wgmma(Text *ptx);

#endif
