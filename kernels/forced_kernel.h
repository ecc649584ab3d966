/* The override, for tests and timing, of the kernel for a product or for its search. */
#ifndef KERNELS_FORCED_KERNEL_H
#define KERNELS_FORCED_KERNEL_H

#include <stdlib.h>

/* NULL if the choice is free. */
static inline const char *forced_kernel(void)
{
    const char *name = getenv("GPUPROC_GEMM_KERNEL");
    return name && *name ? name : NULL;
}

#endif
