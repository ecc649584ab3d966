#include "kernels/opencl/product.h"

#include "kernels/opencl/product_tensor.h"
#include "kernels/opencl/product_trial.h"

#include <stdlib.h>

struct Multiplier {
    PortableKernel portable;
    TensorKernel tensor; /* unused unless it has a design */
    Text description;
    Verdict verdict;
};

static bool open_portable(Multiplier *multiplier, const Runtime *runtime, const ProductWork *work,
                          Error *error)
{
    Error cause = {0};
    error_set(&cause, ERROR_UNAVAILABLE, "%s allows too few work-items for a matrix product",
              runtime->device.name);
    bool was_wrong = false;
    const PortableTiling *tiling;
    for (int i = 0; (tiling = choose_portable_tiling(&runtime->device, work, i)); i++) {
        cause.log[0] = '\0';
        if (portable_open(&multiplier->portable, runtime, work, tiling, &cause) &&
            portable_try(&multiplier->portable, runtime, work, &multiplier->verdict, &cause) &&
            multiplier->verdict == VERDICT_RIGHT)
            return true;
        was_wrong |= multiplier->verdict == VERDICT_WRONG;
        portable_close(&multiplier->portable);
    }
    multiplier->verdict = was_wrong ? VERDICT_WRONG : VERDICT_RIGHT;
    if (!was_wrong)
        *error = cause;
    return was_wrong;
}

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

static bool open_kernels(Multiplier *multiplier, const Runtime *runtime, const ProductWork *work,
                         Error *error)
{
    if (!open_tensor(multiplier, runtime, work, error))
        return false;
    const TensorDesign *design = multiplier->tensor.design;
    ProductWork rest = *work;
    if (design)
        rest.scratch_bytes = 0;
    if (!open_portable(multiplier, runtime, &rest, error))
        return false;
    Verdict verdict = VERDICT_RIGHT;
    if (design && multiplier->verdict == VERDICT_RIGHT &&
        !tensor_try(&multiplier->tensor, &multiplier->portable, runtime, work, &verdict, error))
        return false;
    if (design && verdict == VERDICT_WRONG) {
        text_printf(&multiplier->description, "%s gave wrong answers; falling back to ",
                    design->name);
        tensor_close(&multiplier->tensor);
        design = NULL;
    }
    const PortableTiling *tiling = &multiplier->portable.tiling;
    if (multiplier->verdict == VERDICT_WRONG)
        text_clear(&multiplier->description);
    else if (design)
        text_add(&multiplier->description, design->name);
    else
        text_printf(&multiplier->description, "portable %dx%d%s", tiling->tile_rows,
                    tiling->tile_columns, tiling->is_direct ? ", direct" : "");
    return true;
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
            ? tensor_multiply(&multiplier->tensor, &multiplier->portable, &whole, chain, error)
            : portable_multiply(&multiplier->portable, &whole, NULL, chain, error);
    return launched && (!product->symmetric || !product->completes ||
                        portable_mirror(&multiplier->portable, &whole, chain, error));
}

void multiplier_close(Multiplier *multiplier)
{
    if (!multiplier)
        return;
    tensor_close(&multiplier->tensor);
    portable_close(&multiplier->portable);
    text_free(&multiplier->description);
    free(multiplier);
}
