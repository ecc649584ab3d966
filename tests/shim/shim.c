/* Preloaded by tests to make the machine look different. GPUPROC_SHIM lists the disguises. */
#define CL_TARGET_OPENCL_VERSION 120
#include "formats/flat/huge_pages.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool wears(const char *disguise)
{
    const char *list = getenv("GPUPROC_SHIM");
    return list && strstr(list, disguise);
}

static bool is_last_of_its_platform(cl_device_id device)
{
    cl_platform_id platform;
    cl_device_id all[16];
    cl_uint count = 0;
    REAL(clGetDeviceInfo)(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 16, all, &count);
    return count > 0 && all[count - 1] == device;
}

enum { SMALL_BUFFER_BYTES = 4 << 20 };

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status)
{
    if (size <= SMALL_BUFFER_BYTES || !wears("small-buffers"))
        return REAL(clCreateBuffer)(context, flags, size, host, status);
    if (status)
        *status = CL_INVALID_BUFFER_SIZE;
    return NULL;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *size_out)
{
    cl_int status = REAL(clGetDeviceInfo)(device, name, size, value, size_out);
    cl_bitfield *bits = value;
    if (status != CL_SUCCESS || !value)
        return status;
    if (name == CL_DEVICE_DOUBLE_FP_CONFIG &&
        (wears("no-float64") || (wears("last-lacks-doubles") && is_last_of_its_platform(device))))
        *bits = 0;
    if (name == CL_DEVICE_SINGLE_FP_CONFIG && wears("no-exact-sqrt"))
        *bits &= ~CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    if (name == CL_DEVICE_SINGLE_FP_CONFIG && wears("no-subnormals"))
        *bits &= ~CL_FP_DENORM;
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && wears("small-buffers"))
        *(cl_ulong *)value = SMALL_BUFFER_BYTES;
    if (name == CL_DEVICE_TYPE && wears("last-is-gpu"))
        *bits = is_last_of_its_platform(device) ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS && wears("many-units"))
        *(cl_uint *)value = 2000;
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS && wears("one-unit"))
        *(cl_uint *)value = 1;
    return status;
}

/* Makes the disguise true, where the driver heeds the option. */
cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *context)
{
    while (wears("compiler-awaits-go") && access("go", F_OK) != 0)
        usleep(1000);
    char more[256];
    snprintf(more, sizeof more, "%s%s", options,
             wears("no-subnormals") ? " -cl-denorms-are-zero" : "");
    return REAL(clBuildProgram)(program, count, devices, more, notify, context);
}

enum { FEW_ITEMS = 64 };

/* As when a kernel takes so many registers that it allows fewer work-items than its device. */
cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t size, void *value,
                                size_t *size_out)
{
    cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, size_out);
    if (name == CL_KERNEL_WORK_GROUP_SIZE && value && wears("few-registers"))
        *(size_t *)value = FEW_ITEMS;
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    if (wears("few-registers") && local[0] > FEW_ITEMS)
        return CL_INVALID_WORK_GROUP_SIZE;
    if (wears("idle-kernels"))
        return clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, waits,
                                        wait_list, event);
}

enum { DELAY_MICROSECONDS = 30000 };

static bool is_slowed(cl_event event)
{
    cl_command_queue queue;
    cl_device_id device;
    if (!wears("first-is-slow") && !wears("last-is-slow"))
        return false;
    clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL);
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    return is_last_of_its_platform(device) == wears("last-is-slow");
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    if (is_slowed(events[0]))
        usleep(DELAY_MICROSECONDS);
    return REAL(clWaitForEvents)(count, events);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size, void *value,
                               size_t *size_out)
{
    cl_int status = REAL(clGetEventProfilingInfo)(event, name, size, value, size_out);
    if (name == CL_PROFILING_COMMAND_END && is_slowed(event))
        *(cl_ulong *)value += 1000 * (cl_ulong)DELAY_MICROSECONDS;
    return status;
}

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    return wears("nothing-registered") ? -1001 : REAL(clGetPlatformIDs)(capacity, platforms, count);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *status)
{
    const char *broken = "kernel void k(void) { word_that_the_shim_planted; }";
    if (wears("broken-compiler") ||
        (wears("broken-tensor-kernels") && strstr(strings[0], "MULTIPLY_KERNEL")))
        return REAL(clCreateProgramWithSource)(context, 1, &broken, NULL, status);
    char *product = wears("miscompiles-products") ? strstr(strings[0], "fma(a, b, sum)") : NULL;
    if (product)
        product[strlen("fma(a, ")] = 'a';
    char *term = wears("miscompiles-tensors") ? strstr(strings[0], "*mine = add_block(") : NULL;
    if (term)
        term[strlen("*mine =")] = '-';
    char *weight = wears("miscompiles-tensors") ? strstr(strings[0], "sum += a[i] * b[i]") : NULL;
    if (weight)
        weight[strlen("sum ")] = '-';
    char *run = wears("miscompiles-tensors") ? strstr(strings[0], "sum += vload_half8(") : NULL;
    if (run)
        run[strlen("sum ")] = '-';
    char *plus = wears("miscompiles-sums") ? strstr(strings[0], "settle_##F(a + b") : NULL;
    if (plus)
        plus[strlen("settle_##F(a ")] = '-';
    char *sum = wears("miscompiles-transforms") ? strstr(strings[0], "VkFFT_main") : NULL;
    while (sum && (sum = strstr(sum, ".x + temp_")))
        sum[3] = '-';
    return REAL(clCreateProgramWithSource)(context, count, strings, lengths, status);
}

/* A GPU is looked for only if there are device files. */
int glob64(const char *pattern, int flags, int (*on_error)(const char *, int), glob64_t *found)
{
    bool pretends = wears("last-is-gpu") && strncmp(pattern, "/dev/", strlen("/dev/")) == 0;
    return REAL(glob64)(pretends ? "/" : pattern, flags, on_error, found);
}

int open64(const char *path, int flags, ...)
{
    bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    int mode = nameless || flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (nameless && wears("no-nameless-files")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return REAL(open64)(path, flags, mode);
}

/* NFS lacks these flags too. */
int renameat2(int here, const char *from, int there, const char *to, unsigned flags)
{
    errno = EINVAL;
    return flags && wears("no-nameless-files") ? -1 : REAL(renameat2)(here, from, there, to, flags);
}

/* With a file partly written, leaves the process's number in "stalled" and waits to be killed. */
static void stall_at_second_write(int fd)
{
    static atomic_int writes;
    if (!wears("stall-while-writing") || fd <= STDERR_FILENO || atomic_fetch_add(&writes, 1) != 1)
        return;
    FILE *file = fopen("stalled", "w");
    if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file) != 0)
        abort();
    for (;;)
        pause();
}

/* HDF5 writes with this. */
size_t fwrite(const void *data, size_t size, size_t count, FILE *stream)
{
    stall_at_second_write(fileno(stream));
    return REAL(fwrite)(data, size, count, stream);
}

ssize_t pwrite64(int fd, const void *data, size_t bytes, off64_t offset)
{
    stall_at_second_write(fd);
    if (wears("full-disk") && offset > 1 << 20) {
        errno = ENOSPC;
        return -1;
    }
    return REAL(pwrite64)(fd, data, bytes, offset);
}

void *dlopen(const char *name, int flags)
{
    bool hidden =
        name && wears("no-codecs") &&
        (strstr(name, "libdeflate") || strstr(name, "libblosc") || strstr(name, "libzstd"));
    /* The disguise liblz4.so.1 hides that library, and so on. */
    hidden |= name && strstr(name, ".so.") && wears(name);
    return hidden ? NULL : REAL(dlopen)(name, flags);
}

int remove(const char *path)
{
    Dl_info caller;
    struct stat status;
    if (wears("log-driver-deletions") && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "libpocl") && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        fprintf(stderr, "the driver deleted %s\n", path);
    return REAL(remove)(path);
}

static int collapse(void *start, size_t bytes)
{
    static atomic_int calls;
    if (wears("no-huge-pages"))
        errno = EINVAL;
    else if (wears("busy-huge-pages"))
        errno = EAGAIN;
    else if (wears("few-huge-pages") && atomic_fetch_add(&calls, 1) >= 3)
        errno = ENOMEM;
    else
        errno = syscall(SYS_madvise, start, bytes, MADV_COLLAPSE) == 0 ? 0 : errno;
    int cause = errno;
    if (wears("log-huge-pages"))
        fprintf(stderr, "%zu %d\n", bytes, cause);
    errno = cause;
    return cause ? -1 : 0;
}

int madvise(void *start, size_t bytes, int advice)
{
    if (advice == MADV_COLLAPSE)
        return collapse(start, bytes);
    bool is_full = wears("full-disk") && !(wears("nearly-full-disk") && bytes == 1);
    if ((wears("no-populate") || is_full) && advice == MADV_POPULATE_WRITE) {
        errno = is_full ? EFAULT : EINVAL;
        return -1;
    }
    return (int)syscall(SYS_madvise, start, bytes, advice);
}

int fallocate64(int fd, int mode, off64_t offset, off64_t length)
{
    if (wears("no-fallocate") || (wears("full-disk") && offset > 1 << 20)) {
        errno = wears("full-disk") ? ENOSPC : EOPNOTSUPP;
        return -1;
    }
    return REAL(fallocate64)(fd, mode, offset, length);
}

static bool lacks_locks(int fd)
{
    struct stat status;
    errno = ENOLCK;
    return wears("no-locks") ||
           (wears("no-folder-locks") && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode));
}

int flock(int fd, int operation)
{
    return lacks_locks(fd) ? -1 : REAL(flock)(fd, operation);
}

int fcntl64(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    bool locks = command == F_OFD_SETLK || command == F_OFD_GETLK;
    return locks && lacks_locks(fd) ? -1 : REAL(fcntl64)(fd, command, argument);
}

ssize_t getxattr(const char *path, const char *name, void *value, size_t size)
{
    if (!wears("no-xattrs"))
        return REAL(getxattr)(path, name, value, size);
    errno = ENOTSUP;
    return -1;
}

int fsetxattr(int fd, const char *name, const void *value, size_t size, int flags)
{
    if (!wears("no-xattrs"))
        return REAL(fsetxattr)(fd, name, value, size, flags);
    errno = ENOTSUP;
    return -1;
}

int fstatvfs64(int fd, struct statvfs64 *disk)
{
    int status = REAL(fstatvfs64)(fd, disk);
    if (status == 0 && wears("megabyte-free"))
        disk->f_bfree = disk->f_bavail = (1 << 20) / disk->f_frsize;
    return status;
}

int fsync(int fd)
{
    if (wears("log-syncs"))
        fputs("synced\n", stderr);
    return REAL(fsync)(fd);
}

/* Shows the folder "cgroup" in place of the system's control groups. */
FILE *fopen64(const char *path, const char *mode)
{
    static const char ROOT[] = "/sys/fs/";
    if (wears("cgroups") && strcmp(path, "/proc/self/cgroup") == 0)
        path = "cgroup/self";
    else if (wears("cgroups") && strncmp(path, "/sys/fs/cgroup", strlen("/sys/fs/cgroup")) == 0)
        path += strlen(ROOT);
    return REAL(fopen64)(path, mode);
}
