#include "tests/fuzz/support.h"

#include "core/io.h"
#include "formats/flat/flat_source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void report_broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

void require_refusal(const Error *error)
{
    bool blames_input =
        error->kind == ERROR_USAGE || error->kind == ERROR_DATA || error->kind == ERROR_NOT_FOUND;
    if (!blames_input)
        fprintf(stderr, "%s\n", error->message);
    require(blames_input && error->message[0]);
}

uint32_t take_number(Bytes *bytes, int size)
{
    uint32_t number = 0;
    for (int i = 0; i < size && bytes->size > 0; i++, bytes->size--)
        number |= (uint32_t)*bytes->data++ << 8 * i;
    return number;
}

int take_choice(Bytes *bytes, int count)
{
    return (int)take_number(bytes, 1) % count;
}

DType take_dtype(Bytes *bytes)
{
    return (DType)(1 + take_choice(bytes, DTYPE_COUNT - 1));
}

char *take_text(Bytes *bytes)
{
    size_t length = strnlen((const char *)bytes->data, bytes->size);
    char *text = must_allocate(length + 1);
    memcpy(text, bytes->data, length);
    text[length] = '\0';
    length += length < bytes->size;
    *bytes = (Bytes){bytes->data + length, bytes->size - length};
    return text;
}

void *must_allocate(size_t bytes)
{
    /* ASan and glibc give a block for 0 bytes too. */
    void *block = malloc(bytes); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
    require(block);
    return block;
}

static int file_holding(const void *data, size_t bytes, bool piped)
{
    if (piped && bytes <= MOST_PIPED_BYTES) {
        int ends[2];
        require(pipe(ends) == 0 && write_all(ends[1], data, (int64_t)bytes));
        close(ends[1]);
        return ends[0];
    }
    int fd = memfd_create("fuzz", 0);
    require(fd >= 0 && write_at(fd, data, (int64_t)bytes, 0));
    return fd;
}

Input *input_holding(const void *data, size_t bytes, bool piped)
{
    int fd = file_holding(data, bytes, piped);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    Error error;
    Input *input = input_open(path, "x", &error);
    require(input);
    close(fd);
    return input;
}

Source *source_holding(const Source *layout, const void *data, size_t bytes, bool piped)
{
    Error error;
    Input *input = input_holding(data, bytes, piped);
    Source *source = flat_source_open(layout, input, 0, SURPLUS_REFUSED, &error);
    require(source);
    return source;
}

const uint8_t *sample_bytes(void)
{
    static uint8_t sample[SAMPLE_BYTES];
    static uint64_t state;
    for (size_t i = state ? SAMPLE_BYTES : 0; i < SAMPLE_BYTES; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        sample[i] = (uint8_t)(state >> 56);
    }
    return sample;
}
