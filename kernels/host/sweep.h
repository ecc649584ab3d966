/* Runs a program on the host, one instruction at a time over blocks that fit in the cache. */
#ifndef KERNELS_HOST_SWEEP_H
#define KERNELS_HOST_SWEEP_H

#include "kernels/engine.h"

int64_t host_sweep_register_bytes(void);

/* `registers` is working memory of that size. A summing program adds into `partial_sum`. Stops at
 * the first fault. */
Outcome host_sweep(const Program *program, const Sweep *sweep, char *const buffer[BUFFER_COUNT],
                   void *registers, int64_t *partial_sum);

/* Runs a program that has no inputs, once. Fails only for lack of memory. */
bool host_evaluate(const Program *program, void *result, uint32_t *fault, Error *error);

#endif
