/* pwrite is the cheapest way for one thread to fill a file, but it holds the inode's lock, so a
 * second thread gains nothing by it. Copies into a shared mapping do scale. One writer at a time
 * therefore uses pwrite and the rest map their boxes. Mapping is safe only over allocated space,
 * where a full disk cannot turn into SIGBUS. */
#include "formats/region_writer.h"

#include "core/io.h"
#include "core/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ALLOCATION_STEP (32 * MIB)
#define SMALLEST_MAPPED_REGION (4 * MIB)
#define SHORT_RUN (16 * KIB)
/* Bounds the pages that scattered runs keep resident, and the address space in use. */
#define MAPPING_WINDOW (32 * MIB)

struct RegionWriter {
    const StagedFile *file;
    int64_t offset;
    int64_t bytes; /* negative if unknown */
    int64_t element_size;
    Shape shape;
    pthread_t allocator;
    bool has_allocator;
    atomic_bool closing;
    atomic_flag pwrite_taken;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t progressed;
    bool allocating;
    int64_t allocated;
    int allocation_errno; /* 0 also where the file system cannot allocate ahead */
    int64_t rows;
};

static void *allocate_space(void *argument)
{
    RegionWriter *writer = argument;
    for (bool more = true; more;) {
        int64_t step = min64(ALLOCATION_STEP, writer->bytes - writer->allocated);
        int cause = fallocate(writer->file->fd, 0, writer->offset + writer->allocated, step) == 0
                        ? 0
                        : errno;
        pthread_mutex_lock(&writer->lock);
        writer->allocated += cause ? 0 : step;
        if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG || cause == EIO)
            writer->allocation_errno = cause;
        more = (!cause || cause == EINTR) && writer->allocated < writer->bytes &&
               !atomic_load(&writer->closing);
        writer->allocating = more;
        pthread_cond_broadcast(&writer->progressed);
        pthread_mutex_unlock(&writer->lock);
    }
    return NULL;
}

RegionWriter *region_writer_open(const StagedFile *file, int64_t offset, const Result *result,
                                 Error *error)
{
    RegionWriter *writer = allocate(sizeof *writer, error);
    if (!writer)
        return NULL;
    writer->file = file;
    writer->offset = offset;
    writer->shape = result->shape;
    writer->element_size = dtype_size(result->dtype);
    writer->bytes = shape_elements(&result->shape) * writer->element_size;
    atomic_flag_clear(&writer->pwrite_taken);
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->progressed, NULL);
    if (writer->bytes >= SMALLEST_MAPPED_REGION) {
        writer->allocating = true;
        writer->has_allocator =
            pthread_create(&writer->allocator, NULL, allocate_space, writer) == 0;
        if (!writer->has_allocator)
            writer->allocating = false;
    }
    return writer;
}

static int64_t run_position(const RegionWriter *writer, const Runs *runs, int64_t run)
{
    return writer->offset + runs_offset(runs, run) * writer->element_size;
}

/* Copies runs from number `run` on through one mapping. Returns how many, or 0 if it cannot. */
static int64_t copy_mapped(const RegionWriter *writer, const Runs *runs, int64_t run,
                           const char *data)
{
    int64_t run_bytes = runs->length * writer->element_size;
    int64_t page = sysconf(_SC_PAGESIZE);
    int64_t start = run_position(writer, runs, run) / page * page;
    int64_t stop = run + 1;
    while (stop < runs->count &&
           run_position(writer, runs, stop) + run_bytes - start <= MAPPING_WINDOW)
        stop++;
    size_t length = (size_t)(run_position(writer, runs, stop - 1) + run_bytes - start);
    char *window = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, writer->file->fd, start);
    if (window == MAP_FAILED)
        return 0;
    for (int64_t i = run; i < stop; i++) {
        int64_t at = run_position(writer, runs, i) - start;
#ifdef MADV_POPULATE_WRITE
        if (run_bytes >= SHORT_RUN)
            madvise(window + at - at % page, (size_t)(run_bytes + at % page), MADV_POPULATE_WRITE);
#endif
        memcpy(window + at, data + i * run_bytes, (size_t)run_bytes);
    }
    munmap(window, length);
    return stop - run;
}

static bool put_runs(const RegionWriter *writer, const Runs *runs, const char *data, bool mapped)
{
    int64_t run_bytes = runs->length * writer->element_size;
    for (int64_t run = 0; run < runs->count;) {
        int64_t copied = mapped ? copy_mapped(writer, runs, run, data) : 0;
        if (!copied && !write_at(writer->file->fd, data + run * run_bytes, run_bytes,
                                 run_position(writer, runs, run)))
            return false;
        run += max64(copied, 1);
    }
    return true;
}

bool region_writer_put(RegionWriter *writer, const Parcel *parcel, Error *error)
{
    const Box *box = parcel->box;
    Runs runs = box_runs(box, &writer->shape);
    int64_t end = (runs_offset(&runs, runs.count - 1) + runs.length) * writer->element_size;

    pthread_mutex_lock(&writer->lock);
    while (writer->allocating && writer->allocated < end)
        pthread_cond_wait(&writer->progressed, &writer->lock);
    bool can_map = writer->allocated >= end;
    int cause = writer->allocation_errno;
    if (box->size.rank > 0)
        writer->rows = max64(writer->rows, box->start[0] + box->size.dim[0]);
    pthread_mutex_unlock(&writer->lock);
    if (cause) {
        errno = cause;
        return staged_file_fail(writer->file, error);
    }

    bool takes_pwrite = runs.length * writer->element_size >= SHORT_RUN &&
                        !atomic_flag_test_and_set(&writer->pwrite_taken);
    bool written = put_runs(writer, &runs, parcel->data, can_map && !takes_pwrite);
    if (takes_pwrite)
        atomic_flag_clear(&writer->pwrite_taken);
    return written || staged_file_fail(writer->file, error);
}

int64_t region_writer_rows(RegionWriter *writer)
{
    pthread_mutex_lock(&writer->lock);
    int64_t rows = writer->rows;
    pthread_mutex_unlock(&writer->lock);
    return rows;
}

void region_writer_close(RegionWriter *writer)
{
    if (!writer)
        return;
    atomic_store(&writer->closing, true);
    if (writer->has_allocator)
        pthread_join(writer->allocator, NULL);
    pthread_cond_destroy(&writer->progressed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}
