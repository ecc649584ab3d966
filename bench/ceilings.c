/* Measures what bounds any streaming program here, and prints it as JSON in bytes a second: reading
 * one file, writing one new file in each of several ways, and pinned transfers to and from a GPU.
 * With --file-per-writer it measures only the ways of writing a new file on each thread.
 * usage: bench-ceilings SCRATCH_FILE SIZE [--file-per-writer] */
#include "core/io.h"
#include "core/machine.h"
#include "core/number.h"
#include "core/sizes.h"
#include "formats/flat/huge_pages.h"
#include "kernels/opencl/runtime.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PIECE HUGE_PAGE
#define TRANSFER (256 * MIB)

enum { MOST_THREADS = 256, TRANSFERS = 8 };

typedef enum { PREAD, PWRITE, MAP_PIECES, MAP_WHOLE, MAP_HUGE } Method;

typedef struct {
    Method method;
    int fd;
    int64_t bytes;
    char *whole;
    atomic_llong next;
} FileTrial;

static void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static char *map_file(const FileTrial *trial, int64_t offset, int64_t bytes)
{
    char *window = mmap(NULL, (size_t)bytes, PROT_WRITE, MAP_SHARED, trial->fd, offset);
    require(window != MAP_FAILED, "mmap");
    return window;
}

static void write_mapped(const FileTrial *trial, const char *piece, int64_t offset)
{
    char *window =
        trial->method == MAP_PIECES ? map_file(trial, offset, PIECE) : trial->whole + offset;
    if (trial->method == MAP_HUGE && madvise(window, 1, MADV_POPULATE_WRITE) == 0)
        madvise(window, PIECE, MADV_COLLAPSE);
    madvise(window, PIECE, MADV_POPULATE_WRITE);
    memcpy(window, piece, PIECE);
    if (trial->method == MAP_PIECES)
        munmap(window, PIECE);
    else
        madvise(window, PIECE, MADV_DONTNEED);
}

static void *move_pieces(void *argument)
{
    FileTrial *trial = argument;
    char *piece = malloc(PIECE);
    require(piece != NULL, "malloc");
    memset(piece, 1, PIECE);
    for (int64_t offset; (offset = atomic_fetch_add(&trial->next, PIECE)) < trial->bytes;) {
        if (trial->method == PREAD)
            require(read_at(trial->fd, piece, PIECE, offset) == PIECE, "read");
        else if (trial->method == PWRITE)
            require(write_at(trial->fd, piece, PIECE, offset), "write");
        else
            write_mapped(trial, piece, offset);
    }
    free(piece);
    return NULL;
}

/* Allocating the file counts as part of writing it. */
static double file_rate(const char *path, int64_t bytes, Method method, bool allocates, int threads)
{
    if (method != PREAD)
        unlink(path);
    double start = clock_seconds();
    FileTrial trial = {.method = method, .fd = open(path, O_RDWR | O_CREAT, 0600), .bytes = bytes};
    require(trial.fd >= 0, path);
    if (method != PREAD)
        require((allocates ? posix_fallocate(trial.fd, 0, bytes) : ftruncate(trial.fd, bytes)) == 0,
                path);
    trial.whole = huge_pages_map(trial.fd, bytes);
    require(trial.whole != NULL, "mmap");
    pthread_t thread[MOST_THREADS];
    for (int i = 0; i < threads; i++)
        require(pthread_create(&thread[i], NULL, move_pieces, &trial) == 0, "thread");
    for (int i = 0; i < threads; i++)
        pthread_join(thread[i], NULL);
    munmap(trial.whole, (size_t)bytes);
    close(trial.fd);
    return (double)bytes / (clock_seconds() - start);
}

typedef struct {
    char path[PATH_MAX];
    int64_t bytes;
    Method method;
    bool allocates;
    pthread_t thread;
} Writer;

static void *write_own_file(void *argument)
{
    const Writer *writer = argument;
    file_rate(writer->path, writer->bytes, writer->method, writer->allocates, 1);
    return NULL;
}

static double file_per_writer_rate(const char *stem, int64_t bytes, Method method, bool allocates,
                                   int count)
{
    static Writer writers[MOST_THREADS];
    int64_t share = round_up(bytes / count, PIECE);
    double start = clock_seconds();
    for (int i = 0; i < count; i++) {
        Writer *writer = &writers[i];
        *writer = (Writer){.bytes = share, .method = method, .allocates = allocates};
        snprintf(writer->path, sizeof writer->path, "%s.%d", stem, i);
        require(pthread_create(&writer->thread, NULL, write_own_file, writer) == 0, "thread");
    }
    for (int i = 0; i < count; i++)
        pthread_join(writers[i].thread, NULL);
    double seconds = clock_seconds() - start;
    for (int i = 0; i < count; i++)
        unlink(writers[i].path);
    return (double)(share * count) / seconds;
}

static void print_file_per_writer_rates(const char *stem, int64_t bytes, int threads)
{
    static const char *const NAMES[] = {[PWRITE] = "pwrite",
                                        [MAP_PIECES] = "mapped in pieces",
                                        [MAP_WHOLE] = "mapped whole",
                                        [MAP_HUGE] = "in huge pages"};
    const char *separator = "{";
    for (int count = threads; count >= threads / 2 && count > 0; count /= 2)
        for (Method method = PWRITE; method <= MAP_HUGE; method++)
            for (int allocates = 0; allocates <= (method != MAP_HUGE); allocates++) {
                printf("%s\"%d writers, %s%s\": %.0f", separator, count, NAMES[method],
                       allocates ? ", allocated first" : "",
                       file_per_writer_rate(stem, bytes, method, allocates, count));
                separator = ", ";
            }
    printf("}\n");
}

static void print_bus_rates(void)
{
    Device device;
    Runtime runtime;
    Error error;
    if (!devices_find((DeviceQuery){.gpu_only = true}, &device) ||
        !runtime_open(&runtime, &device, &error))
        return;
    cl_command_queue queue = runtime_queue(&runtime, &error);
    cl_mem pinned = runtime_buffer(&runtime, CL_MEM_ALLOC_HOST_PTR, TRANSFER, &error);
    cl_mem buffer = runtime_buffer(&runtime, 0, TRANSFER, &error);
    void *host =
        clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_WRITE, 0, TRANSFER, 0, NULL, NULL, NULL);
    require(host != NULL, "pinning");
    for (int down = 0; down < 2; down++) {
        double best = 0;
        for (int i = 0; i < TRANSFERS; i++) {
            double start = clock_seconds();
            cl_int status =
                down ? clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, TRANSFER, host, 0, NULL, NULL)
                     : clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, TRANSFER, host, 0, NULL,
                                            NULL);
            require(status == CL_SUCCESS && clFinish(queue) == CL_SUCCESS, "transfer");
            best = fmax(best, TRANSFER / (clock_seconds() - start));
        }
        printf(", \"%s\": %.0f", down ? "download" : "upload", best);
    }
}

int main(int argc, char **argv)
{
    int64_t bytes;
    bool file_per_writer = argc == 4 && strcmp(argv[3], "--file-per-writer") == 0;
    require((argc == 3 || file_per_writer) && parse_size(argv[2], &bytes),
            "usage: bench-ceilings SCRATCH_FILE SIZE [--file-per-writer]");
    bytes = round_up(bytes, PIECE);
    int threads = (int)min64(machine_threads(), MOST_THREADS);
    if (file_per_writer) {
        print_file_per_writer_rates(argv[1], bytes, threads);
        return 0;
    }
    printf("{\"writes\": [%.0f", file_rate(argv[1], bytes, PWRITE, false, 1));
    printf(", %.0f", file_rate(argv[1], bytes, PWRITE, true, 1));
    for (Method method = MAP_PIECES; method <= MAP_WHOLE; method++)
        for (int allocates = 0; allocates < 2; allocates++)
            printf(", %.0f", file_rate(argv[1], bytes, method, allocates, threads));
    for (int count = threads; count >= threads / 2 && count > 0; count /= 2)
        printf(", %.0f", file_rate(argv[1], bytes, MAP_HUGE, false, count));
    /* Last, so that the file is read from small pages, as the benchmarks' inputs are. */
    for (int allocates = 0; allocates < 2; allocates++)
        printf(", %.0f", file_rate(argv[1], bytes, MAP_WHOLE, allocates, (threads + 1) / 2));
    /* The first reading of new pages also moves them between the kernel's lists. */
    file_rate(argv[1], bytes, PREAD, false, threads);
    printf("], \"read\": %.0f", file_rate(argv[1], bytes, PREAD, false, threads));
    unlink(argv[1]);
    print_bus_rates();
    printf("}\n");
    return 0;
}
