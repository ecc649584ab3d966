/* The engine that runs on an OpenCL device. This header is free of OpenCL's own. */
#ifndef KERNELS_OPENCL_ENGINE_H
#define KERNELS_OPENCL_ENGINE_H

#include "kernels/engine.h"
#include "kernels/opencl/devices.h"

/* With 3 or more `queues`, uploads, kernels and downloads each have their own. With 2, downloads
 * share the kernels'. `threads` are for what the host has to do in the device's place. */
Engine *opencl_engine_open(const Device *device, int queues, int threads, Error *error);

/* NULL if devices can run launches of this kind; else what they need for them, for a message. */
const char *opencl_engine_lacks(LaunchKind kind);

#endif
