/* How a reduction's states encode values, on which its folding and its finishing must agree. */
#ifndef KERNELS_REDUCTION_ENCODING_H
#define KERNELS_REDUCTION_ENCODING_H

#include "kernels/reduction.h"

/* No array has more than 2^59 elements. */
enum { LONGEST_BITS = 59 };

static inline int apply(Expression *expression, Opcode op, int a, int b, int c)
{
    return program_apply(expression->program, op, a, b, c);
}

/* The bits of a sum of so many integers. */
static inline int sum_bits(Value element, int64_t length)
{
    if (length == LENGTH_UNKNOWN)
        return element.bits + LONGEST_BITS;
    return element.bits + (length > 1 ? 64 - __builtin_clzll((uint64_t)length - 1) : 0);
}

static inline int all_ones_if(Expression *expression, Kind kind, bool condition)
{
    return program_constant(expression->program, kind, &(uint64_t){condition ? UINT64_MAX : 0});
}

/* If so its keys are flipped, since a fold only finds the greatest. */
static inline bool seeks_least(Reducer reducer)
{
    return reducer == REDUCER_MIN || reducer == REDUCER_ARGMIN;
}

/* Turns stored bits of the result's type into a key that is as narrow, and back. */
static inline Value flip_stored(Expression *expression, const ReductionState *self, int node)
{
    static const Opcode LOAD[] = {
        [1] = OP_from_uint8, [2] = OP_from_uint16, [4] = OP_from_uint32, [8] = OP_from_int64};
    int size = dtype_size(self->dtype);
    u64 all = self->dtype == DTYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * size);
    u64 flip = dtype_kind(self->dtype) == 'i' ? all / 2 + 1 : 0;
    flip ^= seeks_least(self->rule.reducer) || self->rule.reducer == REDUCER_ALL ? all : 0;
    node = apply(expression, LOAD[size], node, 0, 0);
    if (flip)
        node = apply(expression, OP_xor_i64, node,
                     program_constant(expression->program, KIND_i64, &flip), 0);
    return expression_truncate(expression, (Value){.dtype = self->dtype, .node = node});
}

#endif
