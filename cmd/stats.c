#include "cmd/commands.h"
#include "cmd/console.h"
#include "cmd/histogram.h"
#include "cmd/option_values.h"
#include "core/sizes.h"

_Static_assert((int)MOST_COUNT <= (int)MAX_BINS, "--bins is read as a count");

enum { COUNT, NANS, LEAST, MOST, FIGURES = 7 };

static const char *const KEYS[FIGURES] = {"count", "nan", "min", "max", "sum", "mean", "std"};

#define NAMES "count", "nans", "min", "max", "sum", "mean", "std"
#define STATEMENTS                                                                        \
    "count = count_nonzero(~isnan(a)); nans = count_nonzero(isnan(a)); min = nanmin(a); " \
    "max = nanmax(a); sum = nansum(a); mean = nanmean(a); std = nanstd(a);"

static bool print_figures(const OpenTask *calculation, const Options *options, Error *error)
{
    Figures figures = {.json = options->json};
    const Source *source = calculation->operands.source[0];
    bool is_float = source && dtype_is_float(source->dtype);
    bool is_empty = task_figure(calculation, COUNT)->count == 0;
    for (int i = 0; i < FIGURES; i++) {
        const Figure *figure = task_figure(calculation, i);
        Text number = {0};
        figure_add_text(figure, &number);
        figures_name(&figures, KEYS[i]);
        bool is_extreme = i == LEAST || i == MOST;
        /* JSON is read as float64, for which the digits of a float32 are too few. */
        if (is_extreme && (is_empty || (options->json && is_float)))
            figures_add_real(&figures, is_empty ? (double)NAN : figure->number);
        else
            figures_add_number(&figures, text_string(&number));
        figures.out.failed |= number.failed;
        text_free(&number);
    }
    Histogram histogram =
        options->histogram ? histogram_result(calculation, FIGURES, options) : (Histogram){0};
    if (options->histogram && options->json) {
        figures_name(&figures, "histogram");
        histogram_add_json(&histogram, &figures);
    }
    figures_end(&figures);
    if (!options->json)
        histogram_draw(&histogram, &figures.out);
    return console_print(&figures.out, error);
}

static bool measure(OpenTask *calculation, const Options *options, Error *error)
{
    Text text = {0};
    text_add(&text, STATEMENTS);
    const char *names[FIGURES + HISTOGRAM_FIGURES + 1] = {NAMES};
    bool done = (!options->histogram ||
                 histogram_define(calculation, &text, names + FIGURES, options, error)) &&
                (!text.failed || fail_no_memory(error)) &&
                calculation_measure(calculation, text.data, names, options, error) &&
                print_figures(calculation, options, error);
    text_free(&text);
    return done;
}

static bool check_real(const Operands *operands, const char *name, Error *error)
{
    return !operand_is_complex(operands, 0) ||
           fail(error, ERROR_DATA,
                "%s: stats needs real numbers; take abs(), real() or imag() first, as in "
                "gpuproc eval 'abs(z)' z=FILE -o - | gpuproc stats -",
                name);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    Options own = *options;
    own.histogram |= options_given(options, "bins") || options_given(options, "range");
    own.dtype = DTYPE_FLOAT64;
    /* A sum too large for float64 shows as inf, rather than hiding the other figures. */
    own.overflow = OVERFLOW_WRAP;
    OpenTask calculation;
    bool done = calculation_open(&calculation, names, count, &own, error) &&
                check_real(&calculation.operands, names[0], error) &&
                measure(&calculation, &own, error);
    task_close(&calculation);
    return done;
}

const Command STATS_COMMAND = {
    "stats", "A", "count, nan, min, max, sum, mean and std",
    1,       1,   OPTIONS_RUN | OPTIONS_JSON | OPTIONS_STATS,
    run,
};
