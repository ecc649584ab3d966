#include "kernels/opencl/product_table.h"

#include "core/sizes.h"

enum { ANY_DEVICE, ANY_GPU, NVIDIA_GPU };

/* The first row that fits is used. */
static const struct {
    int devices;
    Kind sum;
    int shortest_side; /* a smaller product would leave most of a tile empty */
    PortableTiling tiling;
} PORTABLE[] = {
    {ANY_GPU, KIND_f32, 96, {128, 128, 8, 8, 8, 8}},
    {NVIDIA_GPU, KIND_f64, 96, {128, 128, 8, 8, 8, 8}},
    {ANY_GPU, KIND_f32, 32, {64, 64, 16, 4, 4, 16}},
    {ANY_GPU, KIND_f64, 32, {64, 64, 8, 4, 4, 8}},
    {ANY_GPU, KIND_Triple, 24, {32, 32, 16, 2, 2, 2}},
    {ANY_DEVICE, KIND_f32, 32, {64, 64, 16, 8, 8, 1}},
    {ANY_DEVICE, KIND_f32, 0, {16, 16, 16, 4, 4, 1}},
    {ANY_DEVICE, KIND_f64, 0, {16, 16, 16, 4, 4, 1}},
    {ANY_DEVICE, KIND_Triple, 0, {8, 8, 16, 2, 2, 1}},
};

int portable_items(const PortableTiling *tiling)
{
    return tiling->tile_rows / tiling->item_rows * (tiling->tile_columns / tiling->item_columns);
}

const PortableTiling *choose_portable_tiling(const Device *device, const ProductWork *work,
                                             int attempt)
{
    int class = device->nvidia_architecture ? NVIDIA_GPU : device->is_gpu ? ANY_GPU : ANY_DEVICE;
    for (int i = 0; i < COUNT_OF(PORTABLE); i++)
        if (PORTABLE[i].devices <= class && PORTABLE[i].sum == product_sum_kind(work->element) &&
            PORTABLE[i].shortest_side <= min64(work->largest.rows, work->largest.columns) &&
            portable_items(&PORTABLE[i].tiling) <= device->max_work_group && attempt-- == 0)
            return &PORTABLE[i].tiling;
    return NULL;
}
