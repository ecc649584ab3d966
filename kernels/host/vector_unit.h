/* Inner loops are built once for each kind of vector unit, and picked at run time. The Makefile
 * gives a folder's loops_portable.c, loops_avx2.c and loops_avx512.c their flags. */
#ifndef KERNELS_HOST_VECTOR_UNIT_H
#define KERNELS_HOST_VECTOR_UNIT_H

typedef enum { UNIT_PORTABLE, UNIT_AVX2, UNIT_AVX512, VECTOR_UNITS } VectorUnit;

/* The widest that this processor runs and GPUPROC_SIMD allows. */
VectorUnit vector_unit(void);

#endif
