/* The engine that needs no OpenCL. */
#ifndef KERNELS_HOST_ENGINE_H
#define KERNELS_HOST_ENGINE_H

#include "kernels/engine.h"

Engine *host_engine_open(int threads, Error *error);

#endif
