#include "cmd/calculation.h"
#include "cmd/commands.h"
#include "cmd/console.h"
#include "cmd/figures.h"

#include <inttypes.h>

typedef struct {
    Shape shape[2];
    bool shapes_differ;
    int64_t count;     /* of the elements that differ by more than the tolerances */
    int64_t worst;     /* the position of the one that differs most: of those, if there are any */
    double difference; /* there */
} Comparison;

static bool compare_elements(OpenTask *calculation, const Options *options, Comparison *verdict,
                             Error *error)
{
    enum { COUNT, WORST, DIFFERENCE = WORST + 2 };
    static const char *const NAMES[] = {"count",   "at_distance", "at_excess",
                                        "largest", "most_excess", NULL};
    bool is_strict = options->relative_tolerance.real == 0 && options->absolute_tolerance.real == 0;
    char text[512];
    snprintf(text, sizeof text,
             "distance = _distance(a, b); size = abs(%s(b)); differs = (distance != 0) %s;"
             "excess = %s; count = count_nonzero(differs);"
             "at_distance = argmax(distance); at_excess = argmax(excess);"
             "largest = max(distance); most_excess = max(excess)",
             operand_is_complex(&calculation->operands, 1) ? "complex128" : "float64",
             is_strict ? "" : "& ~(isfinite(distance) & (distance <= atol + rtol * size))",
             is_strict ? "distance" : "where(differs, distance, 0)");
    if (!task_name_number(calculation, "rtol", options->relative_tolerance, error) ||
        !task_name_number(calculation, "atol", options->absolute_tolerance, error) ||
        !calculation_measure(calculation, text, NAMES, options, error))
        return false;
    verdict->count = task_figure(calculation, COUNT)->count;
    if (shape_elements(&verdict->shape[0]) > 0) {
        bool differ = verdict->count > 0;
        verdict->worst = task_figure(calculation, WORST + differ)->count;
        verdict->difference = task_figure(calculation, DIFFERENCE + differ)->number;
    }
    return true;
}

/* A number stands for an array of the other's shape. */
static bool compare(OpenTask *calculation, const Options *options, Comparison *verdict,
                    Error *error)
{
    Source *const *source = calculation->operands.source;
    for (int i = 0; i < 2; i++)
        if (source[i] && !source_learn_length(source[i], error))
            return false;
    for (int i = 0; i < 2 && (source[0] || source[1]); i++)
        verdict->shape[i] = source_shape(source[i] ? source[i] : source[!i]);
    verdict->shapes_differ = !shape_equal(&verdict->shape[0], &verdict->shape[1]);
    return verdict->shapes_differ || compare_elements(calculation, options, verdict, error);
}

static void add_verdict(Figures *figures, const Comparison *verdict)
{
    Text *out = &figures->out;
    const char *nothing = figures->json ? "null" : "none";
    figures_name(figures, "equal");
    text_add(out, verdict->shapes_differ || verdict->count ? "false" : "true");
    figures_name(figures, "count");
    if (verdict->shapes_differ)
        text_add(out, nothing);
    else
        text_printf(out, "%" PRId64, verdict->count);
    figures_name(figures, "worst_index");
    text_add(out, verdict->difference == 0
                      ? nothing
                      : box_index_text(&(Box){.size = verdict->shape[0]}, verdict->worst).text);
    figures_name(figures, "worst_difference");
    if (!verdict->shapes_differ) {
        figures_add_real(figures, verdict->difference);
        return;
    }
    text_add(out, nothing);
    figures_name(figures, "shapes");
    text_printf(out, "[%s, %s]", shape_list_text(&verdict->shape[0]).text,
                shape_list_text(&verdict->shape[1]).text);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    /* Its status is the answer, so coordinates never refuse the job. */
    Options lenient = *options;
    lenient.align = options->align == ALIGN_COORDINATES ? ALIGN_WARN : options->align;
    OpenTask calculation;
    Comparison verdict = {0};
    bool done = calculation_open(&calculation, names, count, &lenient, error) &&
                compare(&calculation, options, &verdict, error);
    task_close(&calculation);
    bool equal = !verdict.shapes_differ && verdict.count == 0;
    /* Like cmp, it says nothing of equal arrays unless it is asked to. */
    if (done && (options->json || (!options->quiet && (!equal || options->verbose)))) {
        Figures figures = {.json = options->json};
        add_verdict(&figures, &verdict);
        figures_end(&figures);
        done = console_print(&figures.out, error);
    }
    return done && (equal || fail(error, ERROR_DIFFERENT, "the arrays differ"));
}

const Command COMPARE_COMMAND = {
    "compare", "A B", "status 0 if they are equal, else 1",
    2,         2,     OPTIONS_RUN | OPTIONS_JSON | OPTIONS_COMPARE,
    run,
};
