/* Opens a TIFF file as its series and as its pages, and reads each if it is small. */
#include "formats/names/array_name.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_READ_BYTES = 1 << 20, MOST_DECODING_BYTES = 8 << 20 };

/* Every byte must be written, so what the buffer held before must not show. */
static bool read_twice(Source *source, Error *error)
{
    int64_t bytes = shape_elements(&source->shape) * dtype_size(source->dtype);
    require(bytes > 0);
    if (bytes > MOST_READ_BYTES || source->decoding_bytes > MOST_DECODING_BYTES)
        return true;
    uint8_t *data = memset(must_allocate(2 * (size_t)bytes), 0, (size_t)bytes);
    memset(data + bytes, 0xff, (size_t)bytes);
    Box box = {.size = source->shape};
    bool done = source_read(source, &box, data, error);
    require(!done || (source_read(source, &box, data + bytes, error) &&
                      memcmp(data, data + bytes, (size_t)bytes) == 0));
    free(data);
    return done;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const ArrayName SERIES = {"x.tif", "x.tif"};
    static const ArrayName PAGES = {"x.tif", "x.tif", .dataset = "/pages", .stored_values = true};
    if (size < 2 || (memcmp(data, "II", 2) != 0 && memcmp(data, "MM", 2) != 0) ||
        memmem(data, size, "\x89HDF", 4))
        return 0;
    for (int i = 0; i < 2; i++) {
        Error error;
        Source *source =
            source_open(i ? &PAGES : &SERIES, input_holding(data, size, false), NULL, &error);
        /* An unknown compression is the file's doing too. */
        if ((!source || !read_twice(source, &error)) && !strstr(error.message, "cannot decode") &&
            !strstr(error.message, "no datasets"))
            require_refusal(&error);
        source_close(source);
    }
    return 0;
}
