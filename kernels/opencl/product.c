#include "kernels/opencl/product.h"

#include "kernels/opencl/product_tensor.h"
#include "kernels/opencl/product_trial.h"

#include <stdlib.h>

struct Multiplier {
    Fallback *fallback;
    TensorKernel tensor; /* unused unless it has a design */
    Text description;
    Verdict verdict;
};

/* A tensor kernel that does not build or launch is no error: the next in line is tried. */
static bool open_tensor(Multiplier *multiplier, const Runtime *runtime, const ProductWork *work,
                        Error *error)
{
    for (int attempt = 0;; attempt++) {
        const TensorDesign *design;
        if (!choose_tensor_design(&runtime->device, work, attempt, &design, error))
            return false;
        Error cause = {0};
        if (!design || tensor_open(&multiplier->tensor, runtime, work, design, &cause))
            return true;
        tensor_close(&multiplier->tensor);
        text_printf(&multiplier->description, "%s %s; falling back to ", design->name,
                    cause.log[0] ? "failed to build" : "cannot run here");
    }
}

/* Leaves the work to the portable kernel, with all the scratch memory. */
static bool open_portable(Multiplier *multiplier, const Runtime *runtime, const ProductWork *work,
                          Error *error)
{
    fallback_close(multiplier->fallback);
    multiplier->fallback = fallback_open(runtime, work, error);
    if (!multiplier->fallback || !fallback_build(multiplier->fallback, &multiplier->verdict, error))
        return false;
    const PortableTiling *tiling = fallback_tiling(multiplier->fallback);
    if (multiplier->verdict == VERDICT_WRONG)
        text_clear(&multiplier->description);
    else
        text_printf(&multiplier->description, "portable %dx%d%s", tiling->tile_rows,
                    tiling->tile_columns, tiling->is_direct ? ", direct" : "");
    return true;
}

static bool open_kernels(Multiplier *multiplier, const Runtime *runtime, const ProductWork *work,
                         Error *error)
{
    if (!open_tensor(multiplier, runtime, work, error))
        return false;
    const TensorDesign *design = multiplier->tensor.design;
    if (!design)
        return open_portable(multiplier, runtime, work, error);
    ProductWork rest = *work;
    rest.scratch_bytes = 0;
    Verdict verdict;
    if (!(multiplier->fallback = fallback_open(runtime, &rest, error)) ||
        !tensor_try(&multiplier->tensor, multiplier->fallback, runtime, work, &verdict, error))
        return false;
    text_add(&multiplier->description, design->name);
    if (verdict == VERDICT_RIGHT)
        return true;
    text_add(&multiplier->description, " gave wrong answers; falling back to ");
    tensor_close(&multiplier->tensor);
    return open_portable(multiplier, runtime, work, error);
}

Multiplier *multiplier_open(const Runtime *runtime, const ProductWork *work, Error *error)
{
    Multiplier *multiplier = allocate(sizeof *multiplier, error);
    if (multiplier && !open_kernels(multiplier, runtime, work, error)) {
        multiplier_close(multiplier);
        return NULL;
    }
    return multiplier;
}

const char *multiplier_description(const Multiplier *multiplier)
{
    return text_string(&multiplier->description);
}

Verdict multiplier_verdict(const Multiplier *multiplier)
{
    return multiplier->verdict;
}

bool multiplier_complete(const Multiplier *multiplier, Error *error)
{
    return fallback_build(multiplier->fallback, &(Verdict){0}, error);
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
    bool launched =
        multiplier->tensor.design && product->depth > 0
            ? tensor_multiply(&multiplier->tensor, multiplier->fallback, &whole, chain, error)
            : fallback_multiply(multiplier->fallback, &whole, NULL, chain, error);
    return launched && (!product->symmetric || !product->completes ||
                        fallback_mirror(multiplier->fallback, &whole, chain, error));
}

void multiplier_close(Multiplier *multiplier)
{
    if (!multiplier)
        return;
    tensor_close(&multiplier->tensor);
    fallback_close(multiplier->fallback);
    text_free(&multiplier->description);
    free(multiplier);
}
