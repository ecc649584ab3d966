#include "kernels/opencl/product.h"

#include "kernels/opencl/product_portable.h"

#include <stdlib.h>

struct Multiplier {
    PortableKernel portable;
    Text description;
};

static bool open_portable(Multiplier *multiplier, const Runtime *runtime, const ProductWork *work,
                          Error *error)
{
    error_set(error, ERROR_UNAVAILABLE, "%s allows too few work-items for a matrix product",
              runtime->device.name);
    for (int attempt = 0;; attempt++) {
        const PortableTiling *tiling = choose_portable_tiling(&runtime->device, work, attempt);
        if (!tiling)
            return false;
        error->log[0] = '\0';
        if (portable_open(&multiplier->portable, runtime, work, tiling, error)) {
            *error = (Error){0};
            text_printf(&multiplier->description, "portable %dx%d", tiling->tile_rows,
                        tiling->tile_columns);
            return true;
        }
        portable_close(&multiplier->portable);
    }
}

Multiplier *multiplier_open(const Runtime *runtime, const ProductWork *work, Error *error)
{
    Multiplier *multiplier = allocate(sizeof *multiplier, error);
    if (multiplier && !open_portable(multiplier, runtime, work, error)) {
        multiplier_close(multiplier);
        return NULL;
    }
    return multiplier;
}

const char *multiplier_description(const Multiplier *multiplier)
{
    return text_string(&multiplier->description);
}

static Side side_of(const Factor *factor, int64_t lines)
{
    return (Side){
        .lines = lines,
        .line_stride = factor->along_depth ? factor->pitch : 1,
        .depth_stride = factor->along_depth ? 1 : factor->pitch,
        .batch_stride = factor->batch_stride,
    };
}

bool multiplier_launch(const Multiplier *multiplier, const Product *product,
                       const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error)
{
    DeviceProduct whole = {
        .task = {.left = side_of(&product->left, product->rows),
                 .right = side_of(&product->right, product->columns),
                 .depth = product->depth,
                 .batch = product->batch,
                 .out_pitch = product->columns,
                 .accumulate = product->accumulate,
                 .triangle = product->symmetric},
        .left = buffer[product->left.buffer],
        .right = buffer[product->right.buffer],
        .out = buffer[BUFFER_PRODUCT],
    };
    return portable_multiply(&multiplier->portable, &whole, NULL, chain, error) &&
           (!product->symmetric || !product->completes ||
            portable_mirror(&multiplier->portable, &whole, chain, error));
}

void multiplier_close(Multiplier *multiplier)
{
    if (!multiplier)
        return;
    portable_close(&multiplier->portable);
    text_free(&multiplier->description);
    free(multiplier);
}
