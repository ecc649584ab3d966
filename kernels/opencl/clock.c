#include "kernels/opencl/clock.h"

static cl_ulong event_time(cl_event event, cl_profiling_info moment)
{
    cl_ulong nanoseconds = 0;
    clGetEventProfilingInfo(event, moment, sizeof nanoseconds, &nanoseconds, NULL);
    return nanoseconds;
}

static double host_time(const DeviceClock *clock, cl_event event, cl_profiling_info moment)
{
    return clock->host_epoch +
           1e-9 * (double)(int64_t)(event_time(event, moment) - clock->device_epoch);
}

void device_clock_match(DeviceClock *clock, cl_event event, double queued_at)
{
    if (!clock->is_matched)
        *clock = (DeviceClock){true, event_time(event, CL_PROFILING_COMMAND_QUEUED), queued_at};
}

Interval device_clock_interval(const DeviceClock *clock, cl_event first, cl_event last)
{
    if (!first)
        return (Interval){0};
    return (Interval){host_time(clock, first, CL_PROFILING_COMMAND_START),
                      host_time(clock, last, CL_PROFILING_COMMAND_END)};
}
