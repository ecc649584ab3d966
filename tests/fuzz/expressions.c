/* Parses a formula, plans it, and runs it on the host over tiny arrays: once in one tile, and once
 * in many, which must give the same bits. */
#include "core/sizes.h"
#include "pipeline/formula/parser.h"
#include "pipeline/pass/evaluation.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>

enum { OPERANDS = 4, MOST_RESULTS = 4096, MOST_RUN_TERMS = 100 };
enum { SWAPPED = 1, REVERSED = 2, PIPED = 4, UNSIZED = 8, NAMED = 16, WILD = 32 };

static const Shape SHAPES[] = {
    {2, {3, 4}},    {1, {4}},    {2, {3, 1}}, {0, {0}},    {3, {2, 3, 4}}, {3, {2, 1, 4}},
    {2, {4, 4}},    {2, {0, 4}}, {2, {3, 0}}, {1, {1}},    {1, {37}},      {4, {2, 2, 3, 1}},
    {3, {5, 1, 1}}, {1, {0}},    {1, {3}},    {2, {1, 1}},
};

typedef struct {
    DType dtype;
    Shape shape;
    int traits;
} Operand;

typedef struct {
    Operand operand[OPERANDS];
    DType dtype;
    uint32_t overflow;
    char *text;
} Case;

/* Keeps the result, and counts how often each element is written. */
typedef struct {
    Sink base;
    uint8_t data[MOST_RESULTS * 16];
    uint8_t writes[MOST_RESULTS];
    bool ran;
} Answer;

static bool keep_box(Sink *sink, const WriteRequest *request, Error *error)
{
    (void)error;
    Answer *answer = (Answer *)sink;
    int64_t size = dtype_size(sink->dtype);
    Runs runs = box_runs(request->box, &sink->shape);
    for (int64_t run = 0; run < runs.count && runs.length > 0; run++) {
        int64_t first = runs_offset(&runs, run);
        require(first >= 0 && first + runs.length <= MOST_RESULTS);
        memcpy(answer->data + first * size, (const char *)request->data + run * runs.length * size,
               (size_t)(runs.length * size));
        for (int64_t i = 0; i < runs.length; i++)
            answer->writes[first + i]++;
    }
    return true;
}

static Metadata *name_axes(int rank)
{
    static const char *const NAMES[] = {"lon", "lat", "time", "lon"};
    Metadata *metadata = calloc(1, sizeof *metadata);
    require(metadata);
    for (int axis = 0; axis < rank; axis++)
        metadata->dimension[axis] =
            (Dimension){NAMES[rank - 1 - axis], metadata, .stored_axis = axis, .step = 1};
    return metadata;
}

/* Elements are small, so that most formulas run to their end, unless they are to be WILD. */
static Source *open_operand(const Operand *operand, int number)
{
    int traits = operand->traits;
    Source layout = {.label = "x",
                     .dtype = operand->dtype,
                     .shape = traits & REVERSED ? shape_reversed(&operand->shape) : operand->shape,
                     .swapped = traits & SWAPPED,
                     .reversed = traits & REVERSED};
    int size = dtype_size(layout.dtype);
    size_t bytes = (size_t)(shape_elements(&layout.shape) * size);
    uint8_t data[1024];
    require(bytes <= sizeof data);
    memcpy(data, sample_bytes() + number * sizeof data, bytes);
    bool is_integer = strchr("iu", dtype_kind(layout.dtype));
    for (size_t i = 0; i < bytes && !(traits & WILD); i++)
        data[i] = !is_integer ? 0x3f + data[i] % 2 : i % size == 0 ? 1 + data[i] % 7 : 0;
    if (traits & UNSIZED && layout.shape.rank > 0 && bytes > 0)
        layout.shape.dim[0] = LENGTH_UNKNOWN;
    Source *source = source_holding(&layout, data, bytes, traits & PIPED);
    if ((traits & (NAMED | PIPED | REVERSED)) == NAMED)
        source->metadata = name_axes(layout.shape.rank);
    return source;
}

static void ignore_span(void *context, const Span *span)
{
    (void)context, (void)span;
}

static void ignore_progress(void *context, double fraction, const Statistics *so_far)
{
    (void)context, (void)fraction, (void)so_far;
}

static void ignore_note(void *context, const char *topic, const char *text)
{
    (void)context, (void)topic, (void)text;
}

static bool run(const FormulaJob *formula_job, Settings settings, Answer *answer, Error *error)
{
    static const SinkOps OPS = {.write = keep_box};
    static const Observer OBSERVER = {ignore_span, ignore_progress, ignore_note};
    static Result result;
    Demand demand;
    Evaluation *evaluation = evaluation_open(formula_job, &settings, &result, &demand, error);
    if (!evaluation)
        return false;
    require(result.dtype > DTYPE_NONE && result.dtype < DTYPE_COUNT);
    bool done = true;
    if (formula_job->formula->terms <= MOST_RUN_TERMS) {
        answer->base = (Sink){&OPS, result.dtype, result.shape, .most_writers = 1};
        Job job;
        require(job_open(&job, &demand, &answer->base, settings, &OBSERVER, error));
        done = answer->ran = evaluation_run(evaluation, &job, &answer->base, error);
        job_close(&job);
    }
    evaluation_close(evaluation);
    return done;
}

/* The last bits of a sum or a variance along an axis depend on where the tiles end. */
static bool is_exact(const Formula *formula)
{
    for (int i = 0; i < formula->reductions; i++)
        if (formula->reduction[i].rule.reducer <= REDUCER_STD)
            return false;
    return true;
}

static int parse(const Case *given, Formula *formula, Error *error)
{
    formula->text = given->text;
    formula->terms = formula->reductions = formula->names = 0;
    for (int i = 0; i < OPERANDS; i++) {
        Term term = {TERM_OPERAND, .number = i};
        formula_name(formula, &"abcd"[i], 1, formula_add(formula, term));
    }
    formula_name(formula, "x", 1, 0);
    formula_name(formula, "y", 1, 1);
    formula_name_number(formula, "k", number_from_int(3));
    return formula_parse(formula, given->text, error);
}

static void evaluate(const Case *given, const Formula *formula, int root, int64_t chunk_bytes,
                     Answer *answer)
{
    Source *source[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        source[i] = open_operand(&given->operand[i], i);
    FormulaJob job = {formula, source, OPERANDS, root, given->dtype, given->overflow};
    Settings settings = {DEVICE_HOST, chunk_bytes ? 64 * KIB : 16 * MIB, .chunk_bytes = chunk_bytes,
                         .threads = 1};
    Error error = {0};
    answer->ran = false;
    memset(answer->writes, 0, sizeof answer->writes);
    if (!run(&job, settings, answer, &error) && !(chunk_bytes && error.kind == ERROR_UNAVAILABLE))
        require_refusal(&error);
    int64_t elements = answer->ran ? shape_elements(&answer->base.shape) : LENGTH_UNKNOWN;
    for (int64_t i = 0; elements != LENGTH_UNKNOWN && i < MOST_RESULTS; i++)
        require(answer->writes[i] == (i < elements));
    for (int i = 0; i < OPERANDS; i++)
        source_close(source[i]);
}

static void require_same(const Answer *a, const Answer *b, bool exact)
{
    require(a->base.dtype == b->base.dtype);
    require(memcmp(a->writes, b->writes, sizeof a->writes) == 0);
    size_t size = (size_t)dtype_size(a->base.dtype);
    for (size_t i = 0; exact && i < MOST_RESULTS && a->writes[i]; i++)
        require(memcmp(a->data + i * size, b->data + i * size, size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Formula formula;
    static Answer whole, tiled;
    /* The other loops are built without sanitizers. */
    setenv("GPUPROC_SIMD", "portable", false);
    Bytes bytes = {data, size};
    Case given;
    for (Operand *operand = given.operand; operand < given.operand + OPERANDS; operand++) {
        operand->dtype = take_dtype(&bytes);
        operand->shape = SHAPES[take_choice(&bytes, COUNT_OF(SHAPES))];
        operand->traits = (int)take_number(&bytes, 1);
    }
    given.dtype = (DType)take_choice(&bytes, DTYPE_COUNT);
    given.overflow = (uint32_t)take_choice(&bytes, 3);
    int64_t chunk_bytes = take_number(&bytes, 1);
    given.text = take_text(&bytes);

    Error error = {0};
    int root = parse(&given, &formula, &error);
    if (root == NO_TERM)
        require(error.kind == ERROR_USAGE && strchr(error.log, '^'));
    else
        evaluate(&given, &formula, root, 0, &whole);
    if (root != NO_TERM && whole.ran && chunk_bytes) {
        evaluate(&given, &formula, root, chunk_bytes, &tiled);
        if (tiled.ran)
            require_same(&whole, &tiled, is_exact(&formula));
    }
    free(given.text);
    return 0;
}
