/* The buffers that launches work on. */
#ifndef KERNELS_BUFFERS_H
#define KERNELS_BUFFERS_H

#include <stdint.h>

/* The resident buffers stay with the engine for the whole job; each slot has its own of the rest.
 */
typedef enum {
    BUFFER_LEFT,
    BUFFER_RIGHT,
    BUFFER_PRODUCT,
    BUFFER_LINES,    /* of transforms that are too large for a slot */
    BUFFER_SCRATCH,  /* keeps nothing from one step to the next */
    BUFFER_OPERANDS, /* small arrays that every tile needs */
    BUFFER_SLAB,     /* what several steps have read, for later ones; only on a device */
    RESIDENT_BUFFERS,
    BUFFER_INPUT = RESIDENT_BUFFERS,
    BUFFER_OUTPUT,
    BUFFER_COUNT,
} BufferId;

typedef struct {
    BufferId buffer;
    int64_t offset; /* bytes */
} BufferPlace;

#endif
