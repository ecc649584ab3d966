/* Which engines have a filter for searching products. */
#ifndef KERNELS_SEARCH_FILTERS_H
#define KERNELS_SEARCH_FILTERS_H

#include "kernels/engine.h"
#include "kernels/opencl/devices.h"

/* GPUPROC_GEMM_KERNEL overrides the choice, with the names of the float32 tensor kernels. */
Searching device_searching(const Device *device);

/* It overrides this too, with "int16". */
Searching host_searching(void);

#endif
