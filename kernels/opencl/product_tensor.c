#include "kernels/opencl/product_tensor.h"

#include "core/sizes.h"
#include "kernels/opencl/hopper.h"

/* A longer slab would lengthen the float32 sums, and a wider one gains nothing. */
enum { DEEPEST_SLAB = 8192, WIDEST_SLAB = 16384, WARP_ITEMS = 32 };

/* How float32 is cut into float16; the names are those of cl/tensor_split.cl. */
typedef struct {
    int parts;
    bool short_sums;
    const char *part_error;
    const char *tolerance;
    int fewest_terms;
} Splitting;

static const Splitting *splitting_for(const ProductWork *work)
{
    static const Splitting FULL = {2, true, "0x1p-23F", "0x1p-24F", 128};
    static const Splitting FLOAT16 = {1, true, "0", "0x1p-24F", 128};
    static const Splitting FAST = {1, false, "0x1p-11F", "0x1p-11F", 0};
    if (work->precision == PRECISION_FAST)
        return &FAST;
    return work->from_float16 ? &FLOAT16 : &FULL;
}

void tensor_source(Text *source, const ProductWork *work, const TensorDesign *design)
{
    const Splitting *splitting = splitting_for(work);
    const char *sum = work->element == KIND_f32 ? "float" : "double";
    text_printf(source, "%stypedef %s Sum;\ntypedef %s2 SumPair;\n", cl_product_task, sum, sum);
    text_printf(source,
                "#define ARCHITECTURE %d\n#define USES_PTX %d\n#define SWIZZLED %d\n"
                "#define FRAGMENTS_ACROSS %d\n#define PARTS %d\n#define SHORT_SUMS %d\n"
                "#define PART_ERROR %s\n#define TOLERANCE %s\n#define FEWEST_TERMS %d\n",
                design->architecture, design->architecture > 0, design->stages == 0,
                design->fragments_across, splitting->parts, splitting->short_sums,
                splitting->part_error, splitting->tolerance, splitting->fewest_terms);
    if (design->stages > 0)
        text_printf(source, "#define STAGE_DEPTH %d\n#define STAGES %d\n", design->stage_depth,
                    design->stages);
    text_add(source, cl_tensor_tiles);
    int block_bytes = splitting->parts * TILE * BLOCK_DEPTH * 2;
    if (design->is_wgmma)
        add_ring_source(source, &(Ring){WGMMA_FLOAT16, TILE, block_bytes, block_bytes,
                                        6 / splitting->parts, TILE_ITEMS / WARP_ITEMS});
    for (int i = 0; i < COUNT_OF(design->files) && design->files[i]; i++)
        text_add(source, design->files[i]);
}

static bool allocate_packed(Packed *packed, const Runtime *runtime, int64_t lines,
                            int64_t line_bytes, Error *error)
{
    packed->blocks = runtime_buffer(runtime, 0, lines * line_bytes, error);
    packed->lines =
        packed->blocks ? runtime_buffer(runtime, 0, lines * (int64_t)sizeof(Line), error) : NULL;
    return packed->lines != NULL;
}

static bool allocate_slabs(TensorKernel *kernel, const Runtime *runtime, const ProductWork *work,
                           Error *error)
{
    int64_t size =
        work->element == KIND_f32 ? 2 * splitting_for(work)->parts : kind_size(work->element);
    SlabNeeds needs = {WIDEST_SLAB, DEEPEST_SLAB, TILE, BLOCK_DEPTH, size, sizeof(Line), 0};
    const Slabs *slabs = &kernel->slabs;
    if (!slabs_choose(&kernel->slabs, &needs, &runtime->device, work, error))
        return false;
    kernel->redo = runtime_buffer(runtime, 0, slabs->rows / TILE * (slabs->columns / TILE), error);
    return kernel->redo &&
           allocate_packed(&kernel->left, runtime, slabs->rows, slabs->depth * size, error) &&
           allocate_packed(&kernel->right, runtime, slabs->columns, slabs->depth * size, error);
}

static bool launch_multiply(const TensorKernel *kernel, const DeviceProduct *slab,
                            const Packed *left, Chain *chain, Error *error)
{
    int64_t down = divide_up(slab->task.left.lines, TILE);
    cl_int tiles = (cl_int)(slab->task.triangle ? down * (down + 1) / 2
                                                : down * divide_up(slab->task.right.lines, TILE));
    bool wgmma = kernel->design->is_wgmma;
    cl_mem redo = kernel->design->element == KIND_f32 ? kernel->redo : slab->wanted;
    Grid grid = {{clamp64(tiles, 1, wgmma ? kernel->compute_units : tiles)},
                 .items = TILE_ITEMS + (wgmma ? WARP_ITEMS : 0),
                 .is_followed = kernel->measure != NULL};
    const Argument arguments[] = {ARGUMENT(slab->task),
                                  ARGUMENT(tiles),
                                  BUFFER_ARGUMENT(left->blocks),
                                  BUFFER_ARGUMENT(kernel->right.blocks),
                                  BUFFER_ARGUMENT(slab->out),
                                  BUFFER_ARGUMENT(left->lines),
                                  BUFFER_ARGUMENT(kernel->right.lines),
                                  BUFFER_ARGUMENT(redo),
                                  {0}};
    return chain_launch(chain, kernel->multiply, grid, arguments, error);
}

/* These kernels use more local memory than the device admits to, so only a launch can tell. */
static bool try_launch(const TensorKernel *kernel, const Runtime *runtime, Error *error)
{
    Chain chain = {.queue = runtime_queue(runtime, error)};
    if (!chain.queue)
        return false;
    bool ran =
        launch_multiply(kernel, &(DeviceProduct){.out = NULL}, &kernel->left, &chain, error) &&
        cl_check(clFinish(chain.queue), "run a kernel", error);
    chain_release(&chain);
    clReleaseCommandQueue(chain.queue);
    return ran;
}

bool tensor_open(TensorKernel *kernel, const Runtime *runtime, const ProductWork *work,
                 const TensorDesign *design, Error *error)
{
    *kernel = (TensorKernel){.design = design, .compute_units = runtime->device.compute_units};
    if (runtime->device.nvidia_architecture < design->architecture)
        return fail(error, ERROR_UNAVAILABLE, "the device lacks its instructions");
    const KernelSlot slots[] = {{"pack", &kernel->pack},
                                {"multiply", &kernel->multiply},
                                {work->element == KIND_f32 ? "clear" : NULL, &kernel->clear},
                                {"measure", &kernel->measure},
                                {NULL, NULL}};
    if (!allocate_slabs(kernel, runtime, work, error))
        return false;
    Text source = {0};
    tensor_source(&source, work, design);
    kernel->fingerprint = fingerprint_of(&source);
    return runtime_build(runtime, &source, design->is_wgmma ? uncover_wgmma : NULL, slots, error) &&
           try_launch(kernel, runtime, error);
}

typedef struct {
    const TensorKernel *tensor;
    Fallback *fallback;
} Kernels;

static bool pack_side(const void *context, const DeviceProduct *slab, bool is_left, Chain *chain,
                      Error *error)
{
    const TensorKernel *kernel = ((const Kernels *)context)->tensor;
    const Side *side = is_left ? &slab->task.left : &slab->task.right;
    const Packed *packed = is_left ? &kernel->left : &kernel->right;
    cl_mem source = is_left ? slab->left : slab->right;
    cl_mem notes = kernel->design->element == KIND_f32 ? packed->lines : slab->is_any_wanted;
    int64_t depth = slab->task.depth;
    int64_t tiles = divide_up(side->lines, TILE);
    Grid blocks = {{divide_up(depth, BLOCK_DEPTH), tiles}, TILE_ITEMS, .is_followed = true};
    const Argument to_clear[] = {BUFFER_ARGUMENT(packed->lines), {0}};
    const Argument to_measure[] = {ARGUMENT(*side),
                                   ARGUMENT(depth),
                                   BUFFER_ARGUMENT(source),
                                   BUFFER_ARGUMENT(packed->lines),
                                   {0}};
    const Argument to_pack[] = {ARGUMENT(*side),
                                ARGUMENT(depth),
                                BUFFER_ARGUMENT(source),
                                BUFFER_ARGUMENT(notes),
                                BUFFER_ARGUMENT(packed->blocks),
                                {0}};
    return (!kernel->measure ||
            (chain_launch(chain, kernel->clear, (Grid){{tiles}, TILE, .is_followed = true},
                          to_clear, error) &&
             chain_launch(chain, kernel->measure, blocks, to_measure, error))) &&
           chain_launch(chain, kernel->pack, blocks, to_pack, error);
}

static bool multiply_slab(const void *context, const DeviceProduct *slab, Chain *chain,
                          Error *error)
{
    const TensorKernel *kernel = ((const Kernels *)context)->tensor;
    Fallback *fallback = ((const Kernels *)context)->fallback;
    return launch_multiply(kernel, slab, slab->task.triangle ? &kernel->right : &kernel->left,
                           chain, error) &&
           (!kernel->measure || fallback_multiply(fallback, slab, kernel->redo, chain, error));
}

bool tensor_multiply(const TensorKernel *kernel, Fallback *fallback, const DeviceProduct *product,
                     Chain *chain, Error *error)
{
    static const SlabSteps STEPS = {pack_side, multiply_slab};
    return slabs_multiply(&kernel->slabs, &STEPS, &(Kernels){kernel, fallback}, product, chain,
                          error);
}

void tensor_close(TensorKernel *kernel)
{
    release_kernel(kernel->clear);
    release_kernel(kernel->measure);
    release_kernel(kernel->pack);
    release_kernel(kernel->multiply);
    release_buffer(kernel->left.blocks);
    release_buffer(kernel->left.lines);
    release_buffer(kernel->right.blocks);
    release_buffer(kernel->right.lines);
    release_buffer(kernel->redo);
    *kernel = (TensorKernel){0};
}
