/* Runs a program on the host, one instruction at a time over blocks that fit in the cache. */
#ifndef KERNELS_HOST_LAUNCH_H
#define KERNELS_HOST_LAUNCH_H

#include "kernels/engine.h"
#include "kernels/host/loops.h"

/* A program with a place in working memory for each node's block of values. */
typedef struct {
    const Program *program;
    const Loops *loops;
    int block;
    int64_t register_bytes; /* all the working memory */
    int64_t lanes_offset;   /* of the part that folds use */
    bool calls_library, uses_sleef;
    VectorFunction *function[OP_COUNT];
    int32_t offset[MAX_NODES];
    uint8_t stored_as[MAX_NODES]; /* the output, from 1, that a node may be computed into */
} HostProgram;

/* `compiled` must be all zeros, and borrows `program`. Not for two threads at once. */
void host_compile(HostProgram *compiled, const Program *program);

/* Roughly the seconds that one core takes for each element. */
double host_seconds_per_element(const Program *program);

/* `registers` is working memory, aligned for any type. Stops at the first fault. */
Outcome host_launch(const HostProgram *compiled, const ProgramLaunch *launch,
                    char *const buffer[BUFFER_COUNT], void *registers);

#endif
