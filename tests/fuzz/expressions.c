/* Parses a formula, plans it, and runs it on the host over tiny arrays: once in one tile, and once
 * in many, which must give the same bits. */
#include "core/sizes.h"
#include "pipeline/computation.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>

enum { OPERANDS = 4, MOST_RESULTS = 4096, MOST_RUN_ITEMS = 100 };
/* A formula can make arrays of any size, which would only take long. */
enum { MOST_RUN_BYTES = 1 << 20 };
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
    bool is_file;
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

static Metadata *name_axes(const Shape *shape)
{
    int rank = shape->rank;
    static const char *const NAMES[] = {"lon", "lat", "time", "lon"};
    Metadata *metadata = calloc(1, sizeof *metadata);
    require(metadata);
    for (int axis = 0; axis < rank; axis++)
        metadata->dimension[axis] =
            (Dimension){NAMES[rank - 1 - axis], metadata, .stored_axis = axis,
                        .extent = shape->dim[axis], .taken = {0, 1, shape->dim[axis]}};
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
        source->metadata = name_axes(&layout.shape);
    return source;
}

static bool run(const Request *request, Answer *answer, Error *error)
{
    static const SinkOps OPS = {.write = keep_box};
    Computation *computation = computation_open(request, error);
    if (!computation)
        return false;
    const Result *result = computation_result(computation, 0);
    const Demand *demand = computation_demand(computation);
    require(result->dtype > DTYPE_NONE && result->dtype < DTYPE_COUNT);
    bool done = true;
    if (syntax_items(request->syntax) <= MOST_RUN_ITEMS &&
        shape_elements(&result->shape) <= MOST_RESULTS && demand->host_seconds < 0.01 &&
        demand->bytes_read + demand->bytes_written <= MOST_RUN_BYTES) {
        answer->base = (Sink){&OPS, result->dtype, result->shape, .most_writers = 1};
        Job job;
        done = answer->ran = job_open(&job, demand, &answer->base, *request->rules.settings,
                                      &SILENT_OBSERVER, error) &&
                             computation_run(computation, &job, (Sink *[]){&answer->base}, error);
        job_close(&job);
    }
    computation_close(computation);
    return done;
}

/* The last bits of a sum, a variance, a product or a transform of several axes depend on where the
 * tiles end. */
static bool is_exact(const char *text)
{
    static const char *const INEXACT[] = {"sum", "mean",   "var",  "std", "norm",
                                          "@",   "matmul", "fft2", "fftn"};
    for (int i = 0; i < COUNT_OF(INEXACT); i++)
        if (strstr(text, INEXACT[i]))
            return false;
    return true;
}

static const char NAMES[] = "abcdxyk";

static bool parse(const Case *given, Syntax *syntax, Error *error)
{
    for (const char *name = NAMES; *name; name++)
        require(syntax_declare(syntax, name, 1, error));
    return syntax_parse(syntax, &(Script){given->text, given->is_file ? "file" : NULL}, error);
}

static void evaluate(const Case *given, const Syntax *syntax, int64_t chunk_bytes, Answer *answer)
{
    Source *source[OPERANDS];
    Argument argument[sizeof NAMES - 1] = {[sizeof NAMES - 2].number = number_from_int(3)};
    for (int i = 0; i < COUNT_OF(argument) - 1; i++)
        argument[i].source =
            i < OPERANDS ? source[i] = open_operand(&given->operand[i], i) : source[i - OPERANDS];
    Settings settings = {DEVICE_HOST, chunk_bytes ? 64 * KIB : 16 * MIB, .chunk_bytes = chunk_bytes,
                         .threads = 1};
    Request request = {syntax,
                       argument,
                       COUNT_OF(argument),
                       {.dtype = given->dtype, .overflow = given->overflow, .settings = &settings},
                       GOAL_ARRAYS,
                       &(Wanted){NO_VARIABLE},
                       1};
    Error error = {0};
    answer->ran = false;
    memset(answer->writes, 0, sizeof answer->writes);
    if (!run(&request, answer, &error) && error.kind != ERROR_UNAVAILABLE)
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
    given.is_file = chunk_bytes % 2;
    Syntax syntax = {0};
    bool parsed = parse(&given, &syntax, &error);
    if (parsed)
        evaluate(&given, &syntax, 0, &whole);
    else
        require(error.kind == ERROR_USAGE && strchr(error.log, '^'));
    if (parsed && whole.ran && chunk_bytes) {
        evaluate(&given, &syntax, chunk_bytes, &tiled);
        if (tiled.ran)
            require_same(&whole, &tiled, is_exact(given.text));
    }
    syntax_free(&syntax);
    free(given.text);
    return 0;
}
