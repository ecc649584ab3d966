#include "pipeline/run/engine_choice.h"

#include "core/sizes.h"
#include "kernels/host/engine.h"
#include "kernels/opencl/engine.h"
#include "kernels/team.h"
#include "pipeline/run/estimate.h"
#include "pipeline/run/memory.h"

#include <stdio.h>

enum { DEFAULT_QUEUES = 3 };

/* What an engine needs before it can run the job; NULL if nothing. */
static const char *first_lack(const Demand *demand, const char *(*lacks)(LaunchKind kind))
{
    const char *lack = NULL;
    for (int kind = 0; kind < LAUNCH_KINDS && !lack; kind++)
        lack = demand->launches[kind] ? lacks((LaunchKind)kind) : NULL;
    return lack;
}

static bool reads_float64(const Demand *demand)
{
    bool found = false;
    for (int i = 0; i < demand->sources; i++)
        found |=
            dtype_part(demand->source[i]->dtype) == DTYPE_FLOAT64 && !demand->source[i]->is_scratch;
    return found;
}

/* Kernels can do some float64 in software, but that is slow for a job that is all of it. */
static Features wanted_by(const Demand *demand)
{
    Features wanted = demand->needs;
    wanted.float64 |= reads_float64(demand);
    return wanted;
}

/* The host stands in for what else a device lacks. With float64 data it would do all the work. */
static bool check_features(const Device *device, const Demand *demand, const char *advice,
                           Error *error)
{
    return device->features.float64 || !demand->needs.float64 || !reads_float64(demand) ||
           fail(error, ERROR_UNAVAILABLE, "%s lacks float64, which this job needs; %s",
                device->name, advice);
}

static Engine *open_device(const Device *device, const Settings *settings, Error *error)
{
    Device own = *device;
    own.is_under_test = settings->tests_device;
    return opencl_engine_open(&own, settings->queues ? settings->queues : DEFAULT_QUEUES,
                              settings->threads, error);
}

static Engine *open_best(bool gpu_only, const Demand *demand, const Settings *settings,
                         Error *error)
{
    const char *host_lack = first_lack(demand, host_engine_lacks);
    Device device;
    if (devices_find((DeviceQuery){gpu_only, wanted_by(demand), settings->local_rank}, &device))
        return check_features(&device, demand,
                              host_lack ? "choose another --device" : "use --device host", error)
                   ? open_device(&device, settings, error)
                   : NULL;
    if (gpu_only)
        error_set(error, ERROR_UNAVAILABLE,
                  "no OpenCL GPU was found; install its driver and check 'gpuproc devices', or "
                  "use --device auto");
    else
        error_set(error, ERROR_UNAVAILABLE,
                  "no OpenCL device was found; install a driver (pocl-opencl-icd runs on the "
                  "CPU), or %s",
                  host_lack ? host_lack : "use --device host");
    return NULL;
}

static bool find_listed(const int *index, int count, const Demand *demand, Device *listed,
                        Error *error)
{
    Device devices[MAX_DEVICES];
    int known = devices_list(devices);
    for (int i = 0; i < count; i++) {
        if (index[i] >= known)
            return fail(error, ERROR_UNAVAILABLE,
                        "there is no device %d; 'gpuproc devices' lists the %d there are", index[i],
                        known);
        listed[i] = devices[index[i]];
        char advice[64] = "use --device host";
        if (count > 1)
            snprintf(advice, sizeof advice, "leave %d out of --device", index[i]);
        if (!check_features(&listed[i], demand, advice, error))
            return false;
    }
    return true;
}

static Engine *open_listed(const Demand *demand, const Settings *settings, Error *error)
{
    bool several = settings->devices > 1;
    int count = several ? settings->devices : 1;
    Device listed[MAX_MEMBERS];
    if (!find_listed(several ? settings->device_list : &settings->device, count, demand, listed,
                     error))
        return NULL;
    if (!several)
        return open_device(listed, settings, error);
    Engine *member[MAX_MEMBERS];
    for (int i = 0; i < count; i++) {
        member[i] = open_device(&listed[i], settings, error);
        if (member[i])
            continue;
        while (i-- > 0)
            member[i]->ops->close(member[i]);
        return NULL;
    }
    return team_open(member, count,
                     devices_pick(listed, count, (DeviceQuery){.needs = wanted_by(demand)}), error);
}

/* The seconds that a job should take on each, roughly. */
typedef struct {
    double host, gpu;
} Estimate;

static Engine *open_faster(const Demand *demand, const Settings *settings, Reason *reason,
                           Error *error)
{
    /* Asking a driver takes time, so first see whether even the best GPU would win. */
    Estimate estimate = {estimate_host(demand, settings->threads),
                         estimate_gpu(demand, settings->threads, (DeviceSpeed){1, 1, 1})};
    const char *verdict = "too little arithmetic to repay starting a GPU";
    Engine *gpu = NULL;
    bool is_too_large = demand->host_bytes > memory_target(settings);
    double building =
        estimate.gpu < estimate.host && devices_gpu_is_possible() ? estimate_building(demand) : 0;
    estimate.gpu += building;
    if (building > 0)
        verdict = "too little arithmetic to repay building a GPU's kernels, which one run with "
                  "--device gpu does for good";
    if (estimate.gpu < estimate.host || is_too_large) {
        Device device;
        Features wanted = wanted_by(demand);
        bool suits = devices_gpu_is_possible() &&
                     devices_find((DeviceQuery){true, wanted, settings->local_rank}, &device) &&
                     !features_lacking(device.features, wanted);
        if (suits)
            estimate.gpu = building + estimate_gpu(demand, settings->threads,
                                                   device_speed(&device, wanted.float64));
        bool is_slower = suits && estimate.gpu >= estimate.host && !is_too_large;
        if (suits && !is_slower)
            gpu = open_device(&device, settings, &(Error){0});
        verdict = is_slower                ? "this GPU is slower than the host"
                  : !gpu                   ? "no GPU can run this job"
                  : is_too_large           ? "too large for --memory"
                  : demand->read_coded > 0 ? "enough decoding and arithmetic to repay starting it"
                                           : "enough arithmetic to repay starting it";
    }
    snprintf(reason->text, sizeof reason->text,
             "%s: about %.2f s on %d host thread%s, %.2f s on a GPU", verdict, estimate.host,
             settings->threads, settings->threads > 1 ? "s" : "", estimate.gpu);
    return gpu ? gpu : host_engine_open(settings->threads, error);
}

Engine *choose_engine(const Demand *demand, const Settings *settings, Reason *reason, Error *error)
{
    *reason = (Reason){"as asked"};
    bool is_auto = settings->device == DEVICE_AUTO;
    bool may_be_host = is_auto || settings->device == DEVICE_HOST;
    const char *host_lack = may_be_host ? first_lack(demand, host_engine_lacks) : NULL;
    const char *device_lack = first_lack(demand, opencl_engine_lacks);
    if (settings->device == DEVICE_HOST || (is_auto && device_lack)) {
        if (is_auto)
            snprintf(reason->text, sizeof reason->text, "a device would need %s", device_lack);
        if (!host_lack)
            return host_engine_open(settings->threads, error);
        error_set(error, ERROR_UNAVAILABLE, "on the host this job needs %s%s", host_lack,
                  device_lack ? "" : "; or use --device opencl");
        return NULL;
    }
    if (device_lack) {
        error_set(error, ERROR_UNAVAILABLE, "on a device this job needs %s; or use --device host",
                  device_lack);
        return NULL;
    }
    if (settings->device >= 0)
        return open_listed(demand, settings, error);
    if (is_auto && !host_lack)
        return open_faster(demand, settings, reason, error);
    if (is_auto)
        snprintf(reason->text, sizeof reason->text, "the host would need %s", host_lack);
    return open_best(settings->device == DEVICE_GPU, demand, settings, error);
}

bool engine_can_stay(const Engine *engine, Features known, const Demand *demand,
                     const Settings *settings)
{
    return engine->asynchronous && settings->device != DEVICE_AUTO &&
           !features_lacking(known, demand->needs) && !first_lack(demand, opencl_engine_lacks);
}
