/* Tells the times of a device's events on the host's clock_seconds. */
#ifndef KERNELS_OPENCL_CLOCK_H
#define KERNELS_OPENCL_CLOCK_H

#include "kernels/engine.h"
#include "kernels/opencl/api.h"

/* All zeros at first. */
typedef struct {
    bool is_matched;
    cl_ulong device_epoch; /* the device's clock at host_epoch */
    double host_epoch;
} DeviceClock;

/* Takes a finished event, and when the host queued it. Only the first call counts. */
void device_clock_match(DeviceClock *clock, cl_event event, double queued_at);

/* From the start of one finished event to the end of another; empty if `first` is NULL. */
Interval device_clock_interval(const DeviceClock *clock, cl_event first, cl_event last);

#endif
