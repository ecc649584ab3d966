/* Finds OpenCL devices. This header is free of OpenCL's own. */
#ifndef KERNELS_OPENCL_DEVICES_H
#define KERNELS_OPENCL_DEVICES_H

#include "kernels/program.h"

enum { MAX_DEVICES = 64 };
enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };

typedef struct {
    void *id; /* a cl_device_id */
    char name[256];
    char platform[128];
    char driver[128];
    const char *type; /* "gpu", "cpu", "accelerator" or "other" */
    bool is_gpu;
    bool is_cpu;
    bool uses_host_memory;
    /* Set by the caller. Its kernels are tried even if they have passed before, and its tensor
     * kernels are used even where they do not repay. */
    bool is_under_test;
    int vendor;
    int compute_units;
    int megahertz; /* 0 if it does not say */
    int64_t max_work_group;
    int64_t global_memory;
    int64_t local_memory;
    int64_t largest_buffer;
    int nvidia_architecture; /* 90 for compute capability 9.0; 0 for other vendors */
    Features features;
    /* Mesa's llvmpipe ends a work-item's loops after 65535 rounds in all, which no small trial
     * would show, and crashes in building the loops of some routines. */
    bool has_short_loops;
    bool builds_in_background; /* on threads of their own, beside the reading and the kernels */
} Device;

typedef struct {
    bool gpu_only;
    Features needs;
    int rank; /* not negative */
} DeviceQuery;

/* The index of number `rank`, fastest first and counted round, among the devices of the best kind:
 * those that offer `needs` if any do, and of those the GPUs if there are any. -1 if there is none.
 */
int devices_pick(const Device *devices, int count, DeviceQuery query);

/* These load drivers and may set variables, so call them before starting threads that read any. */

/* Every usable device, in the loader's order, then those of an unregistered NVIDIA driver. */
int devices_list(Device devices[MAX_DEVICES]);

/* As devices_pick, among NVIDIA's devices if its driver has any, else among all. False if there is
 * none. */
bool devices_find(DeviceQuery query, Device *device);

/* False only if there is surely no GPU. Loads no driver. */
bool devices_gpu_is_possible(void);

/* Its reports say nothing of float64's speed, or of the bus. These models have both at their best.
 */
bool device_is_for_data_centres(const Device *device);

/* As shares of an H100's, and at most 1. */
typedef struct {
    double arithmetic, transfers;
    double tensors; /* its tensor cores; 0 if no kernel uses them */
} DeviceSpeed;

/* A guess from what a GPU reports, which errs on the slow side. */
DeviceSpeed device_speed(const Device *device, bool in_float64);

#endif
