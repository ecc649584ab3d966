#include "formats/picture/png_job.h"

#include "core/io.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The signature and the IHDR chunk come first. A chunk starts with its length, then its type. */
enum { CHUNK_OFFSET = 33, LENGTH_BYTES = 4, TYPE_BYTES = 4, CHUNK_CAPACITY = 128 };

static bool has_last_chunk(int fd)
{
    static const char LAST[] = "\0\0\0\0IEND\xae\x42\x60\x82";
    char found[sizeof LAST - 1];
    int64_t start = lseek(fd, -(off_t)sizeof found, SEEK_END);
    return start >= 0 && read_at(fd, found, sizeof found, start) == sizeof found &&
           memcmp(found, LAST, sizeof found) == 0;
}

bool png_is_current(const OutputName *name)
{
    char wanted[CHUNK_CAPACITY] = {0};
    int length = snprintf(wanted + LENGTH_BYTES, sizeof wanted - LENGTH_BYTES,
                          "tEXt" PNG_JOB_KEY "%c%s", '\0', name->options->job);
    wanted[LENGTH_BYTES - 1] = (char)(length - TYPE_BYTES);
    length += LENGTH_BYTES;
    int fd = open(name->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char found[CHUNK_CAPACITY];
    bool is_current = read_at(fd, found, length, CHUNK_OFFSET) == length &&
                      memcmp(found, wanted, (size_t)length) == 0 && has_last_chunk(fd);
    close(fd);
    return is_current;
}
