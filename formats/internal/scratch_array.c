#include "formats/internal/scratch_array.h"

#include "core/io.h"
#include "core/machine.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef struct {
    Source base;
    int fd; /* -1 if it is in memory */
    char memory[];
} ScratchArray;

static bool fail_file(Error *error)
{
    return fail(error, ERROR_IO,
                "an intermediate result is too large for --memory, and keeping it in %s failed: "
                "%s; set TMPDIR to a folder with room",
                scratch_folder(), strerror(errno));
}

static bool transfer(ScratchArray *self, const Box *box, char *data, bool writes, Error *error)
{
    Runs runs = box_runs(box, &self->base.shape);
    int64_t bytes = runs.length * self->base.untyped_size;
    for (int64_t run = 0; run < runs.count; run++, data += bytes) {
        int64_t offset = runs_offset(&runs, run) * self->base.untyped_size;
        char *own = self->memory + (self->fd < 0 ? offset : 0);
        if (self->fd < 0)
            memcpy(writes ? own : data, writes ? data : own, (size_t)bytes);
        else if (writes ? !write_at(self->fd, data, bytes, offset)
                        : read_at(self->fd, data, bytes, offset) != bytes)
            return fail_file(error);
    }
    return true;
}

static bool scratch_read(Source *source, Box *box, void *data, Error *error)
{
    return transfer((ScratchArray *)source, box, data, false, error);
}

bool scratch_array_write(Source *source, const Box *box, const void *data, Error *error)
{
    return transfer((ScratchArray *)source, box, (char *)data, true, error);
}

const void *scratch_array_memory(const Source *source)
{
    const ScratchArray *self = (const ScratchArray *)source;
    return self->fd < 0 ? self->memory : NULL;
}

static void scratch_close(Source *source)
{
    ScratchArray *self = (ScratchArray *)source;
    if (self->fd >= 0)
        close(self->fd);
    free(self);
}

/* Finding out by filling the disk would break other programs' writes. */
static bool has_room(int fd, double bytes)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0 ||
        (double)disk.f_bfree * (double)disk.f_frsize >= bytes)
        return true;
    errno = ENOSPC;
    return false;
}

Source *scratch_array_open(const Shape *shape, int element_size, bool in_memory, Error *error)
{
    static const SourceOps OPS = {.read = scratch_read, .close = scratch_close};
    size_t bytes = in_memory ? (size_t)(shape_elements(shape) * element_size) : 0;
    ScratchArray *self = allocate(sizeof *self + bytes, error);
    if (!self)
        return NULL;
    machine_prefer_huge_pages(self->memory, (int64_t)bytes);
    self->base = (Source){&OPS, "a reduction", .shape = *shape, .is_scratch = true,
                          .untyped_size = element_size};
    self->fd = in_memory ? -1 : scratch_file_open();
    if (in_memory ||
        (self->fd >= 0 && has_room(self->fd, (double)shape_elements(shape) * element_size) &&
         ftruncate(self->fd, shape_elements(shape) * element_size) == 0))
        return &self->base;
    fail_file(error);
    scratch_close(&self->base);
    return NULL;
}
