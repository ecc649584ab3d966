#include "pipeline/gemm/sums.h"

#include "pipeline/pass/code.h"

#include <float.h>

/* What the panels hold, for a product of type `dtype`. */
static Kind panel_kind(const GemmJob *job, DType dtype, int64_t depth)
{
    if (dtype_is_float(dtype))
        return dtype == DTYPE_FLOAT32 && dtype_part(job->dtype) != DTYPE_FLOAT64 ? KIND_f32
                                                                                 : KIND_f64;
    /* float64 multiplies small integers exactly, and far faster. */
    double bound = job->a_type.bound * job->b_type.bound * (double)depth;
    return bound <= ldexp(1, DBL_MANT_DIG) ? KIND_f64 : KIND_u64;
}

static bool is_operator(const Term *term, const char *const *names)
{
    while (term->kind == TERM_OPERATION && *names && strcmp(*names, term->op->name) != 0)
        names++;
    return term->kind == TERM_OPERATION && *names;
}

/* Whether the store's only use for the sums, its term 0, is in arithmetic with written floats. Then
 * they need not fit 64 bits. */
static bool meets_only_floats(const Formula *store)
{
    static const char *const ARITHMETIC[] = {"+", "-", "*", "/", NULL};
    for (const Term *term = store->term; term < store->term + store->terms; term++) {
        bool uses_sums = false;
        bool has_float = false;
        for (int i = 0; i < term->arguments; i++) {
            const Term *argument = &store->term[term->argument[i]];
            uses_sums |= term->argument[i] == 0;
            has_float |= argument->kind == TERM_NUMBER && argument->literal.is_float;
        }
        if (uses_sums && !(has_float && is_operator(term, ARITHMETIC)))
            return false;
    }
    return store->terms > 1;
}

GemmSums gemm_sums(const GemmJob *job, int64_t depth)
{
    DType dtype = product_sum_dtype(job->a_type.dtype, job->b_type.dtype);
    if (!dtype_is_float(dtype_part(dtype)))
        dtype = product_sum_dtype(job->a_type.held, job->b_type.held);
    Kind panel = panel_kind(job, dtype_part(dtype), depth);
    bool is_rounded = panel == KIND_u64 && meets_only_floats(job->store.formula);
    return (GemmSums){panel, product_sum_kind(panel), is_rounded ? DTYPE_FLOAT64 : dtype};
}

Kind gemm_device_panel(const GemmJob *job, GemmSums sums)
{
    bool are_bytes = dtype_size(job->a_type.held) == 1 && dtype_size(job->b_type.held) == 1;
    return are_bytes && sums.panel == KIND_f64 ? KIND_u8 : sums.panel;
}

int gemm_term_bits(const GemmJob *job)
{
    if (dtype_is_float(dtype_part(product_sum_dtype(job->a_type.dtype, job->b_type.dtype))))
        return 0;
    /* Panels hold no more than 64 bits. */
    return ilogb(fmin(fmax(job->a_type.bound, 2), 0x1p64) *
                 fmin(fmax(job->b_type.bound, 2), 0x1p64));
}

bool gemm_keeps_integers(const GemmJob *job, GemmSums sums)
{
    static const char *const WHOLE[] = {"&", "|", "^", "~", "<<", ">>", "%", "//", NULL};
    const Formula *store = job->store.formula;
    bool found = job->is_intermediate; /* a later stage may use one */
    for (int i = 0; i < store->terms; i++)
        found |= is_operator(&store->term[i], WHOLE);
    return found && dtype_is_float(dtype_part(job->dtype)) &&
           !dtype_is_float(dtype_part(sums.dtype));
}

static Value load_sums(Expression *emit, const GemmJob *job, GemmSums sums)
{
    DType wanted = emit->wanted;
    emit->wanted = gemm_keeps_integers(job, sums) ? DTYPE_NONE : wanted;
    Value value = expression_accumulator(emit, sums.kind, sums.dtype, TAG_PRODUCED);
    emit->wanted = wanted;
    return value;
}

bool gemm_build_store(Program *program, const GemmJob *job, GemmSums sums, DType *stored,
                      DType *nominal, Error *error)
{
    Expression emit = expression_begin(program, job->dtype, job->overflow);
    *stored = sums.dtype;
    *nominal = DTYPE_NONE;
    if (job->keeps_sums) {
        Kind held = accumulator_kind(sums.kind, sums.dtype);
        expression_hold(&emit, (Value){.node = program_input(program, held, TAG_PRODUCED)});
        return true;
    }
    Value loaded = load_sums(&emit, job, sums);
    emit.fill = &job->fill;
    if (!job->is_intermediate || job->store.formula->terms > 1)
        return edge_store(&job->store, &emit, loaded, job->is_intermediate, stored, nominal, error);
    emit.output = DTYPE_NONE;
    *stored = store_exactly(&emit, loaded);
    return check_constants(&emit, error);
}
