#include "pipeline/run/engine_choice.h"

#include "core/sizes.h"
#include "kernels/host/engine.h"
#include "kernels/opencl/cache.h"
#include "kernels/opencl/engine.h"
#include "kernels/team.h"
#include "pipeline/run/memory.h"

#include <stdio.h>

/* Measured on an H100, with files in the page cache; docs/benchmarks.md has the method. */
#define GPU_START_SECONDS 0.25
#define GPU_STOP_SECONDS 0.11
#define GPU_PASS_SECONDS 0.02
#define GPU_CORES 100     /* that its arithmetic is worth */
#define INT8_CORES 400    /* the same for int8 tensor cores, on float64, which gains least */
#define SEARCH_CORES 3000 /* and for the search of a product */
#define BUS_RATE 45e9
#define CORE_READ_RATE 5e9
#define CORE_DECODE_RATE 0.8e9 /* of bitshuffle with LZ4; this and the next count decoded bytes */
#define DEVICE_DECODE_RATE 100e9
#define USUAL_RATIO 4 /* of a detector's frames */
#define CORE_WRITE_RATE 1e9
#define FILE_WRITE_RATE 4.5e9
/* Not measured: a tile's calls, and not the device's memory, should set this pace. */
#define DEVICE_COPY_RATE 100e9
/* The part of writing that can be done while a GPU starts, and that arithmetic fails to hide. */
#define ALLOCATION_SHARE 0.5
#define UNHIDDEN_SHARE 0.2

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

/* The cores copy the bytes for either engine. */
static double copying_seconds(double read, double written, int threads)
{
    return (read / CORE_READ_RATE + written / CORE_WRITE_RATE) / threads;
}

static double stored_bytes(const Demand *demand)
{
    return demand->bytes_read - demand->read_coded + demand->read_coded / USUAL_RATIO;
}

static double host_seconds(const Demand *demand, int threads)
{
    double copying = copying_seconds(stored_bytes(demand), demand->bytes_written, threads) +
                     demand->read_coded / CORE_DECODE_RATE / threads;
    double writing = demand->bytes_written / FILE_WRITE_RATE;
    int64_t sharing = demand->most_threads ? min64(demand->most_threads, threads) : threads;
    double arithmetic = demand->host_seconds / (double)sharing;
    return fmax(copying + arithmetic, writing) + UNHIDDEN_SHARE * fmin(arithmetic, writing);
}

static double gpu_seconds(const Demand *demand, int threads, DeviceSpeed speed)
{
    double read = fmax(stored_bytes(demand) - demand->read_on_device, 0);
    double written = demand->bytes_written - demand->written_on_device;
    double writing = written / FILE_WRITE_RATE;
    double cores = GPU_CORES * speed.arithmetic;
    double arithmetic =
        (demand->host_seconds - demand->int8_seconds - demand->search_seconds) / cores +
        demand->int8_seconds / fmax(cores, INT8_CORES * speed.tensors) +
        demand->search_seconds / fmax(cores, SEARCH_CORES * speed.tensors);
    double device =
        fmax(fmax(read, written) / (BUS_RATE * speed.transfers),
             arithmetic + demand->read_coded / (DEVICE_DECODE_RATE * speed.transfers)) +
        (demand->read_on_device + demand->written_on_device) / (DEVICE_COPY_RATE * speed.transfers);
    double streaming = fmax(fmax(copying_seconds(read, written, threads), device),
                            writing * (1 - ALLOCATION_SHARE));
    double starting = GPU_START_SECONDS + GPU_PASS_SECONDS * demand->passes;
    return fmax(starting + streaming, writing) + GPU_STOP_SECONDS;
}

/* What kinds of kernel that are not in the cache add to a GPU's time. */
static double building_seconds(const Demand *demand)
{
    static const double SECONDS[LAUNCH_KINDS] = {[LAUNCH_PROGRAM] = 0.2,
                                                 [LAUNCH_TRANSFORM] = 0.6,
                                                 [LAUNCH_ROUTINE] = 0.4,
                                                 [LAUNCH_PRODUCT] = 1.2};
    const double float64_kernel = 0.6;
    double seconds =
        demand->has_float_residues && !cache_has_built(LAUNCH_PRODUCT) ? float64_kernel : 0;
    for (int kind = 0; kind < LAUNCH_KINDS; kind++)
        if ((kind == LAUNCH_PROGRAM || demand->launches[kind]) &&
            !cache_has_built((LaunchKind)kind))
            seconds += SECONDS[kind];
    return seconds;
}

static Engine *open_faster(const Demand *demand, const Settings *settings, Reason *reason,
                           Error *error)
{
    /* Asking a driver takes time, so first see whether even the best GPU would win. */
    Estimate estimate = {host_seconds(demand, settings->threads),
                         gpu_seconds(demand, settings->threads, (DeviceSpeed){1, 1, 1})};
    const char *verdict = "too little arithmetic to repay starting a GPU";
    Engine *gpu = NULL;
    bool is_too_large = demand->host_bytes > memory_target(settings);
    double building =
        estimate.gpu < estimate.host && devices_gpu_is_possible() ? building_seconds(demand) : 0;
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
            estimate.gpu = building + gpu_seconds(demand, settings->threads,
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
