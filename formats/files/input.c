#include "formats/files/input.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/files/locks.h"
#include "formats/files/pipe_reader.h"
#include "formats/files/section.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { PACKED_BYTES = 1 << 17, GZIP_ONLY = 16 + MAX_WBITS };

struct Input {
    const char *label;
    int fd;
    int sharers; /* beyond the first */
    bool is_standard;
    struct stat opened;
    int64_t position; /* of the next byte that input_read yields, for plain files */
    PipeReader *reader;
    Section *section; /* in place of the file and its reader; or NULL */
    int64_t drawn;    /* from the section, in order */

    unsigned char peeked[INPUT_MAX_PEEK];
    int64_t peeked_count;

    unsigned char *packed; /* NULL unless gunzipping */
    z_stream inflater;
    bool inside_member;
};

static bool attach(Input *input, const char *path, Error *error)
{
    bool standard = input->is_standard = strcmp(path, "-") == 0;
    if (standard && isatty(STDIN_FILENO))
        return fail(error, ERROR_USAGE, "%s: standard input is a terminal; pipe an array into it",
                    input->label);
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (input->fd < 0 || fstat(input->fd, &input->opened) != 0)
        return fail(error, is_io_failure(errno) ? ERROR_IO : ERROR_NOT_FOUND, "%s: %s",
                    input->label, strerror(errno));
    if (S_ISDIR(input->opened.st_mode))
        return fail(error, ERROR_NOT_FOUND, "%s: is a directory; name a file", input->label);
    input->position = max64(lseek(input->fd, 0, SEEK_CUR), 0);
    /* Standard input is shared with whoever opened it, and so would a lock on it be. */
    if (!standard && S_ISREG(input->opened.st_mode) &&
        !lock_against_writers(input->fd, input->label, error))
        return false;
    input->reader = pipe_reader_open(input->fd, input->label, error);
    return input->reader != NULL;
}

Input *input_open(const char *path, const char *label, Error *error)
{
    Input *input = allocate(sizeof *input, error);
    if (!input)
        return NULL;
    input->label = label;
    input->fd = -1;
    if (!attach(input, path, error)) {
        input_close(input);
        return NULL;
    }
    return input;
}

static void close_section(Section *section)
{
    if (section->ops->close)
        section->ops->close(section);
    input_close(section->file);
    free(section);
}

Input *input_open_section(Section *section, Error *error)
{
    input_share(section->file);
    Input *input = allocate(sizeof *input, error);
    if (!input) {
        close_section(section);
        return NULL;
    }
    input->label = section->label;
    input->fd = -1;
    input->section = section;
    return input;
}

static int64_t read_some(Input *input, void *data, int64_t bytes, Error *error)
{
    if (!input->section)
        return pipe_reader_read(input->reader, data, bytes, error);
    bytes = min64(bytes, input->section->bytes - input->drawn);
    input->drawn += bytes;
    return bytes == 0 || input_read_at(input, data, bytes, input->drawn - bytes, error) ? bytes
                                                                                        : -1;
}

/* Refills the inflater; returns the bytes that it holds, or -1. */
static int64_t feed_inflater(Input *input, Error *error)
{
    z_stream *inflater = &input->inflater;
    if (inflater->avail_in == 0) {
        int64_t count = read_some(input, input->packed, PACKED_BYTES, error);
        if (count < 0)
            return -1;
        inflater->next_in = input->packed;
        inflater->avail_in = (uInt)count;
    }
    return inflater->avail_in;
}

static int64_t inflate_some(Input *input, void *data, int64_t bytes, Error *error)
{
    z_stream *inflater = &input->inflater;
    uInt wanted = (uInt)min64(bytes, GIB);
    inflater->next_out = data;
    inflater->avail_out = wanted;
    while (inflater->avail_out == wanted) {
        int64_t available = feed_inflater(input, error);
        if (available < 0 || (available == 0 && !input->inside_member))
            return available;
        /* Tapes and some tools pad a file with zeros, which gzip accepts. */
        if (!input->inside_member && *inflater->next_in == 0) {
            inflater->next_in++;
            inflater->avail_in--;
            continue;
        }
        input->inside_member = true;
        int status = inflate(inflater, Z_NO_FLUSH);
        if (status == Z_STREAM_END) {
            input->inside_member = false;
            inflateReset(inflater);
        } else if (status != Z_OK) {
            const char *cause = status == Z_BUF_ERROR ? "it ends early" : inflater->msg;
            error_set(error, status == Z_MEM_ERROR ? ERROR_UNAVAILABLE : ERROR_DATA,
                      "%s: cannot gunzip: %s", input->label, cause ? cause : zError(status));
            return -1;
        }
    }
    return wanted - inflater->avail_out;
}

bool input_gunzip(Input *input, Error *error)
{
    unsigned char *packed = malloc(PACKED_BYTES);
    if (!packed || inflateInit2(&input->inflater, GZIP_ONLY) != Z_OK) {
        free(packed);
        return fail_no_memory(error);
    }
    input->packed = packed;
    memcpy(packed, input->peeked, (size_t)input->peeked_count);
    input->inflater.next_in = packed;
    input->inflater.avail_in = (uInt)input->peeked_count;
    input->inside_member = true; /* an empty file is not a gzip file */
    input->peeked_count = 0;
    return true;
}

bool input_is_gunzipped(const Input *input)
{
    return input->packed != NULL;
}

static int64_t read_fresh(Input *input, unsigned char *data, int64_t bytes, Error *error)
{
    int64_t done = 0;
    while (done < bytes) {
        int64_t count =
            (input->packed ? inflate_some : read_some)(input, data + done, bytes - done, error);
        if (count <= 0)
            return count < 0 ? -1 : done;
        done += count;
    }
    return done;
}

int64_t input_peek(Input *input, void *data, int64_t bytes, Error *error)
{
    int64_t count =
        read_fresh(input, input->peeked + input->peeked_count, bytes - input->peeked_count, error);
    if (count < 0)
        return -1;
    input->peeked_count += count;
    count = min64(bytes, input->peeked_count);
    memcpy(data, input->peeked, (size_t)count);
    return count;
}

int64_t input_peek_ready(Input *input, void *data, int64_t bytes, Error *error)
{
    int ready;
    if (!S_ISREG(input->opened.st_mode) && !input->packed &&
        ioctl(input->fd, FIONREAD, &ready) == 0)
        bytes = min64(bytes, input->peeked_count + ready);
    return input_peek(input, data, bytes, error);
}

int64_t input_read(Input *input, void *data, int64_t bytes, Error *error)
{
    int64_t old = min64(bytes, input->peeked_count);
    memcpy(data, input->peeked, (size_t)old);
    input->peeked_count -= old;
    memmove(input->peeked, input->peeked + old, (size_t)input->peeked_count);
    int64_t fresh = read_fresh(input, (unsigned char *)data + old, bytes - old, error);
    if (fresh < 0)
        return -1;
    input->position += old + fresh;
    return old + fresh;
}

int64_t input_skip(Input *input, int64_t bytes, Error *error)
{
    char dropped[1 << 16];
    int64_t done = 0;
    while (done < bytes) {
        int64_t count = input_read(input, dropped, min64(bytes - done, sizeof dropped), error);
        if (count <= 0)
            return count < 0 ? -1 : done;
        done += count;
    }
    return done;
}

bool input_extent(const Input *input, Extent *extent)
{
    if (input->section) {
        *extent = (Extent){-1, input->position, input->section->bytes - input->position};
        return !input->section->is_sequential;
    }
    /* Files in /proc claim to be empty; reading them as streams finds what they hold. */
    bool sized = input->opened.st_size >= input->position + input->peeked_count;
    *extent = (Extent){input->fd, input->position, input->opened.st_size - input->position};
    return S_ISREG(input->opened.st_mode) && sized && !input->packed;
}

bool input_read_at(const Input *input, void *data, int64_t bytes, int64_t offset, Error *error)
{
    if (input->section)
        return input->section->ops->read(input->section, data, bytes, offset, error);
    int64_t got = read_at(input->fd, data, bytes, offset);
    if (got < 0)
        return input_fail_reading(input, error);
    return got == bytes || fail(error, ERROR_DATA, "%s: shrank while it was read", input->label);
}

bool input_fail_reading(const Input *input, Error *error)
{
    return fail(error, ERROR_IO, "%s: cannot read: %s", input->label, strerror(errno));
}

bool inputs_are_one_stream(const Input *a, const Input *b)
{
    return (a->is_standard && b->is_standard) ||
           (S_ISFIFO(a->opened.st_mode) && same_file(&a->opened, &b->opened));
}

bool input_check_unchanged(const Input *input, Error *error)
{
    struct stat now;
    if (!S_ISREG(input->opened.st_mode) || fstat(input->fd, &now) != 0 ||
        same_contents(&now, &input->opened))
        return true;
    return fail(error, ERROR_DATA, "%s: changed while it was read; run again when it is complete",
                input->label);
}

bool input_finish(Input *input, Error *error)
{
    Section *section = input->section;
    if (section)
        return input_check_unchanged(section->file, error) &&
               (!section->ops->finish || section->ops->finish(section, error));
    /* gzip's checksum comes last. */
    return (!input->packed || input_skip(input, INT64_MAX, error) >= 0) &&
           input_check_unchanged(input, error);
}

void input_cancel(Input *input)
{
    if (input->reader)
        pipe_reader_cancel(input->reader);
}

Input *input_share(Input *input)
{
    input->sharers++;
    return input;
}

void input_close(Input *input)
{
    if (!input || input->sharers-- > 0)
        return;
    if (input->packed)
        inflateEnd(&input->inflater);
    if (input->section)
        close_section(input->section);
    pipe_reader_close(input->reader);
    if (input->fd >= 0)
        close(input->fd);
    free(input->packed);
    free(input);
}
