/* The host's side of cl/order_keys.cl. */
#ifndef KERNELS_ORDER_KEYS_H
#define KERNELS_ORDER_KEYS_H

#include "core/dtype.h"
#include "kernels/arithmetic.h"

/* After the types that it uses. */
#include "kernels/cl/order_keys.cl"

extern const char cl_order_keys[];

/* For any real type. One without a sign, such as a sort's pairs, is its own key. */
static inline KeyRule key_rule(DType dtype)
{
    int bytes = dtype_size(dtype);
    if (!dtype_is_float(dtype) && dtype_kind(dtype) != 'i')
        return (KeyRule){.bytes = (u64)bytes};
    u64 sign = (u64)1 << (8 * bytes - 1);
    int significand = bytes == 2 ? 10 : bytes == 4 ? 23 : 52;
    if (!dtype_is_float(dtype))
        return (KeyRule){.flip = sign, .bytes = (u64)bytes};
    return (KeyRule){sign, sign - 1, (sign - 1) >> significand << significand, (u64)bytes};
}

#endif
