#include "kernels/opencl/product_table.h"

#include "core/sizes.h"
#include "kernels/forced_kernel.h"
#include "kernels/opencl/product_int8_plan.h"

#include <limits.h>
#include <stdlib.h>

enum { ANY_DEVICE, ANY_GPU, NVIDIA_GPU };

/* The first row that fits is used. */
static const struct {
    int devices;
    Kind sum;
    int shortest_side; /* a smaller product would leave most of a tile empty */
    PortableTiling tiling;
} PORTABLE[] = {
    {NVIDIA_GPU, KIND_f32, 96, {128, 128, 8, 16, 8, 8, false}},
    {ANY_GPU, KIND_f32, 96, {128, 128, 8, 8, 8, 8, false}},
    {NVIDIA_GPU, KIND_f64, 96, {128, 128, 8, 8, 8, 8, false}},
    {ANY_GPU, KIND_f32, 32, {64, 64, 16, 4, 4, 16, false}},
    {ANY_GPU, KIND_f64, 32, {64, 64, 8, 4, 4, 8, false}},
    {ANY_GPU, KIND_Triple, 24, {32, 32, 16, 2, 2, 2, false}},
    {ANY_DEVICE, KIND_f32, 32, {64, 64, 16, 8, 8, 1, false}},
    {ANY_DEVICE, KIND_f32, 0, {16, 16, 16, 4, 4, 1, false}},
    {ANY_DEVICE, KIND_f64, 0, {16, 16, 16, 4, 4, 1, false}},
    {ANY_DEVICE, KIND_Triple, 0, {8, 8, 16, 2, 2, 1, false}},
    {ANY_DEVICE, KIND_f32, 32, {64, 64, 16, 8, 8, 1, true}},
    {ANY_DEVICE, KIND_f32, 0, {16, 16, 16, 4, 4, 1, true}},
    {ANY_DEVICE, KIND_f64, 0, {16, 16, 16, 4, 4, 1, true}},
    {ANY_DEVICE, KIND_Triple, 0, {8, 8, 16, 2, 2, 1, true}},
};

extern const char cl_tensor_pack[], cl_mma_instructions[], cl_int8_wgmma[], cl_int8_mma[],
    cl_int8_plain[];

/* The int8 designs come first, since they leave some tiles to the others. */
static const TensorDesign TENSOR[] = {
    {"wgmma-s8", KIND_u8, 90, 90, {cl_int8_wgmma}, .is_wgmma = true},
    {"mma-s8", KIND_u8, 80, INT_MAX, {cl_int8_mma, cl_tensor_mma}, .stages = 3},
    {"s8-reference", KIND_u8, 0, -1, {cl_int8_plain}, .stages = 0},
    {"wgmma",
     KIND_f32,
     90,
     90,
     {cl_tensor_pack, cl_tensor_split, cl_tensor_wgmma},
     16,
     .is_wgmma = true},
    {"mma",
     KIND_f32,
     80,
     INT_MAX,
     {cl_tensor_pack, cl_tensor_split, cl_mma_instructions, cl_tensor_mma_split, cl_tensor_mma},
     8,
     16,
     3,
     false},
    /* Other chips have these instructions too, but no faster than their ordinary float64. */
    {"mma-f64", KIND_f64, 90, 90, {cl_tensor_mma_float64, cl_tensor_mma}, 4, 32, 3, false},
    {"mma-f64-ampere", KIND_f64, 80, 80, {cl_tensor_mma_float64, cl_tensor_mma}, 4, 16, 3, false},
    {"split-reference",
     KIND_f32,
     0,
     -1,
     {cl_tensor_pack, cl_tensor_split, cl_tensor_plain},
     16,
     0,
     0,
     false},
};

int portable_items(const PortableTiling *tiling)
{
    return tiling->tile_rows / tiling->item_rows * (tiling->tile_columns / tiling->item_columns);
}

const PortableTiling *choose_portable_tiling(const Device *device, const ProductWork *work,
                                             int attempt)
{
    int class = device->nvidia_architecture ? NVIDIA_GPU : device->is_gpu ? ANY_GPU : ANY_DEVICE;
    /* A processor gains nothing by local memory, and PoCL 5 miscompiles the loop's barrier. */
    const char *name = forced_kernel();
    bool only_direct =
        class == ANY_DEVICE && device->is_cpu && !(name && strcmp(name, "portable") == 0);
    for (int i = 0; i < COUNT_OF(PORTABLE); i++)
        if ((PORTABLE[i].tiling.is_direct || !only_direct) && PORTABLE[i].devices <= class &&
            PORTABLE[i].sum == product_sum_kind(work->element) &&
            PORTABLE[i].shortest_side <= min64(work->largest.rows, work->largest.columns) &&
            portable_items(&PORTABLE[i].tiling) <= device->max_work_group && attempt-- == 0)
            return &PORTABLE[i].tiling;
    return NULL;
}

/* Tensor cores truncate, which costs a sum of positive terms about 3e-9 for each term that they add
 * themselves. From these depths on, SGEMM is further off than short sums of 32 and of 64. */
enum { DEPTH_FOR_32 = 128, DEPTH_FOR_64 = 768 };

int tensor_sum_depth(const ProductWork *work)
{
    return work->whole_depth >= DEPTH_FOR_64 ? 64 : 32;
}

/* SGEMM's error grows with the root of the depth, and shrinks where it cuts a sum into pieces to
 * keep a small result from idling the device. */
static bool split_is_accurate_enough(const Device *device, const ProductWork *work)
{
    double tiles = (double)work->whole_elements / (TILE * TILE);
    double pieces = fmax(2.5 * device->compute_units / tiles, 1);
    return (double)work->whole_depth / (pieces * pieces) >=
           (work->whole_depth >= DEPTH_FOR_64 ? DEPTH_FOR_64 : DEPTH_FOR_32);
}

static bool repays_tensor_cores(const Device *device, const ProductWork *work)
{
    enum { SHORTEST_SUM = 256, UNITS_PER_TILE = 6 };
    const Product *product = &work->largest;
    int64_t tiles = product->rows * product->columns / ((int64_t)TILE * TILE);
    if (min64(product->rows, product->columns) < TILE / 2 ||
        tiles * UNITS_PER_TILE < device->compute_units)
        return false;
    /* A result that is large enough for that is large enough to repay shorter sums. */
    if (work->element == KIND_f32 && split_is_accurate_enough(device, work))
        return product->depth >= DEPTH_FOR_32;
    return product->depth >= SHORTEST_SUM &&
           (work->element != KIND_f32 || work->precision == PRECISION_FAST);
}

static bool is_chosen(const Device *device, const ProductWork *work, const TensorDesign *design)
{
    if (device->nvidia_architecture < design->architecture ||
        device->nvidia_architecture > design->last_architecture)
        return false;
    /* A test of the device has only small jobs, and reaches tensor kernels with its longer sums. */
    if (device->is_under_test)
        return work->largest.depth > TILE;
    return design->element == work->element ? repays_tensor_cores(device, work)
                                            : residues_repay(device, work, design);
}

static bool serves(const TensorDesign *design, const ProductWork *work)
{
    return work->precision != PRECISION_STRICT &&
           (is_int8_design(design) ? work->element != KIND_f32 : design->element == work->element);
}

bool choose_tensor_design(const Device *device, const ProductWork *work, int attempt,
                          const TensorDesign **design, Error *error)
{
    const char *name = forced_kernel();
    bool known = !name || strcmp(name, "portable") == 0;
    bool follows_int8 = false;
    *design = NULL;
    for (const TensorDesign *row = TENSOR; row < TENSOR + COUNT_OF(TENSOR); row++) {
        bool is_named = name && strcmp(name, row->name) == 0;
        known |= is_named;
        /* What a named int8 design leaves goes where it would anyway. */
        bool is_free = !name || (follows_int8 && !is_int8_design(row));
        follows_int8 |= is_named && is_int8_design(row);
        if (serves(row, work) && (is_named || (is_free && is_chosen(device, work, row))) &&
            attempt-- == 0)
            *design = row;
    }
    return known || fail(error, ERROR_USAGE,
                         "GPUPROC_GEMM_KERNEL: there is no kernel '%s'; see 'man gpuproc'", name);
}
