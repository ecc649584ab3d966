#include "formats/zarr/filters.h"

#include "core/strided.h"
#include "formats/zarr/node.h"

#include <string.h>

static int64_t transpose(Coding coding)
{
    const Transposition *transposition = coding.context;
    const Shape *chunks = &transposition->chunks;
    int size = transposition->element_size;
    if (coding.bytes != shape_elements(chunks) * size || coding.bytes > coding.capacity)
        return CODEC_DAMAGED;
    int64_t dense[MAX_RANK];
    int64_t stored[MAX_RANK];
    shape_strides(chunks, dense);
    int64_t stride = 1;
    for (int place = chunks->rank - 1; place >= 0; place--) {
        stored[transposition->order[place]] = stride;
        stride *= chunks->dim[transposition->order[place]];
    }
    strided_copy(&(Strided){(char *)coding.out, chunks, dense, size},
                 &(Strided){(char *)coding.in, chunks, stored, size});
    return coding.bytes;
}

const Codec TRANSPOSE_CODEC = {.name = "transpose", .decode = transpose};

/* Integers wrap, as in NumPy. */
#define DEFINE_RUNNING_SUM(name, Type)                                       \
    static void name(Coding coding)                                          \
    {                                                                        \
        Type sum = 0;                                                        \
        for (int64_t at = 0; at < coding.bytes; at += (int64_t)sizeof sum) { \
            Type difference;                                                 \
            memcpy(&difference, coding.in + at, sizeof sum);                 \
            sum = at > 0 ? (Type)(sum + difference) : difference;            \
            memcpy(coding.out + at, &sum, sizeof sum);                       \
        }                                                                    \
    }

DEFINE_RUNNING_SUM(sum_8, uint8_t)
DEFINE_RUNNING_SUM(sum_16, uint16_t)
DEFINE_RUNNING_SUM(sum_32, uint32_t)
DEFINE_RUNNING_SUM(sum_64, uint64_t)
DEFINE_RUNNING_SUM(sum_floats, float)
DEFINE_RUNNING_SUM(sum_doubles, double)

static int64_t undo_delta(Coding coding)
{
    static void (*const INTEGERS[])(Coding) = {[1] = sum_8, sum_16, [4] = sum_32, [8] = sum_64};
    DType dtype = (DType)coding.parameter[0];
    if (coding.bytes > coding.capacity || coding.bytes % dtype_size(dtype) != 0)
        return CODEC_DAMAGED;
    if (dtype_is_float(dtype))
        (dtype == DTYPE_FLOAT32 ? sum_floats : sum_doubles)(coding);
    else
        INTEGERS[dtype_size(dtype)](coding);
    return coding.bytes;
}

const Codec DELTA_CODEC = {.name = "delta", .decode = undo_delta};
