#include "formats/hdf5/parts/merged_blocks.h"

#include "core/io.h"
#include "formats/codecs/codec.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/read/stored_chunks.h"
#include "formats/hdf5/write/output_dataset.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* HDF5 reads the names of a virtual dataset's sources as formats. */
static void add_escaped(Text *out, const char *name)
{
    for (; *name; name++)
        text_add_bytes(out, *name == '%' ? "%%" : name, *name == '%' ? 2 : 1);
}

static bool link_block(hid_t creation, const H5Output *output, const Result *result, int number,
                       Error *error)
{
    const Parts *parts = result->blocks;
    const Box *place = &parts->place[number];
    char relative[PATH_MAX];
    if (!path_relative(relative, output->staged->target, parts->paths.items[number]))
        return fail(error, ERROR_IO, "%s: cannot find the way to it from %s: %s",
                    parts->paths.items[number], output->staged->label, strerror(errno));
    Text names[2] = {0};
    add_escaped(&names[0], relative);
    text_add(&names[1], PART_LINK);
    add_escaped(&names[1], parts->job);
    hsize_t extents[H5S_MAX_RANK];
    hsize_t start[H5S_MAX_RANK];
    h5_extents(&result->shape, extents);
    hid_t whole = H5Screate_simple(result->shape.rank, extents, NULL);
    h5_extents(&place->size, extents);
    hid_t block = H5Screate_simple(place->size.rank, extents, NULL);
    h5_position(place->start, place->size.rank, start);
    bool linked = (H5Sselect_hyperslab(whole, H5S_SELECT_SET, start, NULL, extents, NULL) >= 0 &&
                   H5Pset_virtual(creation, whole, text_string(&names[0]), text_string(&names[1]),
                                  block) >= 0) ||
                  h5_fail(error, ERROR_CANNOT_CREATE, output->staged->label, "link to the parts");
    h5_release(block);
    h5_release(whole);
    text_free(&names[0]);
    text_free(&names[1]);
    return linked;
}

/* Other programs show the fill value for a part that has gone, so it should mean "missing". */
static void choose_fill(hid_t creation, const H5Output *output, const Result *result)
{
    const Packing *packing = &result->original->packing;
    if (packing->fill_values > 0 && (output->is_netcdf || !dtype_is_float(result->dtype)))
        h5_set_fill(creation, result->dtype, &packing->marks.value[0]);
    else if (dtype_is_float(result->dtype))
        H5Pset_fill_value(creation, H5T_NATIVE_FLOAT, &(float){NAN});
}

bool h5_link_blocks(hid_t creation, const H5Output *output, const Result *result, Error *error)
{
    choose_fill(creation, output, result);
    for (int i = 0; i < result->blocks->paths.count; i++)
        if (!link_block(creation, output, result, i, error))
            return false;
    return true;
}

static hid_t open_block(const Parts *parts, int number, Error *error)
{
    return h5_open_dataset_again(parts->paths.items[number], text_string(&parts->dataset), error);
}

static bool fills_whole_chunks(const Box *place, const Shape *shape, const Shape *chunks)
{
    for (int axis = 0; axis < chunks->rank; axis++) {
        int64_t end = place->start[axis] + place->size.dim[axis];
        if (place->start[axis] % chunks->dim[axis] ||
            (end % chunks->dim[axis] && end != shape->dim[axis]))
            return false;
    }
    return true;
}

bool h5_check_blocks(const H5Output *output, const Parts *parts, bool *suit, Error *error)
{
    hid_t creation = H5Dget_create_plist(output->dataset);
    Shape shape = h5_dataset_shape(output->dataset);
    Shape chunks = h5_chunks(creation);
    bool opened = *suit = true;
    for (int i = 0; opened && *suit && i < parts->paths.count; i++) {
        hid_t block = open_block(parts, i, error);
        hid_t own = block < 0 ? block : H5Dget_create_plist(block);
        Shape own_chunks = h5_chunks(own);
        opened = block >= 0;
        *suit = opened && shape_equal(&chunks, &own_chunks) && h5_same_filters(creation, own) &&
                fills_whole_chunks(&parts->place[i], &shape, &chunks);
        h5_release(own);
        h5_release(block);
    }
    h5_release(creation);
    return opened;
}

typedef struct {
    const H5Output *output;
    const char *path;
    const Box *place;
    hid_t block;
    uint8_t *buffer;
    int64_t capacity;
} Copier;

static bool copy_chunk(const Copier *self, const int64_t *origin, Error *error)
{
    hsize_t from[H5S_MAX_RANK];
    hsize_t to[H5S_MAX_RANK];
    for (int axis = 0; axis < self->place->size.rank; axis++) {
        from[axis] = (hsize_t)origin[axis];
        to[axis] = from[axis] + (hsize_t)self->place->start[axis];
    }
    hsize_t bytes = 0;
    uint32_t skipped;
    if (H5Dget_chunk_storage_size(self->block, from, &bytes) < 0 || bytes == 0 ||
        bytes > (hsize_t)self->capacity ||
        !h5_read_stored_chunk(self->block, from, self->buffer, (size_t)self->capacity, &skipped))
        return part_fail_damaged(self->path, error);
    return H5Dwrite_chunk(self->output->dataset, H5P_DEFAULT, skipped, to, (size_t)bytes,
                          self->buffer) >= 0 ||
           h5_fail(error, ERROR_IO, self->output->staged->label, "write");
}

bool h5_copy_block(const H5Output *output, const Parts *parts, int number, Error *error)
{
    hid_t creation = H5Dget_create_plist(output->dataset);
    hid_t type = H5Dget_type(output->dataset);
    Shape chunks = h5_chunks(creation);
    Copier self = {output, parts->paths.items[number], &parts->place[number],
                   open_block(parts, number, error),
                   .capacity = codec_bound(shape_elements(&chunks) * (int64_t)H5Tget_size(type))};
    self.buffer = self.block < 0 ? NULL : allocate((size_t)self.capacity, error);
    bool copied = self.buffer != NULL;
    Selection all = selection_of(&(Box){.size = self.place->size}, NULL);
    for (ChunkVisit visit = {0}; copied && chunk_visit_next(&visit, &all, &chunks);)
        copied = copy_chunk(&self, visit.origin, error);
    free(self.buffer);
    h5_release(self.block);
    h5_release(type);
    h5_release(creation);
    return copied;
}
