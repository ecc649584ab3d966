#include "kernels/opencl/product_tensor.h"

#include "core/sizes.h"

/* A longer slab would lengthen the float32 sums, and a wider one gains nothing. */
enum { DEEPEST_SLAB = 8192, WIDEST_SLAB = 16384, SHALLOWEST_SLAB = 1024, WARP_ITEMS = 32 };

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
    for (int i = 0; i < COUNT_OF(design->files) && design->files[i]; i++)
        text_add(source, design->files[i]);
}

/* NVIDIA's binaries are PTX text. wgmma needs the target sm_90a, which OpenCL cannot ask for. */
static void uncover_wgmma(Text *ptx)
{
    static const char MARKER[] = "//HOPPER";
    static const char TARGET[] = ".target sm_90";
    for (char *marker = ptx->data; (marker = strstr(marker, MARKER));)
        memset(marker, ' ', strlen(MARKER));
    const char *target = strstr(ptx->data, TARGET);
    if (!target || target[strlen(TARGET)] == 'a')
        return;
    size_t end = (size_t)(target - ptx->data) + strlen(TARGET);
    text_add(ptx, " ");
    if (!ptx->failed) {
        memmove(ptx->data + end + 1, ptx->data + end, ptx->length - end - 1);
        ptx->data[end] = 'a';
    }
}

static int64_t slab_extent(int64_t extent, int64_t slab, int64_t multiple)
{
    return round_up(divide_up(extent, divide_up(extent, slab)), multiple);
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
    const Product *largest = &work->largest;
    int64_t size =
        work->element == KIND_f32 ? 2 * splitting_for(work)->parts : kind_size(work->element);
    kernel->slab_lines = WIDEST_SLAB;
    for (int64_t deepest = DEEPEST_SLAB; kernel->slab_lines >= TILE;) {
        kernel->slab_depth = round_up(clamp64(largest->depth, 1, deepest), BLOCK_DEPTH);
        int64_t rows = round_up(min64(largest->rows, kernel->slab_lines), TILE);
        int64_t columns = round_up(min64(largest->columns, kernel->slab_lines), TILE);
        int64_t line_bytes = kernel->slab_depth * size;
        if ((rows + columns) * (line_bytes + (int64_t)sizeof(Line)) <= work->scratch_bytes &&
            max64(rows, columns) * line_bytes <= runtime->device.largest_buffer) {
            kernel->redo = runtime_buffer(runtime, 0, rows / TILE * (columns / TILE), error);
            return kernel->redo &&
                   allocate_packed(&kernel->left, runtime, rows, line_bytes, error) &&
                   allocate_packed(&kernel->right, runtime, columns, line_bytes, error);
        }
        if (deepest > max64(kernel->slab_lines / 2, SHALLOWEST_SLAB))
            deepest /= 2;
        else
            kernel->slab_lines /= 2;
    }
    return fail(error, ERROR_UNAVAILABLE, "too little device memory is left for packed copies");
}

static bool launch_multiply(const TensorKernel *kernel, const DeviceProduct *slab,
                            const Packed *left, Chain *chain, Error *error)
{
    int64_t down = divide_up(slab->task.left.lines, TILE);
    cl_int tiles = (cl_int)(slab->task.triangle ? down * (down + 1) / 2
                                                : down * divide_up(slab->task.right.lines, TILE));
    bool wgmma = kernel->design->is_wgmma;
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
                                  BUFFER_ARGUMENT(kernel->redo),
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

static bool pack_side(const TensorKernel *kernel, const Side *side, int64_t depth, cl_mem source,
                      const Packed *packed, Chain *chain, Error *error)
{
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
                                BUFFER_ARGUMENT(packed->lines),
                                BUFFER_ARGUMENT(packed->blocks),
                                {0}};
    return (!kernel->measure ||
            (chain_launch(chain, kernel->clear, (Grid){{tiles}, TILE, .is_followed = true},
                          to_clear, error) &&
             chain_launch(chain, kernel->measure, blocks, to_measure, error))) &&
           chain_launch(chain, kernel->pack, blocks, to_pack, error);
}

static Side part_of(Side side, int64_t first_line, int64_t lines)
{
    side.offset += first_line * side.line_stride;
    side.lines = min64(lines, side.lines - first_line);
    return side;
}

/* One matrix, no deeper than a slab. */
static bool multiply_layer(const TensorKernel *kernel, const PortableKernel *portable,
                           const DeviceProduct *layer, Chain *chain, Error *error)
{
    const Task *whole = &layer->task;
    int64_t rows = slab_extent(whole->left.lines, kernel->slab_lines, TILE);
    int64_t columns = slab_extent(whole->right.lines, kernel->slab_lines, TILE);
    DeviceProduct slab = *layer;
    Task *task = &slab.task;
    int64_t packed_row = -1;
    for (int64_t column = 0; column < whole->right.lines; column += columns) {
        task->right = part_of(whole->right, column, columns);
        if (!pack_side(kernel, &task->right, task->depth, slab.right, &kernel->right, chain, error))
            return false;
        for (int64_t row = whole->triangle ? column : 0; row < whole->left.lines; row += rows) {
            task->left = part_of(whole->left, row, rows);
            task->out_offset = whole->out_offset + row * whole->out_pitch + column;
            task->triangle = whole->triangle && row == column;
            if (!task->triangle && packed_row != row) {
                packed_row = row;
                if (!pack_side(kernel, &task->left, task->depth, slab.left, &kernel->left, chain,
                               error))
                    return false;
            }
            if (!launch_multiply(kernel, &slab, task->triangle ? &kernel->right : &kernel->left,
                                 chain, error) ||
                (kernel->measure &&
                 !portable_multiply(portable, &slab, kernel->redo, chain, error)))
                return false;
        }
    }
    return true;
}

bool tensor_multiply(const TensorKernel *kernel, const PortableKernel *portable,
                     const DeviceProduct *product, Chain *chain, Error *error)
{
    const Task *whole = &product->task;
    int64_t depth = slab_extent(whole->depth, kernel->slab_depth, BLOCK_DEPTH);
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
            if (!multiply_layer(kernel, portable, &layer, chain, error))
                return false;
        }
    }
    return true;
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
