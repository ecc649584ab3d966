#include "kernels/host/loops.h"

#include "kernels/host/vector_unit.h"

const Loops *loops_for_this_machine(void)
{
    static const Loops *const LOOPS[VECTOR_UNITS] = {&PORTABLE_LOOPS, &AVX2_LOOPS, &AVX512_LOOPS};
    return LOOPS[vector_unit()];
}
