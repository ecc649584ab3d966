#include "kernels/opencl/product.h"

#include "kernels/opencl/product_int8.h"
#include "kernels/opencl/product_tensor.h"
#include "kernels/opencl/product_trial.h"

#include <stdlib.h>

struct Multiplier {
    Fallback *fallback;
    /* Each is unused unless it has a design. The first may leave floats to the others. */
    Int8Kernel int8;
    TensorKernel tensor;
    Text description;
    Verdict verdict;
};

/* Builds a design's kernel, and tries it if it needs no other. False if it cannot be used. */
static bool open_design(Multiplier *multiplier, const Runtime *runtime, const ProductWork *work,
                        const TensorDesign *design, Verdict *verdict, Error *error)
{
    if (is_int8_design(design))
        return int8_open(&multiplier->int8, runtime, work, design, error) &&
               int8_try(&multiplier->int8, runtime, work, verdict, error);
    if (!multiplier->int8.design)
        return tensor_open(&multiplier->tensor, runtime, work, design, error);
    /* The flags of the tiles that it is left count from the corner of a whole slab. */
    ProductWork slab = int8_leftover_work(&multiplier->int8.plan, work);
    const Slabs *own = &multiplier->tensor.slabs;
    return tensor_open(&multiplier->tensor, runtime, &slab, design, error) &&
           own->rows >= slab.largest.rows && own->columns >= slab.largest.columns;
}

/* A tensor kernel that does not build or launch is no error: the next in line is tried. */
static bool open_tensor(Multiplier *multiplier, const Runtime *runtime, const ProductWork *work,
                        Error *error)
{
    const Int8Kernel *int8 = &multiplier->int8;
    for (int attempt = 0; !multiplier->tensor.design && (!int8->design || int8->plan.may_round);
         attempt++) {
        const TensorDesign *design;
        if (!choose_tensor_design(&runtime->device, work, attempt, &design, error))
            return false;
        if (!design)
            break;
        if (int8->design && is_int8_design(design))
            continue;
        Error cause = {0};
        Verdict verdict = VERDICT_RIGHT;
        if (open_design(multiplier, runtime, work, design, &verdict, &cause) &&
            verdict == VERDICT_RIGHT)
            continue;
        if (is_int8_design(design))
            int8_close(&multiplier->int8);
        tensor_close(&multiplier->tensor);
        text_printf(&multiplier->description, "%s %s; falling back to ", design->name,
                    verdict == VERDICT_WRONG ? "gave wrong answers"
                    : cause.log[0]           ? "failed to build"
                                             : "cannot run here");
    }
    if (int8->design)
        text_printf(&multiplier->description, "%s%s%s", int8->design->name,
                    int8->plan.moduli ? ", by residues" : "",
                    int8->plan.may_round ? ", beside " : "");
    return true;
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
    if (!design && !multiplier->int8.design)
        return open_portable(multiplier, runtime, work, error);
    ProductWork rest = *work;
    rest.scratch_bytes = 0;
    Verdict verdict = VERDICT_RIGHT;
    if (!(multiplier->fallback = fallback_open(runtime, &rest, error)) ||
        (design &&
         !tensor_try(&multiplier->tensor, multiplier->fallback, runtime, work, &verdict, error)))
        return false;
    if (design || multiplier->int8.plan.may_round)
        text_add(&multiplier->description, design ? design->name : "portable");
    if (verdict == VERDICT_RIGHT)
        return true;
    text_add(&multiplier->description, " gave wrong answers; falling back to ");
    tensor_close(&multiplier->tensor);
    return open_portable(multiplier, runtime, multiplier->int8.design ? &rest : work, error);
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

/* In the work's own type. */
static bool multiply_natively(const void *context, const DeviceProduct *product, Chain *chain,
                              Error *error)
{
    const Multiplier *multiplier = context;
    return multiplier->tensor.design && product->task.depth > 0
               ? tensor_multiply(&multiplier->tensor, multiplier->fallback, product, chain, error)
               : fallback_multiply(multiplier->fallback, product, product->wanted, chain, error);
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
    bool launched = multiplier->int8.design && product->depth > 0
                        ? int8_multiply(&multiplier->int8, &(Redoer){multiply_natively, multiplier},
                                        &whole, chain, error)
                        : multiply_natively(multiplier, &whole, chain, error);
    return launched && (!product->symmetric || !product->completes ||
                        fallback_mirror(multiplier->fallback, &whole, chain, error));
}

void multiplier_close(Multiplier *multiplier)
{
    if (!multiplier)
        return;
    int8_close(&multiplier->int8);
    tensor_close(&multiplier->tensor);
    fallback_close(multiplier->fallback);
    text_free(&multiplier->description);
    free(multiplier);
}
