#include "kernels/opencl/product_portable.h"

#include "core/sizes.h"

enum { VECTOR_BYTES = 16, SHORTEST_SLICE = 128 };

static void generate(Text *source, const ProductWork *work, const PortableTiling *tiling)
{
    static const char *const OPENCL_NAME[KIND_COUNT] = {
        [KIND_f32] = "float", [KIND_f64] = "double", [KIND_u64] = "ulong"};
    Kind sum = product_sum_kind(work->element);
    Kind element = work->element == KIND_u8 ? sum : work->element;
    int vector = VECTOR_BYTES / kind_size(element);
    add_task_definitions(source, &work->largest);
    text_printf(source,
                "typedef %s Element;\ntypedef %s%d Vector;\ntypedef %s Sum;\n#define VECTOR %d\n"
                "#define IS_FLOAT %d\n#define SIGNED_LEFT %d\n#define SIGNED_RIGHT %d\n",
                kind_name(element), OPENCL_NAME[element], vector, kind_name(sum), vector,
                sum != KIND_Triple, work->is_signed[0], work->is_signed[1]);
    text_printf(source, "#define IS_DIRECT %d\n#define FROM_BYTES %d\n", tiling->is_direct,
                work->element == KIND_u8);
    text_printf(source,
                "#define TILE_ROWS %d\n#define TILE_COLUMNS %d\n#define TILE_DEPTH %d\n"
                "#define ITEM_ROWS %d\n#define ITEM_COLUMNS %d\n#define UNROLLED_IN_DEPTH "
                "_Pragma(\"unroll %d\")\n%s",
                tiling->tile_rows, tiling->tile_columns, tiling->tile_depth, tiling->item_rows,
                tiling->item_columns, tiling->unroll, cl_product_portable);
}

static int64_t tile_count(const PortableTiling *tiling, int64_t batch, int64_t rows,
                          int64_t columns)
{
    return batch * divide_up(rows, tiling->tile_rows) * divide_up(columns, tiling->tile_columns);
}

bool portable_open(PortableKernel *kernel, const Runtime *runtime, const ProductWork *work,
                   const PortableTiling *tiling, Error *error)
{
    const Device *device = &runtime->device;
    *kernel = (PortableKernel){.tiling = *tiling};
    kernel->wanted_groups =
        (int64_t)device->compute_units * (device->is_cpu ? 2 : 512 / portable_items(tiling));
    Text source = {0};
    generate(&source, work, tiling);
    kernel->fingerprint = fingerprint_of(&source);
    const KernelSlot slots[] = {{"multiply", &kernel->multiply},
                                {"add_slices", &kernel->add_slices},
                                {"mirror", &kernel->mirror},
                                {NULL, NULL}};
    if (!runtime_build(runtime, &source, NULL, slots, error))
        return false;
    for (const KernelSlot *slot = slots; slot->name; slot++)
        if (!kernel_fits(runtime, *slot->kernel, portable_items(tiling)))
            return fail(error, ERROR_UNAVAILABLE, "%s is too small for the matrix kernel",
                        device->name);

    const Product *largest = &work->largest;
    int64_t tiles = tile_count(tiling, largest->batch, largest->rows, largest->columns);
    int64_t slices = min64(kernel->wanted_groups / tiles, largest->depth / SHORTEST_SLICE);
    int64_t size = kind_size(product_sum_kind(work->element));
    if (slices < 2 || work->scratch_bytes == 0)
        return true;
    kernel->slice_elements = min64(slices * largest->batch * largest->rows * largest->columns,
                                   work->scratch_bytes / size);
    kernel->slices = runtime_buffer(runtime, 0, kernel->slice_elements * size, error);
    return kernel->slices != NULL;
}

bool portable_is_cached(const Runtime *runtime, const ProductWork *work,
                        const PortableTiling *tiling)
{
    Text source = {0};
    generate(&source, work, tiling);
    return runtime_has_cached(runtime, &source);
}

static bool launch_multiply(const PortableKernel *kernel, const DeviceProduct *product, Grid grid,
                            cl_int slice, cl_mem redo, Chain *chain, Error *error)
{
    /* Rounding errors are least near sqrt(depth), but a flush costs time. */
    cl_int segment = (cl_int)round_up(max64((redo ? 4 : 8) * (int64_t)sqrt((double)slice), 64),
                                      kernel->tiling.tile_depth);
    const Argument arguments[] = {ARGUMENT(product->task),
                                  BUFFER_ARGUMENT(product->left),
                                  BUFFER_ARGUMENT(product->right),
                                  BUFFER_ARGUMENT(product->out),
                                  ARGUMENT(slice),
                                  ARGUMENT(segment),
                                  BUFFER_ARGUMENT(redo),
                                  {0}};
    return chain_launch(chain, kernel->multiply, grid, arguments, error);
}

static Grid elementwise_grid(const PortableKernel *kernel, int64_t elements)
{
    int64_t items = portable_items(&kernel->tiling);
    return (Grid){{divide_up(elements, items)}, .items = items};
}

bool portable_multiply(const PortableKernel *kernel, const DeviceProduct *product, cl_mem redo,
                       Chain *chain, Error *error)
{
    const Task *task = &product->task;
    int64_t elements = task->batch * task->left.lines * task->right.lines;
    int64_t tiles = tile_count(&kernel->tiling, task->batch, task->left.lines, task->right.lines);
    int64_t wanted = min64(min64(kernel->wanted_groups / tiles, task->depth / SHORTEST_SLICE),
                           kernel->slice_elements / elements);
    Grid grid = {{tiles, 1}, .items = portable_items(&kernel->tiling)};
    if (redo || wanted < 2)
        return launch_multiply(kernel, product, grid, (cl_int)task->depth, redo, chain, error);

    cl_int slice = (cl_int)round_up(divide_up(task->depth, wanted), kernel->tiling.tile_depth);
    cl_int slices = (cl_int)divide_up(task->depth, slice);
    cl_int accumulate = (cl_int)task->accumulate;
    DeviceProduct sliced = *product;
    sliced.out = kernel->slices;
    sliced.task.accumulate = false;
    grid.groups[1] = slices;
    const Argument arguments[] = {BUFFER_ARGUMENT(kernel->slices),
                                  BUFFER_ARGUMENT(product->out),
                                  ARGUMENT(elements),
                                  ARGUMENT(slices),
                                  ARGUMENT(accumulate),
                                  {0}};
    return launch_multiply(kernel, &sliced, grid, slice, NULL, chain, error) &&
           chain_launch(chain, kernel->add_slices, elementwise_grid(kernel, elements), arguments,
                        error);
}

bool portable_mirror(const PortableKernel *kernel, const DeviceProduct *product, Chain *chain,
                     Error *error)
{
    int64_t n = product->task.left.lines;
    int64_t elements = product->task.batch * n * n;
    const Argument arguments[] = {
        BUFFER_ARGUMENT(product->out), ARGUMENT(elements), ARGUMENT(n), {0}};
    return chain_launch(chain, kernel->mirror, elementwise_grid(kernel, elements), arguments,
                        error);
}

void portable_close(PortableKernel *kernel)
{
    release_kernel(kernel->multiply);
    release_kernel(kernel->add_slices);
    release_kernel(kernel->mirror);
    release_buffer(kernel->slices);
    *kernel = (PortableKernel){0};
}
