/* Makes the loops of every type for one vector unit. Define LOOPS_NAME and VECTOR_BYTES. */

/* GCC would jam the loops over taps, and then fail to vectorise them. */
#ifndef __clang__
#pragma GCC push_options
#pragma GCC optimize("no-loop-unroll-and-jam")
#endif

#include "core/sizes.h"
#include "kernels/filter/loops.h"
#include "kernels/filter/overlap.h"

#include <stdlib.h>

#define LANES (VECTOR_BYTES / (int)sizeof(ELEMENT))
#define RUN (RUN_BYTES / (int)sizeof(ELEMENT))
#define INLINED static inline __attribute__((always_inline))
/* A sanitizer's checks would make unrolled loops very slow to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif

#define ELEMENT int8_t
#define UNSIGNED uint8_t
#define GREATEST INT8_MAX
#define NAMED(name) name##_8
#include "kernels/filter/loops_of_keys.h"

#define ELEMENT int16_t
#define UNSIGNED uint16_t
#define GREATEST INT16_MAX
#define NAMED(name) name##_16
#include "kernels/filter/loops_of_keys.h"

#define ELEMENT int32_t
#define UNSIGNED uint32_t
#define GREATEST INT32_MAX
#define NAMED(name) name##_32
#include "kernels/filter/loops_of_keys.h"

#define ELEMENT int64_t
#define UNSIGNED uint64_t
#define GREATEST INT64_MAX
#define NAMED(name) name##_64
#include "kernels/filter/loops_of_keys.h"

#ifndef __clang__
#pragma GCC pop_options
#endif

#define ELEMENT float
#define BITS int32_t
#define NAMED(name) name##_float32
#include "kernels/filter/loops_of_floats.h"

#define ELEMENT double
#define BITS int64_t
#define NAMED(name) name##_float64
#include "kernels/filter/loops_of_floats.h"

#define OF_KEYS(bits)                                                                              \
    {                                                                                              \
        maximise_##bits, .encode = encode_##bits, decode_##bits, by_network_##bits, bisect_##bits, \
                         slide_##bits, median_3x3_##bits, median_5x5_##bits, mark_nans_##bits      \
    }
#define OF_FLOATS(type)                                                        \
    {                                                                          \
        add_##type, weigh_##type, overlap_save_##type, .divide = divide_##type \
    }

const FilterLoops LOOPS_NAME[FILTER_LOOP_TYPES] = {
    OF_KEYS(8), OF_KEYS(16), OF_KEYS(32), OF_KEYS(64), OF_FLOATS(float32), OF_FLOATS(float64)};
