#include "formats/hdf5/outline/mapping_block.h"

#include "formats/hdf5/outline/lookup3.h"

#include <limits.h>

enum { SELECTS_HYPERSLAB = 2, SELECTS_ALL = 3, IS_REGULAR = 1 };

/* Blocks in C order, each as its first corner and then its last. */
typedef struct {
    const uint8_t *corners;
    uint64_t count;
    int rank;
    unsigned width; /* of a number */
} BlockList;

static uint64_t corner(const BlockList *list, uint64_t block, bool is_last, int axis)
{
    uint64_t place = (2 * block + is_last) * (uint64_t)list->rank + (uint64_t)axis;
    return cursor_number(&(Cursor){list->corners + place * list->width, .left = list->width},
                         list->width);
}

static bool begins_as_first(const BlockList *list, uint64_t block, int axes)
{
    for (int axis = 0; axis < axes; axis++)
        if (corner(list, block, false, axis) != corner(list, 0, false, axis))
            return false;
    return true;
}

/* Whether each block lies as the slab says along the axis, on which they step every `period`. */
static bool follows_axis(const BlockList *list, int axis, const SlabAxis *slab, uint64_t period)
{
    for (uint64_t block = 0; block < list->count; block++) {
        uint64_t first;
        uint64_t last;
        if (__builtin_mul_overflow(block / period % slab->count, slab->stride, &first) ||
            __builtin_add_overflow(first, slab->start, &first) ||
            __builtin_add_overflow(first, slab->block - 1, &last) ||
            corner(list, block, false, axis) != first || corner(list, block, true, axis) != last)
            return false;
    }
    return true;
}

/* Guesses a hyperslab from the first blocks, and checks it against them all. */
static bool find_hyperslab(const BlockList *list, SlabAxis *slabs)
{
    uint64_t period = 1;
    for (int axis = list->rank - 1; axis >= 0; axis--) {
        SlabAxis *slab = &slabs[axis];
        slab->start = corner(list, 0, false, axis);
        slab->block = corner(list, 0, true, axis) - slab->start + 1;
        slab->count = 1;
        while (slab->count * period < list->count &&
               begins_as_first(list, slab->count * period, axis))
            slab->count++;
        slab->stride =
            slab->count > 1 ? corner(list, period, false, axis) - slab->start : slab->block;
        if (list->count > 1 && !follows_axis(list, axis, slab, period))
            return false;
        period *= slab->count;
    }
    return period == list->count;
}

static bool read_block_list(Cursor *in, unsigned width, StatedSelection *selection)
{
    uint64_t count = cursor_number(in, width);
    if (count == 0 || count > in->left)
        return false;
    Cursor corners = cursor_take(in, count * 2 * (uint64_t)selection->rank * width);
    return !corners.failed &&
           find_hyperslab(&(BlockList){corners.at, count, selection->rank, width}, selection->axis);
}

static bool read_regular(Cursor *in, unsigned width, StatedSelection *selection)
{
    uint64_t endless = UINT64_MAX >> (64 - 8 * width);
    for (int axis = 0; axis < selection->rank; axis++) {
        SlabAxis *slab = &selection->axis[axis];
        slab->start = cursor_number(in, width);
        slab->stride = cursor_number(in, width);
        slab->count = cursor_number(in, width);
        slab->block = cursor_number(in, width);
        if (slab->count == endless || slab->block == endless)
            return false;
    }
    return true;
}

static bool read_selection(Cursor *in, StatedSelection *selection)
{
    uint64_t type = cursor_number(in, 4);
    uint64_t version = cursor_number(in, 4);
    selection->is_all = type == SELECTS_ALL;
    if (selection->is_all)
        return version == 1 && !cursor_take(in, 8).failed;
    if (type != SELECTS_HYPERSLAB || version < 1 || version > 3)
        return false;
    uint64_t flags = version == 1 ? 0 : cursor_number(in, 1);
    unsigned width = version == 1 ? 4 : version == 2 ? 8 : (unsigned)cursor_number(in, 1);
    /* Padding and a length, which HDF5 ignores too. */
    cursor_take(in, version == 1 ? 8 : version == 2 ? 4 : 0);
    uint64_t rank = cursor_number(in, 4);
    if (flags > IS_REGULAR || (version == 2 && flags != IS_REGULAR) ||
        (width != 2 && width != 4 && width != 8) || rank < 1 || rank > MAX_RANK)
        return false;
    selection->rank = (int)rank;
    bool is_plain = (flags == IS_REGULAR ? read_regular : read_block_list)(in, width, selection);
    for (int axis = 0; is_plain && axis < selection->rank; axis++)
        is_plain = selection->axis[axis].block != UINT64_MAX;
    return is_plain && !in->failed;
}

/* NULL unless it is plain. */
static const char *read_name(Cursor *in)
{
    const char *name = (const char *)in->at;
    size_t length = strnlen(name, in->left);
    return !cursor_take(in, length + 1).failed && length < PATH_MAX && !memchr(name, '%', length)
               ? name
               : NULL;
}

bool mapping_block_has_checksum(const uint8_t *block, uint64_t bytes)
{
    Cursor in = {block, .left = bytes};
    Cursor summed = cursor_take(&in, bytes - CHECKSUM_BYTES);
    return !summed.failed && cursor_number(&in, CHECKSUM_BYTES) == lookup3(block, summed.left);
}

bool mapping_block_visit(const uint8_t *block, uint64_t bytes,
                         bool (*visit)(void *context, const StatedMapping *mapping), void *context)
{
    Cursor in = {block, .left = bytes};
    if (cursor_number(&in, 1) != 0)
        return false;
    StatedMapping mapping = {0};
    for (uint64_t left = cursor_number(&in, 8); left > 0; left--) {
        mapping.file_name = read_name(&in);
        mapping.name = read_name(&in);
        if (!mapping.file_name || !mapping.name || !read_selection(&in, &mapping.from) ||
            !read_selection(&in, &mapping.to) || !visit(context, &mapping))
            return false;
    }
    return in.left == CHECKSUM_BYTES;
}
