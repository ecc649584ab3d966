/* Lists a classic netCDF, .npz or safetensors file, and reads its small arrays whole and in part.
 */
#include "core/io.h"
#include "formats/dataset/catalog.h"
#include "formats/names/array_name.h"
#include "tests/fuzz/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_READ_BYTES = 1 << 20, MOST_ARRAYS = 8 };

static void note_name(void *names, const ArrayInfo *info)
{
    if (info->name && ((StringList *)names)->count < MOST_ARRAYS)
        require(string_list_add(names, info->name));
}

/* Every other index of the first axis must be as it was in the whole. */
static void check_part(Source *source, const char *whole)
{
    size_t row = (size_t)(shape_row_elements(&source->shape) * dtype_size(source->dtype));
    Box box = {.start = {1}, .size = source->shape};
    int64_t step[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        step[axis] = axis == 0 ? 2 : 1;
    box.size.dim[0] /= 2;
    char *part = must_allocate((size_t)box.size.dim[0] * row);
    Error error;
    require(source->ops->read_every(source, &box, step, part, &error));
    for (size_t i = 0; i < (size_t)box.size.dim[0]; i++)
        require(memcmp(part + i * row, whole + (2 * i + 1) * row, row) == 0);
    free(part);
}

static bool read_array(Source *source, Error *error)
{
    int64_t bytes = shape_elements(&source->shape) * dtype_size(source->dtype);
    require(bytes >= 0);
    if (bytes > MOST_READ_BYTES)
        return true;
    char *whole = must_allocate((size_t)bytes);
    bool read = source_read(source, &(Box){.size = source->shape}, whole, error);
    if (read && bytes > 0 && !source->sequential && source->shape.rank && source->shape.dim[0] > 1)
        check_part(source, whole);
    free(whole);
    return read && source_finish(source, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Other formats are not under test. */
    if (size < 9 || memmem(data, size, "\x89HDF", 4) ||
        (memcmp(data, "CDF", 3) != 0 && memcmp(data, "PK", 2) != 0 && data[8] != '{'))
        return 0;
    int fd = memfd_create("fuzz", 0);
    require(fd >= 0 && write_at(fd, data, (int64_t)size, 0));
    ArrayName name = {"x", .threads = 1};
    snprintf(name.path, sizeof name.path, "/proc/self/fd/%d", fd);
    StringList names = {0};
    Error error;
    if (!catalog_list(name.path, &(CatalogVisitor){note_name, &names, .memory = 1 << 30}, &error))
        require_refusal(&error);
    for (int i = 0; i < names.count; i++) {
        snprintf(name.dataset, sizeof name.dataset, "%s", names.items[i]);
        Source *source = source_open(&name, NULL, NULL, &error);
        if (!source || !read_array(source, &error))
            require_refusal(&error);
        source_close(source);
    }
    string_list_free(&names);
    close(fd);
    return 0;
}
