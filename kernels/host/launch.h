/* Runs a program on the host, one instruction at a time over blocks that fit in the cache. */
#ifndef KERNELS_HOST_LAUNCH_H
#define KERNELS_HOST_LAUNCH_H

#include "kernels/engine.h"
#include "kernels/host/loops.h"
#include "kernels/host/narrowing.h"

/* A program with a place in working memory for each node's block of values. */
typedef struct {
    const Program *program;
    int block;
    int64_t lanes_offset; /* of the part that folds use */
    int32_t offset[MAX_NODES];
    uint8_t stored_as[MAX_NODES]; /* the output, from 1, that a node may be computed into */
} PlacedProgram;

typedef struct {
    const Loops *loops;
    int64_t register_bytes; /* all the working memory */
    bool calls_library, uses_sleef;
    VectorFunction *function[OP_COUNT];
    PlacedProgram original, narrow; /* the second may have no program */
    Narrowed narrowed;
} HostProgram;

/* `compiled` must be all zeros, must then stay where it is, and borrows `program`. Not for two
 * threads at once. */
void host_compile(HostProgram *compiled, const Program *program);

/* Roughly the seconds that one core takes for each element. */
double host_seconds_per_element(const Program *original);

/* `registers` is working memory, aligned for any type. Stops at the first fault. */
Outcome host_launch(const HostProgram *compiled, const ProgramLaunch *launch,
                    char *const buffer[BUFFER_COUNT], void *registers);

#endif
