#include "kernels/order/loops.h"

#include "kernels/host/vector_unit.h"

const OrderLoops *order_loops(int bytes)
{
    const OrderLoops *loops =
        vector_unit() == UNIT_PORTABLE ? PORTABLE_ORDER_LOOPS : AVX2_ORDER_LOOPS;
    return &loops[__builtin_ctz((unsigned)bytes)];
}
