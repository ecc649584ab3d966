/* The seconds that a job should take on each engine, roughly. The rates are constants, so that a
 * job always gets the same engine. */
#ifndef PIPELINE_RUN_ESTIMATE_H
#define PIPELINE_RUN_ESTIMATE_H

#include "kernels/opencl/devices.h"
#include "pipeline/plan/plan.h"

double estimate_host(const Demand *demand, int threads);

/* With its start and stop, and its kernels in the cache. */
double estimate_gpu(const Demand *demand, int threads, DeviceSpeed speed);

/* Whether the host would beat even a GPU that has started. */
bool estimate_is_light(const Demand *demand, int threads);

/* What the kinds of kernel that are not in the cache add to a GPU's time. */
double estimate_building(const Demand *demand);

#endif
