/* Opens a .npy or .npy.gz file, or a pipe of one, and reads it if it is small. */
#include "formats/flat/npy.h"

#include "tests/fuzz/support.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_READ_BYTES = 1 << 20 };
enum { PIPED = 1, SPOOLED = 2 };

static bool starts_with(Bytes file, const char *magic)
{
    return file.size >= strlen(magic) && memcmp(file.data, magic, strlen(magic)) == 0;
}

/* The header that gpuproc would write for this array must describe it again. */
static void check_written_header(const Source *source)
{
    enum { PREFIX_BYTES = 10 };
    Text header = {0};
    npy_add_header(&header, source->dtype, &source->shape);
    Source again = {.label = "again"};
    Error error;
    require(header.length % 64 == 0 &&
            npy_parse_header(header.data + PREFIX_BYTES, &again, &error));
    require(again.dtype == source->dtype && shape_equal(&again.shape, &source->shape));
    text_free(&header);
}

/* A plain file's elements are the bytes after its header. */
static void check_elements(Bytes file, const uint8_t *data, size_t bytes)
{
    take_number(&file, 4);
    int version = (int)(take_number(&file, 4) >> 16 & 0xff);
    size_t header = take_number(&file, version == 1 ? 2 : 4);
    require(header + bytes <= file.size && memcmp(file.data + header, data, bytes) == 0);
}

static bool read_whole(Source *source, Bytes file, Error *error)
{
    int64_t bytes = shape_elements(&source->shape) * dtype_size(source->dtype);
    require(bytes >= 0);
    if (bytes > MOST_READ_BYTES)
        return source_finish(source, error);
    uint8_t *data = must_allocate((size_t)bytes);
    Box box = {.size = source->shape};
    bool done = source_read(source, &box, data, error) && source_finish(source, error);
    require(!done || shape_equal(&box.size, &source->shape));
    if (done && starts_with(file, "\x93NUMPY"))
        check_elements(file, data, (size_t)bytes);
    free(data);
    return done;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const ArrayName NAME = {"x.npy", "x.npy"};
    Bytes file = {data, size};
    int traits = (int)take_number(&file, 1);
    /* The HDF5 library is not under test. */
    if (memmem(file.data, file.size, "\x89HDF", 4))
        return 0;
    Error error;
    Input *input = input_holding(file.data, file.size, traits & PIPED);
    Source *source = source_open(&NAME, input, NULL, &error);
    if (source)
        check_written_header(source);
    if (!source || (traits & SPOOLED && !source_spool(source, &error)) ||
        !read_whole(source, file, &error))
        require_refusal(&error);
    source_close(source);
    return 0;
}
