#include "kernels/opencl/product_slabs.h"

#include "core/sizes.h"

enum { SHALLOWEST_SLAB = 1024 };

static bool fits(const Slabs *slabs, const Device *device, int64_t scratch_bytes)
{
    const SlabNeeds *needs = &slabs->needs;
    int64_t packed_line = slabs->depth * needs->value_bytes;
    int64_t result = slabs->rows * slabs->columns * needs->result_bytes;
    return (slabs->rows + slabs->columns) * (packed_line + needs->line_bytes) + result <=
               scratch_bytes &&
           max64(max64(slabs->rows, slabs->columns) * packed_line, result) <=
               device->largest_buffer;
}

bool slabs_choose(Slabs *slabs, const SlabNeeds *needs, const Device *device,
                  const ProductWork *work, Error *error)
{
    const Product *largest = &work->largest;
    for (int64_t widest = needs->widest, deepest = needs->deepest;
         widest >= needs->line_multiple;) {
        *slabs = (Slabs){*needs, round_up(min64(largest->rows, widest), needs->line_multiple),
                         round_up(min64(largest->columns, widest), needs->line_multiple),
                         round_up(clamp64(largest->depth, 1, deepest), needs->depth_multiple)};
        if (fits(slabs, device, work->scratch_bytes))
            return true;
        if (deepest > max64(widest / 2, SHALLOWEST_SLAB))
            deepest /= 2;
        else
            widest /= 2;
    }
    return fail(error, ERROR_UNAVAILABLE, "too little device memory is left for packed copies");
}

/* Of slabs that are about equal. */
static int64_t slab_extent(int64_t extent, int64_t slab, int64_t multiple)
{
    return round_up(divide_up(extent, divide_up(extent, slab)), multiple);
}

static Side part_of(Side side, int64_t first_line, int64_t lines)
{
    side.offset += first_line * side.line_stride;
    side.lines = min64(lines, side.lines - first_line);
    return side;
}

/* One matrix, no deeper than a slab. */
static bool multiply_layer(const Slabs *slabs, const SlabSteps *steps, const void *kernel,
                           const DeviceProduct *layer, Chain *chain, Error *error)
{
    const Task *whole = &layer->task;
    int64_t rows = slab_extent(whole->left.lines, slabs->rows, slabs->needs.line_multiple);
    int64_t columns = slab_extent(whole->right.lines, slabs->columns, slabs->needs.line_multiple);
    DeviceProduct slab = *layer;
    Task *task = &slab.task;
    int64_t packed_row = -1;
    for (int64_t column = 0; column < whole->right.lines; column += columns) {
        task->right = part_of(whole->right, column, columns);
        if (!steps->pack(kernel, &slab, false, chain, error))
            return false;
        for (int64_t row = whole->triangle ? column : 0; row < whole->left.lines; row += rows) {
            task->left = part_of(whole->left, row, rows);
            task->out_offset = whole->out_offset + row * whole->out_pitch + column;
            task->triangle = whole->triangle && row == column;
            if (!task->triangle && packed_row != row) {
                packed_row = row;
                if (!steps->pack(kernel, &slab, true, chain, error))
                    return false;
            }
            if (!steps->multiply(kernel, &slab, chain, error))
                return false;
        }
    }
    return true;
}

bool slabs_multiply(const Slabs *slabs, const SlabSteps *steps, const void *kernel,
                    const DeviceProduct *product, Chain *chain, Error *error)
{
    const Task *whole = &product->task;
    int64_t depth = slab_extent(whole->depth, slabs->depth, slabs->needs.depth_multiple);
    for (int64_t matrix = 0; matrix < whole->batch; matrix++) {
        for (int64_t first = 0; first < whole->depth; first += depth) {
            DeviceProduct layer = *product;
            Task *task = &layer.task;
            task->batch = 1;
            task->depth = min64(depth, whole->depth - first);
            task->accumulate |= first > 0;
            task->left.offset += matrix * task->left.batch_stride + first * task->left.depth_stride;
            task->right.offset +=
                matrix * task->right.batch_stride + first * task->right.depth_stride;
            task->out_offset += matrix * task->left.lines * task->out_pitch;
            if (!multiply_layer(slabs, steps, kernel, &layer, chain, error))
                return false;
        }
    }
    return true;
}
