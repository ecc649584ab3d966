/* The engine that needs no OpenCL. */
#ifndef KERNELS_HOST_ENGINE_H
#define KERNELS_HOST_ENGINE_H

#include "kernels/engine.h"

Engine *host_engine_open(int threads, Error *error);

/* NULL if it can run launches of this kind; else what it needs for them, for a message. */
const char *host_engine_lacks(LaunchKind kind);

#endif
