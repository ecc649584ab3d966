#include "formats/hdf5/read/checksum.h"

#include "core/sizes.h"
#include "core/text.h"
#include "formats/chunks/chunk_grid.h"
#include "formats/codecs/crc32.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/transfer.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/read/stored_chunks.h"

#include <stdlib.h>

enum { PIECE_ELEMENTS = 1 << 16 };

/* The longest contiguous box from element number `position` on that is no more than a piece. */
static Box piece_at(const Shape *shape, int64_t position)
{
    Box box = box_element(&(Box){.size = *shape}, position);
    int64_t room = PIECE_ELEMENTS;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        box.size.dim[axis] = min64(room, shape->dim[axis] - box.start[axis]);
        if (box.size.dim[axis] < shape->dim[axis])
            break;
        room /= shape->dim[axis];
    }
    return box;
}

bool h5_checksum_elements(uint32_t *sum, hid_t dataset, const Shape *shape)
{
    hid_t stored = H5Dget_type(dataset);
    DType dtype = h5_dtype(stored);
    h5_release(stored);
    if (dtype == DTYPE_NONE)
        return false;
    size_t size = (size_t)dtype_size(dtype);
    H5Transfer transfer = {dataset, h5_type(dtype), .label = "",
                           .read_into = note_allocation(malloc(PIECE_ELEMENTS * size))};
    bool read = transfer.read_into != NULL;
    for (int64_t done = 0; read && done < shape_elements(shape);) {
        Box box = piece_at(shape, done);
        Error ignored;
        read = h5_transfer_part(&transfer, &box, &(Box){.size = box.size}, &ignored);
        *sum = crc32_extend(*sum, transfer.read_into,
                            read ? shape_elements(&box.size) * (int64_t)size : 0);
        done += shape_elements(&box.size);
    }
    free(transfer.read_into);
    h5_release(transfer.memory_type);
    return read;
}

static bool add_chunk(uint32_t *sum, hid_t dataset, const hsize_t *origin, Text *room)
{
    hsize_t bytes = 0;
    /* Some versions fail for a chunk that was never written. */
    if (H5Dget_chunk_storage_size(dataset, origin, &bytes) < 0 || bytes == 0)
        return true;
    uint8_t *chunk = (uint8_t *)text_reserve(room, bytes);
    bool read = chunk && h5_read_stored_chunk(dataset, origin, chunk, bytes, &(uint32_t){0});
    if (read)
        *sum = crc32_extend(*sum, chunk, (int64_t)bytes);
    return read;
}

bool h5_checksum_stored(uint32_t *sum, hid_t dataset)
{
    Shape shape = h5_dataset_shape(dataset);
    hid_t creation = H5Dget_create_plist(dataset);
    Shape chunks = h5_chunks(creation);
    h5_release(creation);
    *sum = crc32_extend(*sum, shape.dim, shape.rank * (int64_t)sizeof *shape.dim);
    if (!shape_check(&shape, "", &(Error){0}))
        return false;
    if (chunks.rank == 0)
        return h5_checksum_elements(sum, dataset, &shape);
    Selection all = selection_of(&(Box){.size = shape}, NULL);
    Text room = {0};
    bool read = true;
    for (ChunkVisit visit = {0}; read && chunk_visit_next(&visit, &all, &chunks);) {
        hsize_t origin[H5S_MAX_RANK];
        h5_position(visit.origin, shape.rank, origin);
        read = add_chunk(sum, dataset, origin, &room);
    }
    text_free(&room);
    return read;
}
