/* A context on one device: building programs, making buffers and launching kernels. */
#ifndef KERNELS_OPENCL_RUNTIME_H
#define KERNELS_OPENCL_RUNTIME_H

#include "core/digest.h"
#include "core/text.h"
#include "kernels/opencl/api.h"
#include "kernels/opencl/devices.h"
#include "kernels/opencl/program_table.h"
#include "kernels/setup_log.h"

/* The texts of kernels/cl/NAME.cl, which the build embeds. */
extern const char cl_prelude[], cl_values[], cl_conversions[], cl_arithmetic[], cl_folds[],
    cl_launch[], cl_launch_store[], cl_launch_fold[], cl_product_task[], cl_product_portable[],
    cl_tensor_tiles[], cl_tensor_split[], cl_tensor_plain[], cl_tensor_wgmma[], cl_tensor_mma[],
    cl_tensor_mma_split[], cl_tensor_mma_float64[], cl_transform_lines[], cl_copy[],
    cl_soft_float[], cl_soft_instructions[];

typedef struct {
    Device device;
    cl_context context;
    ProgramTable *programs;
    SetupLog *setup;
} Runtime;

/* Whatever the result, call runtime_close. */
bool runtime_open(Runtime *runtime, const Device *device, Error *error);
void runtime_close(Runtime *runtime);

cl_command_queue runtime_queue(const Runtime *runtime, Error *error);

/* Waits for all of a queue's commands. Use it instead of clFinish. */
cl_int queue_finish(cl_command_queue queue);

/* `flags` adds to CL_MEM_READ_WRITE. */
cl_mem runtime_buffer(const Runtime *runtime, cl_mem_flags flags, int64_t bytes, Error *error);

/* Adds lines of OpenCL C that stand for the device, its driver and the options of its builds. */
void runtime_identify(const Runtime *runtime, Text *text);

/* Adds the functions of kernels/instructions.h, in software where the device falls short. */
void runtime_add_instructions(const Runtime *runtime, Text *source);

typedef struct Trial Trial;

/* Names a kernel for its trial. Add to it whatever else the trial depends on. */
Digest fingerprint_of(const Text *source);

/* Edits a built program's binary, which is then built again. */
typedef void BinaryPatch(Text *binary);

typedef struct {
    const char *name;
    cl_kernel *kernel;
} KernelSlot;

/* Builds the prelude, values.cl and `source`, or takes the result from the cache, and fills in the
 * `slots`, which end with a NULL name. Frees `source`. `patch` may be NULL. A failed build leaves
 * the compiler's log in the error. Threads may call it at once, and a source is built only once. */
bool runtime_build(const Runtime *runtime, Text *source, BinaryPatch *patch,
                   const KernelSlot *slots, Error *error);

/* The same for a library's whole program, which the caller releases. */
cl_program runtime_build_foreign(const Runtime *runtime, const char *name, const Text *source,
                                 Error *error);

/* Whether runtime_build would be quick. Frees `source`. */
bool runtime_has_cached(const Runtime *runtime, Text *source);

/* Whether the device has the registers and local memory for work-groups of `items`. */
bool kernel_fits(const Runtime *runtime, cl_kernel kernel, int64_t items);

/* Halves `items` until every kernel of the list fits, or it is 1. */
int64_t kernels_fit_items(const Runtime *runtime, const KernelSlot *slots, int64_t items);

/* Accept NULL. */
void release_kernel(cl_kernel kernel);
void release_buffer(cl_mem buffer);
void release_event(cl_event *event);

/* Commands queued one after another. Only the first and last keep their events. */
typedef struct {
    cl_command_queue queue;
    cl_event after; /* what the first must wait for, or NULL; borrowed */
    cl_event first;
    cl_event last;
} Chain;

typedef struct {
    size_t size;
    const void *value;
} Argument;

#define ARGUMENT(variable)            \
    {                                 \
        sizeof(variable), &(variable) \
    }
#define BUFFER_ARGUMENT(variable)   \
    {                               \
        sizeof(cl_mem), &(variable) \
    }

/* groups[0] by groups[1] work-groups, each a line of `items`. */
typedef struct {
    int64_t groups[2];
    int64_t items;
    bool is_followed; /* by another launch in the chain, so it can spare the cost of an event */
} Grid;

/* `arguments` ends with one of size 0. */
bool chain_launch(Chain *chain, cl_kernel kernel, Grid grid, const Argument *arguments,
                  Error *error);

/* Queues the filling of part of a buffer with zeros. `offset` and `bytes` are multiples of 4. */
bool chain_clear(Chain *chain, cl_mem buffer, int64_t offset, int64_t bytes, Error *error);

bool chain_copy(Chain *chain, cl_mem to, int64_t to_offset, cl_mem from, int64_t from_offset,
                int64_t bytes, Error *error);

/* `data` must stay as it is until the command has run. */
bool chain_upload(Chain *chain, cl_mem to, int64_t offset, const void *data, int64_t bytes,
                  Error *error);

/* Waits for the chain, and copies part of a buffer to `data`. */
bool chain_download(Chain *chain, void *data, cl_mem from, int64_t offset, int64_t bytes,
                    Error *error);

/* Waits for the chain, and shows the host a buffer from `start` to `end`, or to its own end. */
void *chain_map(Chain *chain, cl_mem buffer, int64_t start, int64_t end, bool writes, Error *error);
bool chain_unmap(Chain *chain, cl_mem buffer, void *data, Error *error);

void chain_release(Chain *chain);

#endif
