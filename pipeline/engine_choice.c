#include "pipeline/engine_choice.h"

#include "kernels/host/engine.h"
#include "kernels/opencl/engine.h"

#include <stdio.h>

/* Measured with files in the page cache; docs/benchmarks.md has the method. */
#define GPU_START_SECONDS 0.25
#define GPU_STOP_SECONDS 0.11
#define GPU_PASS_SECONDS 0.02
#define GPU_CORES 100 /* that its arithmetic is worth */
#define BUS_RATE 45e9
#define CORE_READ_RATE 5e9
#define CORE_WRITE_RATE 1e9
#define FILE_WRITE_RATE 4.5e9
/* The part of writing that can be done while a GPU starts, and that arithmetic fails to hide. */
#define ALLOCATION_SHARE 0.5
#define UNHIDDEN_SHARE 0.2

enum { DEFAULT_QUEUES = 3 };

static bool find_device(int choice, Features needs, int rank, Device *device, Error *error)
{
    DeviceWish wish = {choice == DEVICE_GPU, needs, rank};
    if (choice == DEVICE_GPU)
        return devices_find(wish, device) ||
               fail(error, ERROR_UNAVAILABLE,
                    "no OpenCL GPU was found; install its driver and check 'gpuproc devices', or "
                    "use --device auto");
    if (choice == DEVICE_OPENCL)
        return devices_find(wish, device) ||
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

static Engine *open_device(int choice, Features needs, const Settings *settings, Error *error)
{
    Device device;
    if (!find_device(choice, needs, settings->local_rank, &device, error))
        return NULL;
    const char *lacking = device_lacks(&device, needs);
    if (lacking) {
        error_set(error, ERROR_UNAVAILABLE, "%s lacks %s, which this job needs; use --device host",
                  device.name, lacking);
        return NULL;
    }
    return opencl_engine_open(&device, settings->queues ? settings->queues : DEFAULT_QUEUES, error);
}

/* The seconds that a job should take on each, roughly. */
typedef struct {
    double host, gpu;
} Estimate;

static Estimate estimate_seconds(const Demand *demand, int threads)
{
    /* The cores copy the bytes for either engine, and one file takes them only so fast. */
    double copying = demand->bytes_read / CORE_READ_RATE + demand->bytes_written / CORE_WRITE_RATE;
    double writing = demand->bytes_written / FILE_WRITE_RATE;
    double arithmetic = demand->host_seconds / threads;
    double device = fmax(fmax(demand->bytes_read, demand->bytes_written) / BUS_RATE,
                         demand->host_seconds / GPU_CORES);
    double streaming = fmax(fmax(copying / threads, device), writing * (1 - ALLOCATION_SHARE));
    double starting = GPU_START_SECONDS + GPU_PASS_SECONDS * demand->passes;
    return (Estimate){
        .host = fmax(copying / threads + arithmetic, writing) +
                UNHIDDEN_SHARE * fmin(arithmetic, writing),
        .gpu = fmax(starting + streaming, writing) + GPU_STOP_SECONDS,
    };
}

Engine *choose_engine(const Demand *demand, const Settings *settings, Reason *reason, Error *error)
{
    *reason = (Reason){"as asked"};
    if (settings->device == DEVICE_HOST)
        return host_engine_open(settings->threads, error);
    if (settings->device != DEVICE_AUTO)
        return open_device(settings->device, demand->needs, settings, error);

    Estimate estimate = estimate_seconds(demand, settings->threads);
    const char *verdict = "too little arithmetic to repay starting a GPU";
    Engine *gpu = NULL;
    if (estimate.gpu < estimate.host) {
        Error ignored;
        if (devices_gpu_is_possible())
            gpu = open_device(DEVICE_GPU, demand->needs, settings, &ignored);
        verdict = gpu ? "enough arithmetic to repay starting it" : "no GPU can run this job";
    }
    snprintf(reason->text, sizeof reason->text,
             "%s: about %.2f s on %d host thread%s, %.2f s on a GPU", verdict, estimate.host,
             settings->threads, settings->threads > 1 ? "s" : "", estimate.gpu);
    return gpu ? gpu : host_engine_open(settings->threads, error);
}
