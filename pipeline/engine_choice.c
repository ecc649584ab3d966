#include "pipeline/engine_choice.h"

#include "kernels/host/engine.h"
#include "kernels/opencl/engine.h"

/* What a GPU takes to start and stop. */
#define GPU_START_SECONDS 0.4

enum { DEFAULT_QUEUES = 3 };

static bool find_device(int choice, Features needs, Device *device, Error *error)
{
    if (choice == DEVICE_GPU)
        return devices_find_best(true, needs, device) ||
               fail(error, ERROR_UNAVAILABLE,
                    "no OpenCL GPU was found; install its driver and check 'gpuproc devices', or "
                    "use --device auto");
    if (choice == DEVICE_OPENCL)
        return devices_find_best(false, needs, device) ||
               fail(error, ERROR_UNAVAILABLE,
                    "no OpenCL device was found; install a driver (pocl-opencl-icd runs on the "
                    "CPU), or use --device host");
    Device devices[MAX_DEVICES];
    int count = devices_list(devices);
    if (choice >= count)
        return fail(error, ERROR_UNAVAILABLE,
                    "there is no device %d; 'gpuproc devices' lists the %d there are", choice,
                    count);
    *device = devices[choice];
    return true;
}

static Engine *open_device(int choice, const Plan *plan, const Settings *settings, Error *error)
{
    Features needs = work_needs(&plan->work);
    Device device;
    if (!find_device(choice, needs, &device, error))
        return NULL;
    const char *lacking = device_lacks(&device, needs);
    if (lacking) {
        error_set(error, ERROR_UNAVAILABLE, "%s lacks %s, which this job needs; use --device host",
                  device.name, lacking);
        return NULL;
    }
    return opencl_engine_open(&device, settings->queues ? settings->queues : DEFAULT_QUEUES, error);
}

Engine *choose_engine(const Plan *plan, const Settings *settings, const char **reason, Error *error)
{
    *reason = "as asked";
    if (settings->device == DEVICE_HOST)
        return host_engine_open(settings->threads, error);
    if (settings->device != DEVICE_AUTO)
        return open_device(settings->device, plan, settings, error);

    *reason = "too little arithmetic to repay starting a GPU";
    if (plan->host_seconds / settings->threads > GPU_START_SECONDS) {
        Error ignored;
        Engine *gpu =
            devices_gpu_is_possible() ? open_device(DEVICE_GPU, plan, settings, &ignored) : NULL;
        *reason = gpu ? "enough arithmetic to repay starting it" : "no GPU can run this job";
        if (gpu)
            return gpu;
    }
    return host_engine_open(settings->threads, error);
}
