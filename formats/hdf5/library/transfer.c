#include "formats/hdf5/library/transfer.h"

#include "core/sizes.h"
#include "formats/hdf5/library/shapes.h"

#include <errno.h>

/* HDF5 spends about 10 KiB on each chunk that one call touches. */
enum { MOST_CHUNKS_PER_CALL = 256 };

/* `part` counts the box's own elements from its start, and lies there if `origin` is NULL. */
static bool select_part(hid_t space, const Box *part, const int64_t *origin, const int64_t *step)
{
    hsize_t start[H5S_MAX_RANK];
    hsize_t stride[H5S_MAX_RANK];
    hsize_t count[H5S_MAX_RANK];
    h5_extents(&part->size, count);
    for (int axis = 0; axis < part->size.rank; axis++) {
        stride[axis] = step ? (hsize_t)step[axis] : 1;
        start[axis] =
            (hsize_t)part->start[axis] * stride[axis] + (hsize_t)(origin ? origin[axis] : 0);
    }
    return part->size.rank == 0 ||
           H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, count, NULL) >= 0;
}

/* When a virtual dataset's source will not open, HDF5 looks for it in other folders, and then gives
 * fill values without a word. That search leaves ENOENT, as does one that succeeds. But a source
 * that was found stays open, so a second read searches only for one that was not. */
static bool read_part(const H5Transfer *transfer, hid_t memory, hid_t file, Error *error)
{
    if (transfer->audit &&
        !chunk_audit_run(transfer->audit, transfer->dataset, file, transfer->label, error))
        return false;
    for (int attempt = 0; attempt < 2; attempt++) {
        errno = 0;
        if (H5Dread(transfer->dataset, transfer->memory_type, memory, file, H5P_DEFAULT,
                    transfer->read_into) < 0)
            return h5_fail(error, ERROR_DATA, transfer->label, "read");
        if (errno != ENOENT)
            return true;
    }
    return fail(error, ERROR_IO,
                "%s: cannot read: a source of this virtual dataset no longer opens",
                transfer->label);
}

bool h5_transfer_part(const H5Transfer *transfer, const Box *box, const Box *part, Error *error)
{
    hsize_t extents[H5S_MAX_RANK];
    h5_extents(&box->size, extents);
    hid_t file = H5Dget_space(transfer->dataset);
    hid_t memory = H5Screate_simple(box->size.rank, extents, NULL);
    bool moved = select_part(file, part, box->start, transfer->step) &&
                 select_part(memory, part, NULL, NULL);
    if (transfer->read_into)
        moved = moved ? read_part(transfer, memory, file, error)
                      : h5_fail(error, ERROR_DATA, transfer->label, "read");
    else
        moved = (moved && H5Dwrite(transfer->dataset, transfer->memory_type, memory, file,
                                   H5P_DEFAULT, transfer->write_from) >= 0) ||
                h5_fail(error, ERROR_IO, transfer->label, "write");
    h5_release(memory);
    h5_release(file);
    return moved;
}

/* Halves the part between chunks, along its first axis that has several, until it has few. */
static bool move_in_parts(const H5Transfer *transfer, const Box *box, const Box *part, Error *error)
{
    int64_t touched = 1;
    int cut_axis = 0;
    int64_t cut = 0;
    for (int axis = transfer->chunks->rank - 1; axis >= 0; axis--) {
        int64_t extent = transfer->chunks->dim[axis];
        int64_t step = transfer->step ? transfer->step[axis] : 1;
        int64_t start = box->start[axis] + part->start[axis] * step;
        int64_t first = start / extent;
        int64_t count = (start + (part->size.dim[axis] - 1) * step) / extent - first + 1;
        touched *= count;
        if (count > 1) {
            cut_axis = axis;
            cut = divide_up((first + count / 2) * extent - box->start[axis], step);
        }
    }
    if (touched <= MOST_CHUNKS_PER_CALL)
        return h5_transfer_part(transfer, box, part, error);
    Box before = *part;
    Box after = *part;
    before.size.dim[cut_axis] = cut - part->start[cut_axis];
    after.start[cut_axis] = cut;
    after.size.dim[cut_axis] -= before.size.dim[cut_axis];
    return move_in_parts(transfer, box, &before, error) &&
           move_in_parts(transfer, box, &after, error);
}

bool h5_transfer(const H5Transfer *transfer, const Box *box, Error *error)
{
    return move_in_parts(transfer, box, &(Box){.size = box->size}, error);
}
