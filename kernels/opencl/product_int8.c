#include "kernels/opencl/product_int8.h"

#include "core/sizes.h"
#include "kernels/opencl/hopper.h"

extern const char cl_int8_task[], cl_int8_tiles[], cl_int8_bytes[], cl_int8_scaling[],
    cl_int8_residues[];

enum { LEFT, RIGHT, WARP_ITEMS = 32, RING_STAGES = 4 };

void int8_source(Text *source, const ProductWork *work, const TensorDesign *design)
{
    const Moduli *moduli = moduli_for(work);
    bool is_unsigned[] = {!moduli && !work->is_signed[LEFT], !moduli && !work->is_signed[RIGHT]};
    text_printf(source, "%s%stypedef %s Element;\ntypedef %s Sum;\n", cl_product_task, cl_int8_task,
                kind_name(work->element), kind_name(product_sum_kind(work->element)));
    text_printf(source,
                "typedef %s LeftByte;\ntypedef %s RightByte;\n#define BYTE_TYPES \"%c8.%c8\"\n",
                is_unsigned[LEFT] ? "uchar" : "char", is_unsigned[RIGHT] ? "uchar" : "char",
                is_unsigned[LEFT] ? 'u' : 's', is_unsigned[RIGHT] ? 'u' : 's');
    text_printf(source,
                "#define USES_PTX %d\n#define SWIZZLED %d\n#define PARTS %d\n"
                "#define IS_FLOAT %d\n%s",
                design->architecture > 0, design->stages == 0, moduli ? moduli->parts : 1,
                work->element == KIND_f64, cl_int8_tiles);
    if (moduli) {
        moduli_add_source(source, moduli);
        text_printf(source, "%s%s", cl_int8_scaling, cl_int8_residues);
    } else {
        text_add(source, cl_int8_bytes);
    }
    if (design->is_wgmma)
        add_ring_source(source, &(Ring){WGMMA_INT8 + 2 * is_unsigned[LEFT] + is_unsigned[RIGHT],
                                        PATCH, TILE * BLOCK_BYTES, PATCH * BLOCK_BYTES, RING_STAGES,
                                        TILE_ITEMS / WARP_ITEMS});
    for (int i = 0; i < COUNT_OF(design->files) && design->files[i]; i++)
        text_add(source, design->files[i]);
}

static bool allocate_slabs(Int8Kernel *kernel, const Runtime *runtime, Error *error)
{
    const Slabs *slabs = &kernel->plan.slabs;
    int64_t planes = kernel->plan.most_moduli;
    int64_t rows = slabs->rows;
    int64_t columns = slabs->columns / kernel->plan.parts;
    const struct {
        cl_mem *buffer;
        int64_t bytes;
    } buffers[] = {
        {&kernel->planes[LEFT], planes * rows * slabs->depth},
        {&kernel->planes[RIGHT], planes * columns * slabs->depth},
        {&kernel->spans[LEFT], rows * (int64_t)sizeof(Span)},
        {&kernel->spans[RIGHT], columns * (int64_t)sizeof(Span)},
        {&kernel->overlaps, rows / PATCH * (columns / PATCH) * (int64_t)sizeof(u32)},
        {&kernel->choice, sizeof(Choice)},
        {&kernel->residues, planes * rows * slabs->columns},
        {&kernel->redo, rows / TILE * (slabs->columns / TILE) * (int64_t)sizeof(RedoFlag)},
    };
    for (int i = 0; i < (kernel->plan.moduli ? COUNT_OF(buffers) : 2); i++)
        if (!(*buffers[i].buffer = runtime_buffer(runtime, 0, buffers[i].bytes, error)))
            return false;
    return true;
}

bool int8_open(Int8Kernel *kernel, const Runtime *runtime, const ProductWork *work,
               const TensorDesign *design, Error *error)
{
    bool is_float = work->element == KIND_f64;
    *kernel = (Int8Kernel){
        .design = design,
        .compute_units = runtime->device.compute_units,
        .is_signed = {is_float || work->is_signed[LEFT], is_float || work->is_signed[RIGHT]}};
    if (runtime->device.nvidia_architecture < design->architecture ||
        !runtime->device.features.float64)
        return fail(error, ERROR_UNAVAILABLE, "the device lacks its instructions");
    if (!int8_plan(&kernel->plan, &runtime->device, work, design, error) ||
        !allocate_slabs(kernel, runtime, error))
        return false;
    const KernelSlot slots[] = {{"multiply", &kernel->multiply},
                                {"pack", &kernel->pack},
                                {kernel->plan.moduli ? "measure" : NULL, &kernel->measure},
                                {"choose", &kernel->choose},
                                {"rebuild", &kernel->rebuild},
                                {kernel->plan.may_round ? "sample" : NULL, &kernel->sample},
                                {NULL, NULL}};
    Text source = {0};
    int8_source(&source, work, design);
    kernel->fingerprint = fingerprint_of(&source);
    return runtime_build(runtime, &source, design->is_wgmma ? uncover_wgmma : NULL, slots, error);
}

typedef struct {
    const Int8Kernel *kernel;
    const Redoer *redoer;
} Kernels;

/* One side of a slab, in whole values. */
typedef struct {
    Side side;
    cl_int depth;
    cl_long part_stride;
    cl_int is_signed;
    cl_mem source;
    int64_t padded_lines, blocks;
} Values;

/* Matches SIDE_PARAMETERS. */
#define SIDE_ARGUMENTS(values)                                                         \
    ARGUMENT((values).side), ARGUMENT((values).depth), ARGUMENT((values).part_stride), \
        ARGUMENT((values).is_signed), BUFFER_ARGUMENT((values).source)

/* A complex left side has its parts along the depth, and a right one along its lines. */
static Values values_of(const Int8Kernel *kernel, const DeviceProduct *slab, int which)
{
    int parts = kernel->plan.parts;
    Side side = which == LEFT ? slab->task.left : slab->task.right;
    int64_t part_stride = which == LEFT ? side.depth_stride : side.line_stride;
    int64_t depth = slab->task.depth / parts;
    side.depth_stride *= parts;
    side.line_stride *= which == RIGHT ? parts : 1;
    side.lines /= which == RIGHT ? parts : 1;
    return (Values){side,
                    (cl_int)depth,
                    part_stride,
                    kernel->is_signed[which],
                    which == LEFT ? slab->left : slab->right,
                    round_up(side.lines, PATCH),
                    divide_up(depth, BLOCK_BYTES)};
}

/* Residues depend on both sides, so here they are only measured. */
static bool prepare_side(const void *context, const DeviceProduct *slab, bool is_left, Chain *chain,
                         Error *error)
{
    const Int8Kernel *kernel = ((const Kernels *)context)->kernel;
    int which = is_left ? LEFT : RIGHT;
    Values values = values_of(kernel, slab, which);
    const Argument to_measure[] = {
        SIDE_ARGUMENTS(values), BUFFER_ARGUMENT(kernel->spans[which]), {0}};
    const Argument to_pack[] = {ARGUMENT(values.side),
                                ARGUMENT(values.depth),
                                BUFFER_ARGUMENT(values.source),
                                BUFFER_ARGUMENT(kernel->planes[which]),
                                {0}};
    Grid lines = {{values.padded_lines / MEASURED_LINES}, TILE_ITEMS, .is_followed = true};
    Grid blocks = {{values.blocks, values.padded_lines / TILE}, TILE_ITEMS, .is_followed = true};
    return kernel->plan.moduli ? chain_launch(chain, kernel->measure, lines, to_measure, error)
                               : chain_launch(chain, kernel->pack, blocks, to_pack, error);
}

static int64_t count_patches(const Int8Kernel *kernel, const Task *task)
{
    int64_t down = divide_up(task->left.lines, PATCH);
    return task->triangle ? down * (down + 1) / 2
                          : down * divide_up(task->right.lines / kernel->plan.parts, PATCH);
}

/* Whose planes and spans serve as the left's. */
static int left_of(const Task *task)
{
    return task->triangle ? RIGHT : LEFT;
}

static bool multiply_planes(const Int8Kernel *kernel, const Task *task, cl_int blocks, cl_mem out,
                            cl_mem choice, Chain *chain, Error *error)
{
    int64_t units =
        count_patches(kernel, task) * kernel->plan.parts * (choice ? kernel->plan.most_moduli : 1);
    Grid grid = {{4 * units}, TILE_ITEMS, .is_followed = kernel->plan.moduli != NULL};
    if (kernel->design->is_wgmma) {
        grid.groups[0] = 2 * clamp64(kernel->compute_units / 2, 1, units);
        grid.items += WARP_ITEMS;
    }
    const Argument arguments[] = {ARGUMENT(*task),
                                  ARGUMENT(blocks),
                                  BUFFER_ARGUMENT(kernel->planes[left_of(task)]),
                                  BUFFER_ARGUMENT(kernel->planes[RIGHT]),
                                  BUFFER_ARGUMENT(out),
                                  BUFFER_ARGUMENT(choice),
                                  {0}};
    return chain_launch(chain, kernel->multiply, grid, arguments, error);
}

/* Runs `sample` on every `step`-th block of both sides, or with a `choice` runs `pack`. Only that
 * has the last argument; a size of 0 ends the list. */
static bool pack_planes(const Int8Kernel *kernel, const DeviceProduct *slab, int step,
                        cl_mem choice, Chain *chain, Error *error)
{
    for (cl_int which = left_of(&slab->task); which <= RIGHT; which++) {
        Values values = values_of(kernel, slab, which);
        Grid grid = {{divide_up(values.blocks, step), values.padded_lines / PACKED_LINES},
                     TILE_ITEMS,
                     .is_followed = true};
        const Argument arguments[] = {SIDE_ARGUMENTS(values),
                                      BUFFER_ARGUMENT(kernel->spans[which]),
                                      BUFFER_ARGUMENT(kernel->planes[which]),
                                      ARGUMENT(which),
                                      {choice ? sizeof(cl_mem) : 0, &choice},
                                      {0}};
        if (!chain_launch(chain, choice ? kernel->pack : kernel->sample, grid, arguments, error))
            return false;
    }
    return true;
}

static bool choose_moduli(const Int8Kernel *kernel, const DeviceProduct *slab, cl_int blocks,
                          Chain *chain, Error *error)
{
    const Task *task = &slab->task;
    cl_int sampled = (cl_int)divide_up(blocks, SAMPLE_STEP) * kernel->plan.parts;
    int64_t overlap_bytes = count_patches(kernel, task) * (int64_t)sizeof(u32);
    cl_mem overlaps = kernel->plan.may_round ? kernel->overlaps : NULL;
    const Argument arguments[] = {ARGUMENT(*task),
                                  ARGUMENT(kernel->plan.most_moduli),
                                  ARGUMENT(kernel->plan.redo_cost),
                                  BUFFER_ARGUMENT(kernel->spans[left_of(task)]),
                                  BUFFER_ARGUMENT(kernel->spans[RIGHT]),
                                  BUFFER_ARGUMENT(overlaps),
                                  BUFFER_ARGUMENT(kernel->choice),
                                  BUFFER_ARGUMENT(kernel->redo),
                                  {0}};
    return (!kernel->plan.may_round ||
            (chain_clear(chain, kernel->overlaps, 0, overlap_bytes, error) &&
             pack_planes(kernel, slab, SAMPLE_STEP, NULL, chain, error) &&
             multiply_planes(kernel, task, sampled, kernel->overlaps, NULL, chain, error))) &&
           chain_launch(chain, kernel->choose, (Grid){{1}, TILE_ITEMS, .is_followed = true},
                        arguments, error);
}

static bool rebuild(const Int8Kernel *kernel, const DeviceProduct *slab, Chain *chain, Error *error)
{
    Grid grid = {{PATCH * PATCH / 4 / TILE_ITEMS, count_patches(kernel, &slab->task)},
                 .items = TILE_ITEMS};
    const Argument arguments[] = {ARGUMENT(slab->task),
                                  BUFFER_ARGUMENT(kernel->residues),
                                  BUFFER_ARGUMENT(kernel->spans[left_of(&slab->task)]),
                                  BUFFER_ARGUMENT(kernel->spans[RIGHT]),
                                  BUFFER_ARGUMENT(kernel->choice),
                                  BUFFER_ARGUMENT(slab->out),
                                  {0}};
    return chain_launch(chain, kernel->rebuild, grid, arguments, error);
}

static bool multiply_slab(const void *context, const DeviceProduct *slab, Chain *chain,
                          Error *error)
{
    const Int8Kernel *kernel = ((const Kernels *)context)->kernel;
    const Redoer *redoer = ((const Kernels *)context)->redoer;
    const Task *task = &slab->task;
    cl_int blocks = (cl_int)values_of(kernel, slab, RIGHT).blocks;
    if (!kernel->plan.moduli)
        return multiply_planes(kernel, task, blocks, slab->out, NULL, chain, error);
    DeviceProduct rest = *slab;
    rest.wanted = kernel->redo;
    _Static_assert(offsetof(Choice, leaves_any) == 0, "the other kernel reads the first byte");
    rest.is_any_wanted = kernel->choice;
    return choose_moduli(kernel, slab, blocks, chain, error) &&
           pack_planes(kernel, slab, 1, kernel->choice, chain, error) &&
           multiply_planes(kernel, task, blocks, kernel->residues, kernel->choice, chain, error) &&
           rebuild(kernel, slab, chain, error) &&
           (!redoer || !kernel->plan.may_round ||
            redoer->run(redoer->context, &rest, chain, error));
}

bool int8_multiply(const Int8Kernel *kernel, const Redoer *redoer, const DeviceProduct *product,
                   Chain *chain, Error *error)
{
    static const SlabSteps STEPS = {prepare_side, multiply_slab};
    return slabs_multiply(&kernel->plan.slabs, &STEPS, &(Kernels){kernel, redoer}, product, chain,
                          error);
}

void int8_close(Int8Kernel *kernel)
{
    const cl_kernel kernels[] = {kernel->pack,   kernel->multiply, kernel->measure,
                                 kernel->sample, kernel->choose,   kernel->rebuild};
    const cl_mem buffers[] = {kernel->planes[LEFT], kernel->planes[RIGHT], kernel->spans[LEFT],
                              kernel->spans[RIGHT], kernel->overlaps,      kernel->choice,
                              kernel->residues,     kernel->redo};
    for (int i = 0; i < COUNT_OF(kernels); i++)
        release_kernel(kernels[i]);
    for (int i = 0; i < COUNT_OF(buffers); i++)
        release_buffer(buffers[i]);
    *kernel = (Int8Kernel){0};
}
