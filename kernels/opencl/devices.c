#include "kernels/opencl/devices.h"

#include "core/sizes.h"
#include "kernels/opencl/api.h"
#include "kernels/opencl/cache_folder.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>

#define NVIDIA_DRIVER "libnvidia-opencl.so.1"

enum { MAX_PLATFORMS = 16 };

/* PoCL's start-up replaces the handlers of these. */
static const int SIGNALS[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ, SIGUSR1,
                              SIGUSR2, SIGXCPU, SIGSEGV, SIGBUS,  SIGILL,  SIGABRT};

static bool nvidia_is_allowed(void)
{
    const char *listed = getenv("OCL_ICD_FILENAMES");
    if (getenv("OCL_ICD_VENDORS") || getenv("OPENCL_VENDOR_PATH"))
        return false;
    return !listed || strstr(listed, NVIDIA_DRIVER);
}

/* Containers often have NVIDIA's driver without the file that registers it. Its objects carry
 * their own dispatch table, so the loader's functions work on them all the same. */
static cl_platform_id nvidia_platform(void)
{
    void *driver = nvidia_is_allowed() ? dlopen(NVIDIA_DRIVER, RTLD_NOW | RTLD_LOCAL) : NULL;
    void *symbol = driver ? dlsym(driver, "clGetExtensionFunctionAddress") : NULL;
    if (!symbol)
        return NULL;
    void *(*find_function)(const char *);
    memcpy(&find_function, &symbol, sizeof symbol);
    symbol = find_function("clIcdGetPlatformIDsKHR");
    cl_int (*get_platforms)(cl_uint, cl_platform_id *, cl_uint *);
    memcpy(&get_platforms, &symbol, sizeof symbol);
    cl_platform_id platform = NULL;
    return symbol && get_platforms(1, &platform, NULL) == CL_SUCCESS ? platform : NULL;
}

typedef struct {
    cl_device_id id;
    bool failed;
} Inquiry;

/* A property that the driver does not know is no failure. */
static void note_status(Inquiry *inquiry, cl_int status)
{
    inquiry->failed |= status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY ||
                       status == CL_INVALID_DEVICE;
}

static void ask(Inquiry *inquiry, cl_device_info name, void *value, size_t capacity)
{
    note_status(inquiry, clGetDeviceInfo(inquiry->id, name, capacity, value, NULL));
}

/* Any property of up to 64 bits, on a little-endian host; 0 if the device does not know it. */
static int64_t property(Inquiry *inquiry, cl_device_info name)
{
    int64_t value = 0;
    ask(inquiry, name, &value, sizeof value);
    return value;
}

/* False if the device cannot be used, or failed to answer. */
static bool describe(cl_platform_id platform, cl_device_id id, Device *device)
{
    Inquiry inquiry = {.id = id};
    if (!property(&inquiry, CL_DEVICE_AVAILABLE) || !property(&inquiry, CL_DEVICE_ENDIAN_LITTLE))
        return false;
    int64_t type = property(&inquiry, CL_DEVICE_TYPE);
    int64_t single = property(&inquiry, CL_DEVICE_SINGLE_FP_CONFIG);
    *device = (Device){
        .id = id,
        .type = type & CL_DEVICE_TYPE_ACCELERATOR ? "accelerator" : "other",
        .is_gpu = type & CL_DEVICE_TYPE_GPU,
        .is_cpu = type & CL_DEVICE_TYPE_CPU && !(type & CL_DEVICE_TYPE_GPU),
        .uses_host_memory = property(&inquiry, CL_DEVICE_HOST_UNIFIED_MEMORY),
        .compute_units = (int)max64(property(&inquiry, CL_DEVICE_MAX_COMPUTE_UNITS), 1),
        .megahertz = (int)property(&inquiry, CL_DEVICE_MAX_CLOCK_FREQUENCY),
        .vendor = (int)property(&inquiry, CL_DEVICE_VENDOR_ID),
        .max_work_group = property(&inquiry, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .global_memory = property(&inquiry, CL_DEVICE_GLOBAL_MEM_SIZE),
        .local_memory = property(&inquiry, CL_DEVICE_LOCAL_MEM_SIZE),
        .largest_buffer = property(&inquiry, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .features = {.float64 = property(&inquiry, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
                     .float32_subnormals = single & CL_FP_DENORM,
                     .float32_exact_rounding = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT},
    };
    if (device->is_gpu || device->is_cpu)
        device->type = device->is_gpu ? "gpu" : "cpu";
    if (device->vendor == VENDOR_NVIDIA)
        device->nvidia_architecture =
            (int)(10 * property(&inquiry, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                  property(&inquiry, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    ask(&inquiry, CL_DEVICE_NAME, device->name, sizeof device->name - 1);
    device->has_short_loops = strstr(device->name, "llvmpipe") != NULL;
    /* A processor has no cores to spare for it, and Oclgrind is not safe for threads. */
    device->builds_in_background = device->is_gpu && !strstr(device->name, "Oclgrind");
    ask(&inquiry, CL_DRIVER_VERSION, device->driver, sizeof device->driver - 1);
    note_status(&inquiry, clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof device->platform - 1,
                                            device->platform, NULL));
    return !inquiry.failed;
}

static int add_devices(cl_platform_id platform, Device *devices, int count)
{
    cl_device_id ids[MAX_DEVICES];
    cl_uint found = 0;
    if (!platform ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &found) != CL_SUCCESS)
        return count;
    for (cl_uint i = 0; i < found && i < MAX_DEVICES && count < MAX_DEVICES; i++) {
        bool known = false;
        for (int other = 0; other < count; other++)
            known |= devices[other].id == ids[i];
        if (!known && describe(platform, ids[i], &devices[count]))
            count++;
    }
    return count;
}

/* With `nvidia_suffices`, an NVIDIA GPU spares loading the other drivers. */
static int discover(Device *devices, bool nvidia_suffices)
{
    struct sigaction actions[COUNT_OF(SIGNALS)];
    for (int i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaction(SIGNALS[i], NULL, &actions[i]);
    cache_share_with_drivers();
    /* PoCL runs the linker, and aborts if it cannot find it. */
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 0);
    /* NVIDIA opens 8 channels to the GPU, at 25 ms each, and three queues need fewer. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "4", 0);

    cl_platform_id nvidia = nvidia_platform();
    int count = nvidia_suffices ? add_devices(nvidia, devices, 0) : 0;
    if (count == 0) {
        cl_platform_id platforms[MAX_PLATFORMS];
        cl_uint found = 0;
        if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &found) != CL_SUCCESS)
            found = 0;
        for (cl_uint i = 0; i < found && i < MAX_PLATFORMS; i++)
            count = add_devices(platforms[i], devices, count);
        count = add_devices(nvidia, devices, count);
    }

    for (int i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaction(SIGNALS[i], &actions[i], NULL);
    return count;
}

int devices_list(Device devices[MAX_DEVICES])
{
    return discover(devices, false);
}

static int kind_of(const Device *device, Features needs)
{
    return 2 * !features_lacking(device->features, needs) + device->is_gpu;
}

static int64_t merit(const Device *device, Features needs)
{
    int grade = 2 * kind_of(device, needs) + !device->uses_host_memory;
    return (int64_t)grade << 32 | device->compute_units;
}

int devices_pick(const Device *devices, int count, DeviceQuery query)
{
    int order[MAX_DEVICES];
    int listed = 0;
    for (int i = 0; i < count; i++) {
        if (query.gpu_only && !devices[i].is_gpu)
            continue;
        int64_t own = merit(&devices[i], query.needs);
        int place = listed++;
        for (; place > 0 && own > merit(&devices[order[place - 1]], query.needs); place--)
            order[place] = order[place - 1];
        order[place] = i;
    }
    if (listed == 0)
        return -1;
    int best = kind_of(&devices[order[0]], query.needs);
    int alike = 1;
    while (alike < listed && kind_of(&devices[order[alike]], query.needs) == best)
        alike++;
    return order[query.rank % alike];
}

bool devices_find(DeviceQuery query, Device *device)
{
    Device devices[MAX_DEVICES];
    int picked = devices_pick(devices, discover(devices, true), query);
    if (picked >= 0)
        *device = devices[picked];
    return picked >= 0;
}

bool devices_gpu_is_possible(void)
{
    glob_t nodes = {0};
    bool found = glob("/dev/{nvidia*,dri/render*,kfd,dxg,mali*,kgsl*}", GLOB_BRACE, NULL, &nodes) !=
                 GLOB_NOMATCH;
    globfree(&nodes);
    return found;
}

bool device_is_for_data_centres(const Device *device)
{
    int nvidia = device->nvidia_architecture;
    return (nvidia >= 60 && nvidia <= 100 && nvidia % 10 == 0) ||
           (device->vendor == VENDOR_AMD &&
            (strstr(device->name, "gfx908") || strstr(device->name, "gfx90a") ||
             strstr(device->name, "gfx94") || strstr(device->name, "gfx95"))) ||
           (device->vendor == VENDOR_INTEL && strstr(device->name, "Data Center GPU Max"));
}

DeviceSpeed device_speed(const Device *device, bool in_float64)
{
    /* Of the slowest H100: 114 units of 128 lanes, at 1.7 GHz. */
    const double best_lane_megahertz = 114 * 128 * 1700.0;
    enum { USUAL_MEGAHERTZ = 1000, FLOAT64_SLOWDOWN = 16 };
    int lanes = device->vendor == VENDOR_NVIDIA  ? 128
                : device->vendor == VENDOR_AMD   ? 64
                : device->vendor == VENDOR_INTEL ? 8
                                                 : 16;
    double megahertz = device->megahertz > 0 ? device->megahertz : USUAL_MEGAHERTZ;
    double arithmetic = fmin(device->compute_units * megahertz * lanes / best_lane_megahertz, 1);
    double tensors = device->nvidia_architecture >= 80 ? arithmetic : 0;
    if (device_is_for_data_centres(device))
        return (DeviceSpeed){arithmetic, 1, tensors};
    return (DeviceSpeed){in_float64 ? arithmetic / FLOAT64_SLOWDOWN : arithmetic, 0.25,
                         tensors / 4};
}
