#include "pipeline/run/estimate.h"

#include "core/sizes.h"
#include "kernels/opencl/cache.h"

/* Measured on an H100 and an H200, with files in the page cache; docs/benchmarks.md has the method.
 */
#define GPU_START_SECONDS 0.25
#define GPU_STOP_SECONDS 0.15
#define GPU_PASS_SECONDS 0.02
#define GPU_TRANSFORM_SECONDS 0.06 /* to set one up from the cache */
#define GPU_CORES 100              /* that its arithmetic is worth */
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

/* The cores copy the bytes for either engine. */
static double copying_seconds(double read, double written, int threads)
{
    return (read / CORE_READ_RATE + written / CORE_WRITE_RATE) / threads;
}

static double stored_bytes(const Demand *demand)
{
    return demand->bytes_read - demand->read_coded + demand->read_coded / USUAL_RATIO;
}

double estimate_host(const Demand *demand, int threads)
{
    double copying = copying_seconds(stored_bytes(demand), demand->bytes_written, threads) +
                     demand->read_coded / CORE_DECODE_RATE / threads;
    double writing = demand->bytes_written / FILE_WRITE_RATE;
    int64_t sharing = demand->most_threads ? min64(demand->most_threads, threads) : threads;
    double arithmetic = demand->host_seconds / (double)sharing;
    return fmax(copying + arithmetic, writing) + UNHIDDEN_SHARE * fmin(arithmetic, writing);
}

/* On a GPU that has started. */
static double streaming_seconds(const Demand *demand, int threads, DeviceSpeed speed)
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
    return fmax(fmax(copying_seconds(read, written, threads), device),
                writing * (1 - ALLOCATION_SHARE)) +
           GPU_PASS_SECONDS * demand->passes +
           GPU_TRANSFORM_SECONDS * demand->launches[LAUNCH_TRANSFORM];
}

double estimate_gpu(const Demand *demand, int threads, DeviceSpeed speed)
{
    double writing = (demand->bytes_written - demand->written_on_device) / FILE_WRITE_RATE;
    return fmax(GPU_START_SECONDS + streaming_seconds(demand, threads, speed), writing) +
           GPU_STOP_SECONDS;
}

bool estimate_is_light(const Demand *demand, int threads)
{
    return estimate_host(demand, threads) <
           streaming_seconds(demand, threads, (DeviceSpeed){1, 1, 1});
}

double estimate_building(const Demand *demand)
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
