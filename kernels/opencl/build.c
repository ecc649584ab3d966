/* Runtime's building of programs: from its table, else from the cache, else from source. */
#include "core/machine.h"
#include "kernels/opencl/cache.h"
#include "kernels/opencl/runtime.h"

#include <stdio.h>
#include <string.h>

static const char *build_options(const Device *device)
{
    /* -w, because some compilers count their warnings on standard error. */
    return device->features.float32_exact_rounding ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
                                                   : "-w";
}

static void keep_log(const Runtime *runtime, cl_program program, Error *error)
{
    size_t size = 0;
    Text log = {0};
    clGetProgramBuildInfo(program, runtime->device.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *room = text_reserve(&log, size);
    if (room && clGetProgramBuildInfo(program, runtime->device.id, CL_PROGRAM_BUILD_LOG, size, room,
                                      NULL) == CL_SUCCESS)
        snprintf(error->log, sizeof error->log, "%.*s", (int)size, room);
    text_free(&log);
}

/* Builds a program that was just created with `status`. Releases it on failure. */
static cl_program finish_build(const Runtime *runtime, cl_program program, cl_int status,
                               Error *error)
{
    if (!cl_check(status, "load a kernel", error))
        return NULL;
    cl_device_id id = runtime->device.id;
    status = clBuildProgram(program, 1, &id, build_options(&runtime->device), NULL, NULL);
    if (cl_check(status, "build a kernel", error))
        return program;
    if (error->kind == ERROR_INTERNAL)
        error_set(error, ERROR_INTERNAL,
                  "%s could not build a kernel; try --device host, and please report its log:",
                  runtime->device.name);
    keep_log(runtime, program, error);
    clReleaseProgram(program);
    return NULL;
}

static cl_program build_binary(const Runtime *runtime, const Text *binary, Error *error)
{
    cl_device_id id = runtime->device.id;
    const unsigned char *bytes = (const unsigned char *)binary->data;
    cl_int status;
    cl_program program =
        clCreateProgramWithBinary(runtime->context, 1, &id, &binary->length, &bytes, NULL, &status);
    return finish_build(runtime, program, status, error);
}

static bool fetch_binary(cl_program program, Text *binary)
{
    size_t size = 0;
    text_clear(binary);
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    char *room = size ? text_reserve(binary, size) : NULL;
    if (!room || clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof room, (void *)&room, NULL) !=
                     CL_SUCCESS)
        return false;
    text_advance(binary, size);
    return true;
}

static cl_program create_program(const Runtime *runtime, const Text *source, cl_int *status)
{
    return clCreateProgramWithSource(runtime->context, 1, &(const char *){source->data}, NULL,
                                     status);
}

/* NVIDIA's driver gives the PTX of a build that its assembler has refused. So a stray word spares
 * the assembling of code that is still to be patched. False if that gives none. */
static bool fetch_unassembled(const Runtime *runtime, const Text *whole, Text *ptx)
{
    static const char STRAY[] = "not_to_be_assembled";
    Text source = {0};
    text_printf(&source, "%s\n__asm__(\"%s\");\n", whole->data, STRAY);
    cl_int status;
    cl_program program = source.failed ? NULL : create_program(runtime, &source, &status);
    text_free(&source);
    if (!program)
        return false;
    cl_device_id id = runtime->device.id;
    clBuildProgram(program, 1, &id, build_options(&runtime->device), NULL, NULL);
    char *stray = fetch_binary(program, ptx) ? strstr(ptx->data, STRAY) : NULL;
    if (stray)
        memset(stray, ' ', strlen(STRAY));
    clReleaseProgram(program);
    return stray != NULL;
}

/* Leaves `binary` empty if the driver gives none. */
static cl_program build_source(const Runtime *runtime, const Text *whole, Text *binary,
                               Error *error)
{
    cl_int status;
    cl_program program = create_program(runtime, whole, &status);
    program = finish_build(runtime, program, status, error);
    if (program)
        fetch_binary(program, binary);
    return program;
}

static cl_program build_patched(const Runtime *runtime, const Text *whole, BinaryPatch *patch,
                                Text *binary, Error *error)
{
    if (!fetch_unassembled(runtime, whole, binary)) {
        cl_program unpatched = build_source(runtime, whole, binary, error);
        if (!unpatched)
            return NULL;
        clReleaseProgram(unpatched);
    }
    if (binary->length > 0)
        patch(binary);
    if (binary->length > 0 && !binary->failed)
        return build_binary(runtime, binary, error);
    error_set(error, ERROR_INTERNAL, "%s gave no binary for a kernel", runtime->device.name);
    return NULL;
}

static cl_program build_and_cache(const Runtime *runtime, const Text *whole, BinaryPatch *patch,
                                  Text *binary, Error *error)
{
    cl_program program = patch ? build_patched(runtime, whole, patch, binary, error)
                               : build_source(runtime, whole, binary, error);
    if (program && binary->length > 0)
        cache_store(CACHE_PROGRAM, whole, binary);
    return program;
}

void runtime_identify(const Runtime *runtime, Text *text)
{
    const Device *device = &runtime->device;
    char identity[1024];
    int length = snprintf(identity, sizeof identity, "%s|%s|%s|%s", device->platform, device->name,
                          device->driver, build_options(device));
    text_add(text, "// ");
    for (int i = 0; i < length; i++)
        text_printf(text, "%02x", (unsigned char)identity[i]);
    text_printf(text, "\n#define HAS_FLOAT64 %d\n#define IS_CPU %d\n", device->features.float64,
                device->is_cpu);
}

void runtime_add_instructions(const Runtime *runtime, Text *source)
{
    Features features = runtime->device.features;
    text_printf(source, "%s%s%s", cl_conversions, cl_arithmetic, cl_folds);
    if (features_lacking(features, ALL_FEATURES))
        text_printf(source, "#define HAS_SUBNORMALS %d\n#define HAS_ROUNDING %d\n%s%s",
                    features.float32_subnormals, features.float32_exact_rounding, cl_soft_float,
                    cl_soft_instructions);
}

Digest fingerprint_of(const Text *source)
{
    Digest fingerprint = {0};
    digest_add(&fingerprint, source->data, source->length);
    return fingerprint;
}

/* The text is also the cache's key, so it opens with all else that decides the binary. */
static Text whole_source(const Runtime *runtime, const Text *source, bool is_ours)
{
    Text whole = {.failed = source->failed};
    runtime_identify(runtime, &whole);
    text_printf(&whole, "%s%s%s", is_ours ? cl_prelude : "", is_ours ? cl_values : "",
                text_string(source));
    return whole;
}

typedef struct {
    const Runtime *runtime;
    const char *name; /* for the log */
    Text whole;
    BinaryPatch *patch;
} Order;

static cl_program make_program(void *context, Error *error)
{
    const Order *order = context;
    const Runtime *runtime = order->runtime;
    double start = clock_seconds();
    Text binary = {0};
    cl_program program = cache_load(CACHE_PROGRAM, &order->whole, &binary)
                             ? build_binary(runtime, &binary, &(Error){0})
                             : NULL;
    const char *action = program ? "load" : "compile";
    if (!program)
        program = build_and_cache(runtime, &order->whole, order->patch, &binary, error);
    text_free(&binary);
    setup_log_add(runtime->setup, start, action, order->name);
    return program;
}

/* Frees the order's text. */
static cl_program get_program(Order *order, Error *error)
{
    cl_program program =
        !order->whole.failed || fail_no_memory(error)
            ? program_table_get(order->runtime->programs, &order->whole, make_program, order, error)
            : NULL;
    text_free(&order->whole);
    return program;
}

bool runtime_build(const Runtime *runtime, Text *source, BinaryPatch *patch,
                   const KernelSlot *slots, Error *error)
{
    cl_program program = get_program(
        &(Order){runtime, slots->name, whole_source(runtime, source, true), patch}, error);
    text_free(source);
    if (!program)
        return false;
    cl_int status = CL_SUCCESS;
    for (; slots->name && status == CL_SUCCESS; slots++)
        *slots->kernel = clCreateKernel(program, slots->name, &status);
    clReleaseProgram(program);
    return cl_check(status, "load a kernel", error);
}

cl_program runtime_build_foreign(const Runtime *runtime, const char *name, const Text *source,
                                 Error *error)
{
    return get_program(&(Order){runtime, name, whole_source(runtime, source, false), NULL}, error);
}

bool runtime_has_cached(const Runtime *runtime, Text *source)
{
    Text whole = whole_source(runtime, source, true);
    bool is_cached = !whole.failed && cache_has(CACHE_PROGRAM, &whole);
    text_free(&whole);
    text_free(source);
    return is_cached;
}
