/* The engine that needs no OpenCL. */
#ifndef KERNELS_HOST_ENGINE_H
#define KERNELS_HOST_ENGINE_H

#include "kernels/engine.h"

Engine *host_engine_open(int threads, Error *error);

/* Runs one launch of the prepared work on the caller's buffers, in place of the first slot's. */
Outcome host_engine_launch(Engine *engine, const Launch *launch, char *const buffer[BUFFER_COUNT]);

/* NULL if it can run launches of this kind; else what it needs for them, for a message. */
const char *host_engine_lacks(LaunchKind kind);

#endif
