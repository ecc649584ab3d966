#include "kernels/opencl/product_int8_plan.h"

#include "core/sizes.h"

/* Sums of so many products of unsigned bytes fit int32. */
enum { DEEPEST_BYTES = 32768 };
/* INTEGER_MODULI are enough for sums of so many products of 64 bits. */
enum { DEEPEST_RESIDUES = 16384 };

const Moduli *moduli_for(const ProductWork *work)
{
    if (work->element == KIND_u8)
        return NULL;
    return work->element == KIND_u64 ? &INTEGER_MODULI
           : work->is_complex        ? &COMPLEX_MODULI
                                     : &FLOAT_MODULI;
}

/* Integers have no other kernel to go to, so this must cover all that `choose` could ask for. Its
 * spare bits are a little more than cl/int8_scaling.cl's. */
static int most_moduli(const Moduli *moduli, const ProductWork *work)
{
    const double spare_bits = 1.1;
    double depth = (double)round_up(clamp64(work->largest.depth, 1, DEEPEST_RESIDUES), BLOCK_BYTES);
    double bits = work->term_bits > 0 ? work->term_bits + log2(depth) + spare_bits : HUGE_VAL;
    int count = 1;
    while (count < moduli->count && moduli_bits(moduli, count) < bits)
        count++;
    return count;
}

/* How many moduli take as long as the best kernel for the work's own type, on an H100. The last is
 * a guess for GPUs whose float64 is slow. */
enum { WIDE_INTEGERS = 1000, BESIDE_WGMMA = 25, BESIDE_MMA = 9, SLOW_FLOAT64 = 100 };

static int native_cost(const Device *device, const ProductWork *work, const TensorDesign *design)
{
    if (work->element == KIND_u64)
        return WIDE_INTEGERS;
    bool is_fast = device_is_for_data_centres(device) && design->architecture > 0;
    int real = !is_fast ? SLOW_FLOAT64 : design->is_wgmma ? BESIDE_WGMMA : BESIDE_MMA;
    /* A complex product takes four real ones, and each modulus two. */
    return work->is_complex ? 2 * real : real;
}

/* Integers are never left, nor ordinary floats by a kernel that was asked for by name. */
static float redo_cost(const Device *device, const ProductWork *work, const TensorDesign *design)
{
    return work->term_bits > 0
               ? WIDE_INTEGERS
               : (float)max64(native_cost(device, work, design), BESIDE_WGMMA << work->is_complex);
}

/* The kernel that redoes tiles packs the values again. */
static int64_t leftover_value_bytes(const Int8Plan *plan)
{
    return plan->may_round ? sizeof(f64) : 0;
}

bool int8_plan(Int8Plan *plan, const Device *device, const ProductWork *work,
               const TensorDesign *design, Error *error)
{
    const Moduli *moduli = moduli_for(work);
    *plan = (Int8Plan){moduli, moduli ? most_moduli(moduli, work) : 1, moduli ? moduli->parts : 1,
                       work->term_bits == 0, .redo_cost = redo_cost(device, work, design)};
    SlabNeeds needs = {.widest = WIDEST_INT8_SLAB,
                       .deepest = moduli ? DEEPEST_RESIDUES : DEEPEST_BYTES,
                       .line_multiple = (int64_t)PATCH * plan->parts,
                       .depth_multiple = (int64_t)BLOCK_BYTES * plan->parts,
                       .value_bytes = plan->most_moduli + leftover_value_bytes(plan),
                       .line_bytes = sizeof(Span) + sizeof(Line) + sizeof(Choice) / PATCH,
                       .result_bytes = moduli ? plan->most_moduli : 0};
    return slabs_choose(&plan->slabs, &needs, device, work, error);
}

/* Both times are counted in multiply-adds of bytes. */
bool residues_repay(const Device *device, const ProductWork *work, const TensorDesign *design)
{
    const double per_byte_moved = 250;
    const double per_slab = 5e10;
    /* Each value is read a little over twice, and each result written once. */
    enum { SIDE_BYTES = 18, RESULT_BYTES = 8 };
    Int8Plan plan;
    if (!int8_plan(&plan, device, work, design, &(Error){0}))
        return false;
    const Slabs *slabs = &plan.slabs;
    double rows = (double)slabs->rows;
    double columns = (double)slabs->columns / plan.parts;
    double depth = (double)slabs->depth / plan.parts;
    double moduli = plan.most_moduli - plan.may_round;
    double bytes = (SIDE_BYTES + moduli) * (rows + columns) * depth +
                   (RESULT_BYTES + 3 * moduli) * rows * columns;
    double ours =
        plan.parts * (moduli * rows * columns * depth + per_byte_moved * bytes) + per_slab;
    const Product *largest = &work->largest;
    double terms =
        (double)(min64(largest->rows, slabs->rows) * min64(largest->columns, slabs->columns) *
                 min64(largest->depth, slabs->depth));
    return ours < native_cost(device, work, design) * terms / plan.parts;
}

ProductWork int8_leftover_work(const Int8Plan *plan, const ProductWork *work)
{
    const Slabs *slabs = &plan->slabs;
    ProductWork rest = *work;
    rest.largest.rows = slabs->rows;
    rest.largest.columns = slabs->columns;
    rest.largest.depth = slabs->depth;
    rest.scratch_bytes = (slabs->rows + slabs->columns) *
                         (slabs->depth * leftover_value_bytes(plan) + (int64_t)sizeof(Line));
    return rest;
}
