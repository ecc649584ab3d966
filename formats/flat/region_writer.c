/* pwrite is the cheapest way for one thread to fill a file, but it holds the inode's lock, so a
 * second thread gains nothing by it. Copies into one shared mapping do scale. One writer at a time
 * therefore uses pwrite and the rest copy, dropping their pages afterwards. Mapping is safe only
 * over allocated space, where a full disk cannot turn into SIGBUS. All that takes a third more
 * processor time, so with few threads it is done only for boxes that are scattered over the file.
 *
 * On tmpfs, a large region is allocated in huge pages, and even one writer copies into those. Where
 * the kernel gives none, fallocate takes every page on one thread, and slows the writers while it
 * does. So it runs only until the first long box arrives; those who copy then take their own pages
 * with MADV_POPULATE_WRITE, which reports a lack of room as an error. */
#include "formats/flat/region_writer.h"

#include "core/io.h"
#include "core/sizes.h"
#include "core/thread.h"
#include "formats/flat/huge_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>

#define ALLOCATION_STEP (32 * MIB)
#define SMALLEST_MAPPED_REGION (4 * MIB)
#define SMALLEST_HUGE_REGION (16 * MIB)
#define SHORT_RUN (16 * KIB)
/* Pages are dropped this many at a time, since each call interrupts the other threads. */
#define RESIDENT_WINDOW (16 * MIB)
/* Each writer counts its pages against that window after so many bytes. */
#define COPYING_STEP MIB
/* Dropped pages leave their page tables behind, which mapping the file afresh frees. */
#define REMAP_BYTES (4 * GIB)

/* The kernel's locks on one file make further writers useless. Huge pages take few of those, and
 * there a thread gains by writing a tile while it is still in its core's cache. */
enum { MOST_WRITERS = 8, MOST_HUGE_WRITERS = 16, FEWEST_THREADS_TO_MAP = 4 };

struct RegionWriter {
    const StagedFile *file;
    int64_t offset;
    int64_t bytes; /* negative if unknown */
    int64_t element_size;
    Shape shape;
    bool has_one_writer;
    bool is_in_memory; /* on tmpfs */
    HugePages huge;
    bool hurries; /* takes those on several threads */
    atomic_bool stops_allocating;
    atomic_flag pwrite_taken;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t progressed;
    bool may_map;  /* but has not yet */
    char *mapping; /* of the file from its start; NULL if there is none. It never moves */
    pthread_t allocator;
    bool has_allocator;
    bool allocating;
    int64_t allocated;
    int allocation_errno; /* 0 also where the file system cannot allocate ahead */
    bool populates;       /* writers may take pages past those allocated */
    int64_t resident_bytes, resident_start, resident_end;
    int64_t rows;
    int64_t bytes_since_mapping;
    int64_t bytes_done;
};

/* Those that have a mapping. One pass may write them all, so they share the window. */
static atomic_int mapped_writers;

static void *allocate_space(void *argument)
{
    RegionWriter *writer = argument;
    int64_t huge_end = writer->hurries
                           ? huge_pages_reach_end(&writer->huge)
                           : huge_pages_reach(&writer->huge, writer->offset + writer->bytes);
    pthread_mutex_lock(&writer->lock);
    writer->allocated = max64(huge_end - writer->offset, 0);
    for (int cause = 0; (!cause || cause == EINTR) && writer->allocated < writer->bytes &&
                        !atomic_load(&writer->stops_allocating);) {
        int64_t step = min64(ALLOCATION_STEP, writer->bytes - writer->allocated);
        pthread_cond_broadcast(&writer->progressed);
        pthread_mutex_unlock(&writer->lock);
        cause = fallocate(writer->file->fd, 0, writer->offset + writer->allocated, step) == 0
                    ? 0
                    : errno;
        pthread_mutex_lock(&writer->lock);
        writer->allocated += cause ? 0 : step;
        if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG || cause == EIO)
            writer->allocation_errno = cause;
    }
    writer->allocating = false;
    pthread_cond_broadcast(&writer->progressed);
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

static bool map_afresh(const RegionWriter *writer)
{
    return mmap(writer->mapping, (size_t)(writer->offset + writer->bytes), PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_FIXED, writer->file->fd, 0) != MAP_FAILED;
}

/* An HDF5 file may go on past the region. */
static bool lengthen(int fd, int64_t length)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (status.st_size >= length || ftruncate(fd, length) == 0);
}

static bool suits_huge_pages(const RegionWriter *writer)
{
    return writer->is_in_memory && writer->bytes >= SMALLEST_HUGE_REGION;
}

/* Call it with the lock held. */
static void begin_mapping(RegionWriter *writer)
{
    int64_t end = writer->offset + writer->bytes;
    writer->may_map = false;
    writer->mapping = huge_pages_map(writer->file->fd, end);
    /* The cores idle while a device starts. One output gets them, since each taker has pages
     * resident. */
    writer->hurries =
        atomic_fetch_add(&mapped_writers, writer->mapping != NULL) == 0 && !writer->has_one_writer;
    writer->populates = writer->is_in_memory && lengthen(writer->file->fd, end);
    if (writer->mapping && writer->populates && suits_huge_pages(writer))
        huge_pages_begin(&writer->huge, writer->mapping, writer->offset, end);
    writer->allocating = writer->has_allocator =
        thread_start(&writer->allocator, allocate_space, writer);
}

int region_writers(const OutputOptions *options)
{
    /* Shards have a file each, and may well share the cores. */
    return options->threads < FEWEST_THREADS_TO_MAP || options->shard.count >= FEWEST_THREADS_TO_MAP
               ? 1
               : MOST_WRITERS;
}

RegionWriter *region_writer_open(const StagedFile *file, int64_t offset, const Result *result,
                                 int writers, Error *error)
{
    int64_t bytes = shape_elements(&result->shape) * dtype_size(result->dtype);
    RegionWriter *writer = allocate(sizeof *writer, error);
    if (!writer)
        return NULL;
    writer->file = file;
    writer->offset = offset;
    writer->shape = result->shape;
    writer->element_size = dtype_size(result->dtype);
    writer->bytes = bytes;
    writer->has_one_writer = writers == 1;
    struct statfs disk;
    writer->is_in_memory = fstatfs(file->fd, &disk) == 0 && disk.f_type == TMPFS_MAGIC;
    huge_pages_init(&writer->huge);
    atomic_flag_clear(&writer->pwrite_taken);
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->progressed, NULL);
    writer->may_map = writer->bytes >= SMALLEST_MAPPED_REGION;
    pthread_mutex_lock(&writer->lock);
    if (writer->may_map && (writers > 1 || suits_huge_pages(writer)))
        begin_mapping(writer);
    pthread_mutex_unlock(&writer->lock);
    return writer;
}

bool region_writer_only_copies(const RegionWriter *writer, const OutputOptions *options)
{
    return suits_huge_pages(writer) && writer->mapping && options->threads <= MOST_HUGE_WRITERS;
}

static int64_t run_position(const RegionWriter *writer, const Runs *runs, int64_t run)
{
    return writer->offset + runs_offset(runs, run) * writer->element_size;
}

/* Notes that a span has been copied, and drops all such once they fill the window. */
static void release_pages(RegionWriter *writer, int64_t start, int64_t end)
{
    /* A huge page is resident as a whole, but spans that lie close share theirs. */
    if (suits_huge_pages(writer)) {
        start -= start % HUGE_PAGE;
        end = min64(round_up(end, HUGE_PAGE), writer->offset + writer->bytes);
    }
    pthread_mutex_lock(&writer->lock);
    bool is_first = writer->resident_bytes == 0;
    writer->resident_bytes += end - start;
    start = writer->resident_start = is_first ? start : min64(start, writer->resident_start);
    end = writer->resident_end = is_first ? end : max64(end, writer->resident_end);
    bool drops = min64(writer->resident_bytes, end - start) >=
                 RESIDENT_WINDOW / atomic_load(&mapped_writers);
    writer->resident_bytes = drops ? 0 : writer->resident_bytes;
    pthread_mutex_unlock(&writer->lock);
    if (drops)
        advise_mapping(writer->mapping, start, end, MADV_DONTNEED);
}

/* False, with some runs not copied, if space that was not `allocated` could not be had. */
static bool copy_runs(RegionWriter *writer, const Runs *runs, const char *data, bool allocated)
{
    int64_t run_bytes = runs->length * writer->element_size;
    int64_t resident_from = run_position(writer, runs, 0);
    for (int64_t run = 0; run < runs->count; run++) {
        int64_t position = run_position(writer, runs, run);
        for (int64_t done = 0; done < run_bytes; done += COPYING_STEP) {
            int64_t start = position + done;
            int64_t end = position + min64(done + COPYING_STEP, run_bytes);
            if ((run_bytes >= SHORT_RUN || !allocated) &&
                !advise_mapping(writer->mapping, start, end, MADV_POPULATE_WRITE) && !allocated)
                return false;
            memcpy(writer->mapping + start, data + run * run_bytes + done, (size_t)(end - start));
            bool is_last = run == runs->count - 1 && end == position + run_bytes;
            if (end - resident_from >= COPYING_STEP || is_last) {
                release_pages(writer, resident_from, end);
                resident_from = end;
            }
        }
    }
    return true;
}

static bool write_runs(const RegionWriter *writer, const Runs *runs, const char *data)
{
    int64_t run_bytes = runs->length * writer->element_size;
    for (int64_t run = 0; run < runs->count; run++)
        if (!write_at(writer->file->fd, data + run * run_bytes, run_bytes,
                      run_position(writer, runs, run)))
            return false;
    return true;
}

/* A job's finished results must not each keep a window of pages while it goes on to the next. */
static void count_done(RegionWriter *writer, const Runs *runs)
{
    pthread_mutex_lock(&writer->lock);
    writer->bytes_done += runs->count * runs->length * writer->element_size;
    if (writer->bytes_done == writer->bytes && writer->resident_bytes > 0)
        advise_mapping(writer->mapping, writer->resident_start, writer->resident_end,
                       MADV_DONTNEED);
    pthread_mutex_unlock(&writer->lock);
}

bool region_writer_put(RegionWriter *writer, const WriteRequest *request, Error *error)
{
    const Box *box = request->box;
    Runs runs = box_runs(box, &writer->shape);
    int64_t end = (runs_offset(&runs, runs.count - 1) + runs.length) * writer->element_size;
    bool is_huge = huge_pages_reach(&writer->huge, writer->offset + end) >= writer->offset + end;

    pthread_mutex_lock(&writer->lock);
    bool is_long = runs.length * writer->element_size >= SHORT_RUN;
    if (writer->may_map && runs.count > 1 && !is_long)
        begin_mapping(writer);
    bool populates = writer->populates && is_long;
    if (populates && !is_huge)
        atomic_store(&writer->stops_allocating, true);
    while (!populates && !is_huge && writer->allocating && writer->allocated < end)
        pthread_cond_wait(&writer->progressed, &writer->lock);
    bool allocated = is_huge || writer->allocated >= end;
    bool can_copy = writer->mapping && (allocated || populates);
    /* The allocator needs the inode's lock too. */
    bool pwrite_suits =
        is_long && !is_huge && (populates ? writer->has_one_writer : !writer->allocating);
    int cause = writer->allocation_errno;
    if (box->size.rank > 0)
        writer->rows = max64(writer->rows, box->start[0] + box->size.dim[0]);
    writer->bytes_since_mapping += runs.count * runs.length * writer->element_size;
    if (can_copy && writer->bytes_since_mapping > REMAP_BYTES) {
        writer->bytes_since_mapping = 0;
        cause = map_afresh(writer) ? cause : errno;
    }
    pthread_mutex_unlock(&writer->lock);
    if (cause) {
        errno = cause;
        return staged_file_fail(writer->file, error);
    }

    bool takes_pwrite = pwrite_suits && !atomic_flag_test_and_set(&writer->pwrite_taken);
    bool written =
        (can_copy && !takes_pwrite && copy_runs(writer, &runs, request->data, allocated)) ||
        write_runs(writer, &runs, request->data) || staged_file_fail(writer->file, error);
    if (takes_pwrite)
        atomic_flag_clear(&writer->pwrite_taken);
    count_done(writer, &runs);
    return written;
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
    atomic_store(&writer->stops_allocating, true);
    huge_pages_stop(&writer->huge);
    if (writer->has_allocator)
        pthread_join(writer->allocator, NULL);
    huge_pages_free(&writer->huge);
    atomic_fetch_sub(&mapped_writers, writer->mapping != NULL);
    if (writer->mapping)
        munmap(writer->mapping, (size_t)(writer->offset + writer->bytes));
    pthread_cond_destroy(&writer->progressed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}
