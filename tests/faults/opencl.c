/* Fails OpenCL calls as a device that is lost does. Retaining, releasing and unmapping are left
 * alone, since nothing depends on their status. */
#include "kernels/opencl/api.h"
#include "tests/faults/fault.h"

#define STRIKES(function) fault_strikes("opencl", #function, 0)

#define CALL(function, parameters, arguments) \
    WRAP(cl_int, function, parameters, arguments, STRIKES(function), CL_OUT_OF_RESOURCES)

#define CREATOR(type, function, parameters, arguments)             \
    WRAP(type, function, parameters, arguments, STRIKES(function), \
         (*status = CL_OUT_OF_RESOURCES, NULL))

/* A lost device runs nothing more, so the work has ended when a wait fails. */
#define WAIT(function, parameters, arguments)                        \
    WRAP(cl_int, function, parameters, arguments, STRIKES(function), \
         (__real_##function arguments, CL_OUT_OF_RESOURCES))

/* clang-format off */
CALL(clGetPlatformIDs, (cl_uint a, cl_platform_id *b, cl_uint *c), (a, b, c))
CALL(clGetPlatformInfo, (cl_platform_id a, cl_platform_info b, size_t c, void *d, size_t *e),
     (a, b, c, d, e))
CALL(clGetDeviceIDs, (cl_platform_id a, cl_device_type b, cl_uint c, cl_device_id *d, cl_uint *e),
     (a, b, c, d, e))
CALL(clGetDeviceInfo, (cl_device_id a, cl_device_info b, size_t c, void *d, size_t *e),
     (a, b, c, d, e))
CALL(clGetProgramInfo, (cl_program a, cl_program_info b, size_t c, void *d, size_t *e),
     (a, b, c, d, e))
CALL(clGetProgramBuildInfo, (cl_program a, cl_device_id b, cl_program_build_info c, size_t d,
     void *e, size_t *f), (a, b, c, d, e, f))
CALL(clGetKernelWorkGroupInfo, (cl_kernel a, cl_device_id b, cl_kernel_work_group_info c, size_t d,
     void *e, size_t *f), (a, b, c, d, e, f))
CALL(clGetEventProfilingInfo, (cl_event a, cl_profiling_info b, size_t c, void *d, size_t *e),
     (a, b, c, d, e))
CALL(clBuildProgram, (cl_program a, cl_uint b, const cl_device_id *c, const char *d, void *e,
     void *f), (a, b, c, d, e, f))
CALL(clSetKernelArg, (cl_kernel a, cl_uint b, size_t c, const void *d), (a, b, c, d))
CALL(clEnqueueNDRangeKernel, (cl_command_queue a, cl_kernel b, cl_uint c, const size_t *d,
     const size_t *e, const size_t *f, cl_uint g, const cl_event *h, cl_event *i),
     (a, b, c, d, e, f, g, h, i))
CALL(clEnqueueFillBuffer, (cl_command_queue a, cl_mem b, const void *c, size_t d, size_t e,
     size_t f, cl_uint g, const cl_event *h, cl_event *i), (a, b, c, d, e, f, g, h, i))
CALL(clEnqueueCopyBuffer, (cl_command_queue a, cl_mem b, cl_mem c, size_t d, size_t e, size_t f,
     cl_uint g, const cl_event *h, cl_event *i), (a, b, c, d, e, f, g, h, i))
CALL(clEnqueueWriteBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e,
     const void *f, cl_uint g, const cl_event *h, cl_event *i), (a, b, c, d, e, f, g, h, i))
CALL(clEnqueueReadBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, void *f,
     cl_uint g, const cl_event *h, cl_event *i), (a, b, c, d, e, f, g, h, i))
CALL(clFlush, (cl_command_queue a), (a))
CREATOR(cl_context, clCreateContext, (const cl_context_properties *a, cl_uint b,
        const cl_device_id *c, void *d, void *e, cl_int *status), (a, b, c, d, e, status))
CREATOR(cl_command_queue, clCreateCommandQueue, (cl_context a, cl_device_id b,
        cl_command_queue_properties c, cl_int *status), (a, b, c, status))
CREATOR(cl_mem, clCreateBuffer, (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *status),
        (a, b, c, d, status))
CREATOR(cl_program, clCreateProgramWithSource, (cl_context a, cl_uint b, const char **c,
        const size_t *d, cl_int *status), (a, b, c, d, status))
CREATOR(cl_program, clCreateProgramWithBinary, (cl_context a, cl_uint b, const cl_device_id *c,
        const size_t *d, const unsigned char **e, cl_int *f, cl_int *status),
        (a, b, c, d, e, f, status))
CREATOR(cl_kernel, clCreateKernel, (cl_program a, const char *b, cl_int *status), (a, b, status))
CREATOR(void *, clEnqueueMapBuffer, (cl_command_queue a, cl_mem b, cl_bool c, cl_map_flags d,
        size_t e, size_t f, cl_uint g, const cl_event *h, cl_event *i, cl_int *status),
        (a, b, c, d, e, f, g, h, i, status))
WAIT(clFinish, (cl_command_queue a), (a))
WAIT(clWaitForEvents, (cl_uint a, const cl_event *b), (a, b))
/* clang-format on */
