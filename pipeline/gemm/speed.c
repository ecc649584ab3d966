#include "pipeline/gemm/speed.h"

#include "core/machine.h"
#include "core/sizes.h"

#include <string.h>

/* Long enough that a launch's own cost does not matter. */
#define ENOUGH_SECONDS 0.004

enum { FIRST_EDGE = 64, REPEATS = 3 };
/* Repeated, it is an ordinary number of every type, which no kernel treats specially. */
enum { FILLER = 0x3c };

/* A corner of a block, with at most `edge` cubed terms. */
static Product corner(const GemmSchedule *schedule, int64_t edge)
{
    const Blocks *blocks = &schedule->blocks;
    Product product =
        gemm_product(schedule, &(Box){.size = schedule->stack_block}, min64(blocks->rows, edge),
                     min64(blocks->columns, edge), min64(blocks->depth, edge));
    double fitting =
        pow((double)edge, 3) / (double)(product.rows * product.columns) / (double)product.depth;
    product.batch = (int64_t)fmin((double)product.batch, fmax(fitting, 1));
    product.completes = true;
    return product;
}

static double terms_of(const Product *product)
{
    return (double)(product->batch * product->rows * product->columns) * (double)product->depth;
}

static int64_t panel_elements(const Product *product, int program)
{
    const Factor *factor = program == PROGRAM_LEFT ? &product->left : &product->right;
    int64_t lines = program == PROGRAM_LEFT ? product->rows : product->columns;
    return (product->batch - 1) * factor->batch_stride + lines * product->depth;
}

static bool can_fill(const Product *product)
{
    return max64(panel_elements(product, PROGRAM_LEFT), panel_elements(product, PROGRAM_RIGHT)) <=
           MAX_LAUNCH_ELEMENTS;
}

/* How long integers take depends on their size, so they get what their types allow. A
 * float32 must have few bits, as a side that was widened does. */
static void make_filler(void *filler, const ProductWork *work)
{
    uint64_t whole = (UINT64_C(1) << max64(work->term_bits / 2 - 1, 1)) - 1;
    memset(filler, FILLER, sizeof(Pair));
    if (work->element == KIND_u64)
        memcpy(filler, &whole, sizeof whole);
    else if (work->element == KIND_f64 && work->term_bits > 0)
        memcpy(filler, &(double){(double)whole}, sizeof(double));
    else if (work->element == KIND_f32)
        memcpy(filler, &(float){1}, sizeof(float));
}

/* The best of a few runs, so that neither a first launch nor a busy host counts. */
static bool time_product(Engine *engine, const ProductWork *work, const Product *product,
                         double *seconds, Error *error)
{
    Launch launches[3];
    Step step = {.input_bytes = sizeof(Pair), .launch = launches};
    for (int program = 0; program < (product->symmetric ? 1 : 2); program++) {
        ProgramLaunch *fill = step_add_program(&step, PROGRAM_FILL);
        *fill = (ProgramLaunch){PROGRAM_FILL, .size = {1, {panel_elements(product, program)}},
                                .output = {(BufferId)program, .stride = {1}},
                                .input = {{.buffer = BUFFER_INPUT}}};
        launch_simplify(fill, 1);
    }
    step_add(&step, LAUNCH_PRODUCT)->product = *product;
    make_filler(engine->ops->slot_memory(engine, 0, BUFFER_INPUT), work);
    *seconds = HUGE_VAL;
    for (int i = 0; i < REPEATS; i++) {
        Outcome outcome;
        double start = clock_seconds();
        if (!engine->ops->start(engine, 0, &step, error) ||
            !engine->ops->finish(engine, 0, &outcome, error))
            return false;
        *seconds = fmin(*seconds, clock_seconds() - start);
    }
    return true;
}

bool gemm_block_seconds(const GemmSchedule *schedule, const ProductWork *work, Engine *engine,
                        double *estimate, Error *error)
{
    double terms = 0;
    double seconds = 0;
    for (int64_t edge = FIRST_EDGE; seconds < ENOUGH_SECONDS; edge *= 2) {
        Product product = corner(schedule, edge);
        if (terms_of(&product) == terms || !can_fill(&product))
            break;
        terms = terms_of(&product);
        if (!time_product(engine, work, &product, &seconds, error))
            return false;
    }
    Product block =
        gemm_product(schedule, &(Box){.size = schedule->stack_block}, schedule->blocks.rows,
                     schedule->blocks.columns, max64(schedule->layout.depth, 1));
    *estimate = seconds * terms_of(&block) / terms;
    return true;
}
