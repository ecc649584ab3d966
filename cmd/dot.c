#include "cmd/commands.h"
#include "cmd/operands.h"
#include "cmd/run.h"
#include "kernels/host/sweep.h"
#include "pipeline/elementwise.h"

typedef struct {
    const Options *options;
    DType natural; /* the result's type without --dtype */
} Dot;

static bool store_sum(const Dot *dot, const ExactSum *sum, uint64_t *element, Error *error)
{
    Expression expression = expression_begin(dot->options->dtype, dot->options->overflow);
    DType dtype =
        expression_store(&expression, expression_exact_sum(&expression, sum, dot->natural));
    uint32_t fault;
    if (!expression_check(&expression, error) ||
        !host_evaluate(&expression.program, element, &fault, error))
        return false;
    if (fault == FAULT_NAN_TO_INTEGER)
        return fail(error, ERROR_DATA,
                    "the dot product is NaN, which %s cannot hold; choose a float --dtype",
                    dtype_name(dtype));
    return fault == FAULT_NONE ||
           fail(error, ERROR_DATA,
                "the dot product does not fit %s; print it as text without --dtype, or use --dtype "
                "float64 or --overflow wrap|saturate",
                dtype_name(dtype));
}

static bool write_sum(const ExactSum *sum, Sink *sink, const void *context, Error *error)
{
    const Dot *dot = context;
    uint64_t element = 0;
    Parcel parcel = {.box = &(Box){.size.rank = 0}, .data = &element};
    bool ready;
    if (sink->is_text && !dtype_is_float(dot->natural) && dot->options->dtype == DTYPE_NONE) {
        exact_sum_add_digits(sum, &parcel.encoded);
        text_add(&parcel.encoded, "\n");
        ready = !parcel.encoded.failed || fail_no_memory(error);
    } else {
        ready = store_sum(dot, sum, &element, error) && sink_encode(sink, &parcel, error);
    }
    bool written = ready && sink_write(sink, &parcel, error);
    text_free(&parcel.encoded);
    return written;
}

static bool sum_products(const Options *options, const Operands *operands, Error *error)
{
    const Source *array = operands->distinct[0];
    if (array && array->shape.rank > 0 && !(operands->source[0] && operands->source[1]))
        return fail(error, ERROR_DATA, "dot needs two arrays of one shape, not %s and a number",
                    array->label);
    Expression expression = expression_begin(DTYPE_NONE, options->overflow);
    Value values[MAX_SOURCES];
    operands_as_values(operands, &expression, values);
    ExactSum sum;
    expression_sum_products(&expression, values[0], values[1], &sum);

    DType natural = product_sum_dtype(values[0].dtype, values[1].dtype);
    Dot dot = {options, dtype_is_float(natural) ? DTYPE_FLOAT64 : natural};
    SumOutput output = {
        {.dtype = options->dtype == DTYPE_NONE ? dot.natural : options->dtype}, write_sum, &dot};
    ElementwiseJob job = {&expression.program, operands->distinct, DTYPE_NONE, &sum};
    return run_plan(elementwise_plan(&job, error), &output, options, error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    Operands operands;
    bool done =
        operands_open(&operands, names, count, error) && sum_products(options, &operands, error);
    operands_close(&operands);
    return done;
}

const Command DOT_COMMAND = {
    "dot", "A B", "the exact sum of A * B", 2, 2, OPTIONS_RUN | OPTIONS_OUTPUT, run,
};
