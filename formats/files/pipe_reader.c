/* Pipes with writers of their own must not be drained to disk merely because one is slow. So relief
 * is one pipeful after each wait, and the waits grow. Only once relief has woken a pipe are the
 * others drained at once, and then only in step with that pipe. */
#include "formats/files/pipe_reader.h"

#include "core/io.h"
#include "core/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

enum { WAIT_MS = 100, MOST_WAITS = 8, WAKING_MS = 10, PACING_MS = 1 };
/* For as many elements, one stream may have this many times the bytes of another. */
enum { WIDEST_RATIO = 8 };

struct PipeReader {
    LIST_ENTRY(PipeReader) in_all; /* if it is a pipe */
    bool is_pipe;
    int fd;
    const char *label;
    atomic_bool cancelled;

    pthread_mutex_t lock; /* guards the rest, and reading `fd` */
    bool ended;
    int64_t lead;    /* that other pipes may have at once; 0 until relief has woken this one */
    int64_t taken;   /* from `fd` */
    int overflow_fd; /* -1 until it is needed */
    int64_t overflow_start, overflow_end;
};

static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, PipeReader) all;

PipeReader *pipe_reader_open(int fd, const char *label, Error *error)
{
    PipeReader *reader = allocate(sizeof *reader, error);
    if (!reader)
        return NULL;
    struct stat status;
    reader->is_pipe =
        fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    reader->fd = fd;
    reader->label = label;
    reader->overflow_fd = -1;
    pthread_mutex_init(&reader->lock, NULL);
    if (reader->is_pipe) {
        widen_pipe(fd);
        pthread_mutex_lock(&all_lock);
        LIST_INSERT_HEAD(&all, reader, in_all);
        pthread_mutex_unlock(&all_lock);
    }
    return reader;
}

static bool is_ready(const PipeReader *reader, int milliseconds)
{
    return poll(&(struct pollfd){.fd = reader->fd, .events = POLLIN}, 1, milliseconds) > 0;
}

/* One read of a file that is ready. 0 means the end only if that sets `ended`. */
static int64_t take(PipeReader *reader, void *data, int64_t bytes, Error *error)
{
    ssize_t count = read(reader->fd, data, (size_t)bytes);
    if (count < 0 && errno != EINTR && errno != EAGAIN) {
        error_set(error, ERROR_IO, "%s: cannot read: %s", reader->label, strerror(errno));
        return -1;
    }
    reader->ended = count == 0;
    reader->taken += max64(count, 0);
    return max64(count, 0);
}

static bool fail_overflow(const PipeReader *reader, Error *error)
{
    return fail(error, ERROR_IO,
                "%s: runs ahead of another stream, and keeping it in %s failed: %s; set TMPDIR to "
                "a folder with room",
                reader->label, scratch_folder(), strerror(errno));
}

/* Moves a pipeful to the overflow, or less if that would take it past `limit`. */
static bool drain(PipeReader *reader, int64_t limit, int64_t *moved, Error *error)
{
    char piece[1 << 16];
    limit = min64(limit, reader->taken + PIPE_BYTES);
    while (!reader->ended && reader->taken < limit && is_ready(reader, 0)) {
        if (reader->overflow_fd < 0 && (reader->overflow_fd = scratch_file_open()) < 0)
            return fail_overflow(reader, error);
        int64_t count = take(reader, piece, sizeof piece, error);
        if (count < 0)
            return false;
        if (!write_at(reader->overflow_fd, piece, count, reader->overflow_end))
            return fail_overflow(reader, error);
        reader->overflow_end += count;
        *moved += count;
    }
    return true;
}

/* A pipe whose lock is taken is being read already. */
static bool relieve_others(const PipeReader *reader, int64_t limit, int64_t *moved, Error *error)
{
    bool relieved = true;
    *moved = 0;
    pthread_mutex_lock(&all_lock);
    for (PipeReader *other = LIST_FIRST(&all); other; other = LIST_NEXT(other, in_all)) {
        if (!relieved || other == reader || pthread_mutex_trylock(&other->lock) != 0)
            continue;
        relieved = drain(other, limit, moved, error);
        /* Bytes may have been lost, so it must not be read on. */
        if (!relieved)
            pipe_reader_cancel(other);
        pthread_mutex_unlock(&other->lock);
    }
    pthread_mutex_unlock(&all_lock);
    return relieved;
}

static bool await_data(PipeReader *reader, Error *error)
{
    int64_t moved = reader->lead;
    int64_t all_moved = 0;
    for (; moved > 0 && !is_ready(reader, PACING_MS); all_moved += moved)
        if (!relieve_others(reader, WIDEST_RATIO * reader->taken + reader->lead, &moved, error))
            return false;
    for (int waits = 1, due = 1; !is_ready(reader, WAIT_MS); waits++) {
        if (atomic_load(&reader->cancelled))
            return true;
        if (waits < due)
            continue;
        if (!relieve_others(reader, INT64_MAX, &moved, error))
            return false;
        all_moved += moved;
        if (moved > 0 && is_ready(reader, WAKING_MS))
            reader->lead += 2 * (all_moved + PIPE_BYTES);
        due = (int)min64(2 * due, MOST_WAITS);
        waits = 0;
    }
    return true;
}

static int64_t read_overflow(PipeReader *reader, void *data, int64_t bytes, Error *error)
{
    bytes = min64(bytes, reader->overflow_end - reader->overflow_start);
    if (read_at(reader->overflow_fd, data, bytes, reader->overflow_start) != bytes) {
        fail_overflow(reader, error);
        return -1;
    }
    /* Give back whole pipefuls that have been read, or a steady lead would fill the disk. */
    int64_t spent = reader->overflow_start / PIPE_BYTES * PIPE_BYTES;
    reader->overflow_start += bytes;
    int64_t freed = reader->overflow_start / PIPE_BYTES * PIPE_BYTES - spent;
    if (freed > 0)
        fallocate(reader->overflow_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, spent, freed);
    if (reader->overflow_start == reader->overflow_end)
        reader->overflow_start = reader->overflow_end = 0;
    return bytes;
}

int64_t pipe_reader_read(PipeReader *reader, void *data, int64_t bytes, Error *error)
{
    int64_t count = 0;
    pthread_mutex_lock(&reader->lock);
    while (count == 0 && (!reader->ended || reader->overflow_end > 0)) {
        bool ready = reader->overflow_end > 0 || await_data(reader, error);
        if (ready && atomic_load(&reader->cancelled))
            ready = fail(error, ERROR_IO, "%s: reading was given up", reader->label);
        count = ready
                    ? (reader->overflow_end > 0 ? read_overflow : take)(reader, data, bytes, error)
                    : -1;
    }
    pthread_mutex_unlock(&reader->lock);
    return count;
}

void pipe_reader_cancel(PipeReader *reader)
{
    atomic_store(&reader->cancelled, true);
}

void pipe_reader_close(PipeReader *reader)
{
    if (!reader)
        return;
    if (reader->is_pipe) {
        pthread_mutex_lock(&all_lock);
        LIST_REMOVE(reader, in_all);
        pthread_mutex_unlock(&all_lock);
    }
    if (reader->overflow_fd >= 0)
        close(reader->overflow_fd);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}
