#include "kernels/opencl/product_tensor.h"

#include "core/sizes.h"
#include "kernels/opencl/hopper.h"

/* A longer slab would lengthen the float32 sums. A shallow one is wider, to need fewer launches. */
enum { DEEPEST_SLAB = 8192, WIDEST_DEEP_SLAB = 16384, WIDEST_SLAB = 131072 };
enum { WARP_ITEMS = 32, WARPGROUP_ITEMS = 128, RING_BYTES = 192 * 1024 };

/* How float32 is cut into float16; the names are those of cl/tensor_pack.cl. */
typedef struct {
    int parts;
    const char *part_error;
    const char *tolerance;
} Splitting;

static const Splitting *splitting_for(const ProductWork *work)
{
    static const Splitting FULL = {2, "0x1p-23F", "0x1p-24F"};
    static const Splitting FLOAT16 = {1, "0", "0x1p-24F"};
    static const Splitting FAST = {1, "0x1p-11F", "0x1p-11F"};
    if (work->precision == PRECISION_FAST)
        return &FAST;
    return work->from_float16 ? &FLOAT16 : &FULL;
}

/* With one part, single tiles would wait for their blocks. A small result needs them all the same,
 * to fill the device. */
static int tiles_across(const ProductWork *work, const TensorDesign *design)
{
    enum { MANY_TILES = 256 };
    const Product *largest = &work->largest;
    bool is_large =
        largest->columns > TILE && largest->rows * largest->columns / TILE / TILE >= MANY_TILES;
    return design->is_wgmma && splitting_for(work)->parts == 1 && is_large ? 2 : 1;
}

/* SUM_TYPE and SUM_REGISTER are the names for inline PTX. */
static const char FLOAT32_SUMS[] = "typedef float Sum;\ntypedef float2 SumPair;\n"
                                   "#define SUM_TYPE \"f32\"\n#define SUM_REGISTER \"f\"\n";
static const char FLOAT64_SUMS[] = "typedef double Sum;\ntypedef double2 SumPair;\n"
                                   "#define SUM_TYPE \"f64\"\n#define SUM_REGISTER \"d\"\n";

void tensor_source(Text *source, const ProductWork *work, const TensorDesign *design)
{
    const Splitting *splitting = splitting_for(work);
    int across = tiles_across(work, design);
    text_add(source, cl_product_task);
    text_add(source, work->element == KIND_f32 ? FLOAT32_SUMS : FLOAT64_SUMS);
    text_printf(
        source,
        "#define ARCHITECTURE %d\n#define USES_PTX %d\n#define SWIZZLED %d\n"
        "#define FRAGMENTS_ACROSS %d\n#define TILES_ACROSS %d\n#define PARTS %d\n"
        "#define PART_ERROR %s\n#define TOLERANCE %s\n#define IS_FAST %d\n#define SUM_DEPTH %d\n",
        design->architecture, design->architecture > 0, design->stages == 0,
        design->fragments_across, across, splitting->parts, splitting->part_error,
        splitting->tolerance, work->precision == PRECISION_FAST, tensor_sum_depth(work));
    if (design->stages > 0)
        text_printf(source, "#define STAGE_DEPTH %d\n#define STAGES %d\n", design->stage_depth,
                    design->stages);
    text_add(source, cl_tensor_tiles);
    int block_bytes = splitting->parts * TILE * BLOCK_DEPTH * 2;
    if (design->is_wgmma)
        add_ring_source(source, &(Ring){WGMMA_FLOAT16, TILE, block_bytes, across * block_bytes,
                                        RING_BYTES / ((1 + across) * block_bytes),
                                        TILE_ITEMS / WARP_ITEMS});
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
    int64_t widest = WIDEST_SLAB;
    while (widest > WIDEST_DEEP_SLAB &&
           widest * work->largest.depth > (int64_t)WIDEST_DEEP_SLAB * DEEPEST_SLAB)
        widest /= 2;
    SlabNeeds needs = {widest, DEEPEST_SLAB, TILE, BLOCK_DEPTH, size, sizeof(Line), 0};
    const Slabs *slabs = &kernel->slabs;
    if (!slabs_choose(&kernel->slabs, &needs, &runtime->device, work, error))
        return false;
    kernel->redo = runtime_buffer(
        runtime, 0, slabs->rows / TILE * (slabs->columns / TILE) * (int64_t)sizeof(RedoFlag),
        error);
    return kernel->redo &&
           allocate_packed(&kernel->left, runtime, slabs->rows, slabs->depth * size, error) &&
           allocate_packed(&kernel->right, runtime, slabs->columns, slabs->depth * size, error);
}

static bool splits(const TensorKernel *kernel)
{
    return kernel->design->element == KIND_f32;
}

/* In which a work-group takes one or two tiles. */
static int64_t count_turns(const Task *task, int across)
{
    int64_t down = divide_up(task->left.lines, TILE);
    if (!task->triangle)
        return down * divide_up(task->right.lines, (int64_t)across * TILE);
    return across == 1 ? down * (down + 1) / 2 : (down + 1) * (down + 1) / 4;
}

static bool launch_multiply(const TensorKernel *kernel, const DeviceProduct *slab,
                            const Packed *left, Chain *chain, Error *error)
{
    cl_int turns = (cl_int)count_turns(&slab->task, kernel->tiles_across);
    bool wgmma = kernel->design->is_wgmma;
    cl_mem redo = splits(kernel) ? kernel->redo : slab->wanted;
    Grid grid = {{clamp64(turns, 1, wgmma ? kernel->compute_units : turns)},
                 .items = TILE_ITEMS + (wgmma ? WARPGROUP_ITEMS : 0),
                 .is_followed = splits(kernel)};
    const Argument arguments[] = {ARGUMENT(slab->task),
                                  ARGUMENT(turns),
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
        cl_check(queue_finish(chain.queue), "run a kernel", error);
    chain_release(&chain);
    clReleaseCommandQueue(chain.queue);
    return ran;
}

bool tensor_open(TensorKernel *kernel, const Runtime *runtime, const ProductWork *work,
                 const TensorDesign *design, Error *error)
{
    *kernel = (TensorKernel){.design = design,
                             .compute_units = runtime->device.compute_units,
                             .tiles_across = tiles_across(work, design)};
    if (runtime->device.nvidia_architecture < design->architecture)
        return fail(error, ERROR_UNAVAILABLE, "the device lacks its instructions");
    const KernelSlot slots[] = {
        {"pack", &kernel->pack}, {"multiply", &kernel->multiply}, {NULL, NULL}};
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

/* As many as a work-group can hold whole, so as to read them once. But lines that lie side by side
 * are read faster with more neighbours, as long as that leaves enough work-groups. */
static cl_int lines_together(const Side *side, int64_t depth)
{
    enum { HELD_VALUES = TILE_ITEMS * HELD_PIECES * 8, ENOUGH_GROUPS = 256 };
    int64_t enough =
        side->depth_stride == 1 ? 1 : max64(side->lines / ENOUGH_GROUPS, FEWEST_SIDE_BY_SIDE);
    cl_int lines = MOST_LINES_TOGETHER;
    while (lines > enough && lines * depth > HELD_VALUES)
        lines /= 2;
    return lines;
}

/* Splitting writes its `notes` on the lines. Float64 reads there whether it is needed at all, and
 * ignores `together`. */
static bool pack_side(const void *context, const DeviceProduct *slab, bool is_left, Chain *chain,
                      Error *error)
{
    const TensorKernel *kernel = ((const Kernels *)context)->tensor;
    const Side *side = is_left ? &slab->task.left : &slab->task.right;
    const Packed *packed = is_left ? &kernel->left : &kernel->right;
    cl_mem source = is_left ? slab->left : slab->right;
    cl_mem notes = splits(kernel) ? packed->lines : slab->is_any_wanted;
    int64_t depth = slab->task.depth;
    int64_t tiles = divide_up(side->lines, TILE);
    cl_int together = lines_together(side, depth);
    Grid lines = {{tiles * TILE / together}, TILE_ITEMS, .is_followed = true};
    Grid blocks = {{divide_up(depth, BLOCK_DEPTH), tiles}, TILE_ITEMS, .is_followed = true};
    const Argument arguments[] = {ARGUMENT(*side),
                                  ARGUMENT(depth),
                                  BUFFER_ARGUMENT(source),
                                  BUFFER_ARGUMENT(notes),
                                  BUFFER_ARGUMENT(packed->blocks),
                                  ARGUMENT(together),
                                  {0}};
    return chain_launch(chain, kernel->pack, splits(kernel) ? lines : blocks, arguments, error);
}

static bool multiply_slab(const void *context, const DeviceProduct *slab, Chain *chain,
                          Error *error)
{
    const TensorKernel *kernel = ((const Kernels *)context)->tensor;
    Fallback *fallback = ((const Kernels *)context)->fallback;
    return launch_multiply(kernel, slab, slab->task.triangle ? &kernel->right : &kernel->left,
                           chain, error) &&
           (!splits(kernel) || fallback_multiply(fallback, slab, kernel->redo, chain, error));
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
    release_kernel(kernel->pack);
    release_kernel(kernel->multiply);
    release_buffer(kernel->left.blocks);
    release_buffer(kernel->left.lines);
    release_buffer(kernel->right.blocks);
    release_buffer(kernel->right.lines);
    release_buffer(kernel->redo);
    *kernel = (TensorKernel){0};
}
