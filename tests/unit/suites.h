#ifndef TESTS_UNIT_SUITES_H
#define TESTS_UNIT_SUITES_H

#include "core/error.h"

/* Check has an old macro of the same name as ours. */
#pragma push_macro("fail")
#undef fail
#include <check.h>
#pragma pop_macro("fail")

#include <stdint.h>

TCase *core_tests(void);
TCase *arithmetic_tests(void);
TCase *soft_float_tests(void);
TCase *narrowing_tests(void);
TCase *npy_tests(void);
TCase *calendar_tests(void);
TCase *dataset_tests(void);
TCase *tiling_tests(void);
TCase *schedule_tests(void);
TCase *pass_layout_tests(void);
TCase *memory_tests(void);
TCase *shard_cut_tests(void);
TCase *gemm_blocks_tests(void);
TCase *ring_tests(void);
TCase *scheduler_tests(void);
TCase *device_tests(void);
TCase *product_kernel_tests(void);
TCase *moduli_tests(void);
TCase *transform_tests(void);

/* A seeded xorshift generator. The state must not be 0. */
static inline uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

static inline int64_t random_between(uint64_t *state, int64_t low, int64_t high)
{
    return low + (int64_t)(next_random(state) % (uint64_t)(high - low + 1));
}

#endif
