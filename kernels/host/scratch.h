/* Equal buffers that threads borrow. Each gets back the one that it had last, if that is free,
 * since its core's cache still holds it. */
#ifndef KERNELS_HOST_SCRATCH_H
#define KERNELS_HOST_SCRATCH_H

#include "core/error.h"

#include <stdint.h>

typedef struct Scratch Scratch;

/* `count` is at least 1. The buffers start on cache lines. */
Scratch *scratch_open(int64_t count, int64_t bytes, Error *error);

/* One of them, while none is lent. */
char *scratch_buffer(Scratch *scratch, int64_t number);

/* Waits until one is free. */
char *scratch_borrow(Scratch *scratch);

void scratch_return(Scratch *scratch, const char *buffer);

/* Accepts NULL. */
void scratch_close(Scratch *scratch);

#endif
