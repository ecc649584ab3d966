#include "cmd/histogram.h"

#include "core/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_COLUMNS = 80, SHORTEST_BAR = 10, LONGEST_BAR = 60, MOST_DIGITS = 17 };

/* How far the range reaches on each side of values that are all equal, as in NumPy. */
#define LONE_MARGIN 0.5

enum { COUNTS, LEAST, MOST };

static bool name_real(OpenTask *calculation, const char *name, double value, Error *error)
{
    return task_name_number(calculation, name, (Number){.is_float = true, .real = value}, error);
}

bool histogram_define(OpenTask *calculation, Text *text, const char **names, const Options *options,
                      Error *error)
{
    names[COUNTS] = "counts";
    if (!options_given(options, "range")) {
        names[LEAST] = "least";
        names[MOST] = "most";
        text_add(text, "finite = where(isfinite(a), float64(a), nan);"
                       "least = nanmin(finite); most = nanmax(finite);"
                       "low = where(least == most, least - margin, least);"
                       "high = where(least == most, most + margin, most);");
    }
    /* Halves keep the widest range finite. A guess is then checked against its bin's edges. */
    text_add(text,
             "x = float64(a); half_width = (high / 2 - low / 2) / bins;"
             "guess = clip(floor((x / 2 - low / 2) / half_width), 0, bins - 1);"
             "bin = guess - (x < (guess * half_width + low / 2) * 2) + "
             "((x >= ((guess + 1) * half_width + low / 2) * 2) & (guess < bins - 1));"
             "counts = _tally(_short(where((x >= low) & (x <= high), where(bin >= 0, bin, 0), -1)),"
             "bins)");
    return task_name_number(calculation, "bins", number_from_int(options->bins), error) &&
           name_real(calculation, "margin", LONE_MARGIN, error) &&
           name_real(calculation, "low", options->range[0], error) &&
           name_real(calculation, "high", options->range[1], error);
}

Histogram histogram_result(const OpenTask *calculation, int first, const Options *options)
{
    Histogram histogram = {options->bins, options->range[0], options->range[1],
                           task_figure(calculation, first + COUNTS)->bins};
    if (options_given(options, "range"))
        return histogram;
    double least = task_figure(calculation, first + LEAST)->number;
    double most = task_figure(calculation, first + MOST)->number;
    histogram.bins = isnan(least) ? 0 : options->bins;
    histogram.low = least == most ? least - LONE_MARGIN : least;
    histogram.high = least == most ? most + LONE_MARGIN : most;
    return histogram;
}

static double edge(const Histogram *histogram, int number)
{
    double half_width = (histogram->high / 2 - histogram->low / 2) / histogram->bins;
    if (number == 0 || number == histogram->bins)
        return number ? histogram->high : histogram->low;
    return (number * half_width + histogram->low / 2) * 2;
}

void histogram_add_json(const Histogram *histogram, Figures *figures)
{
    text_add(&figures->out, "{\"edges\": [");
    for (int i = 0; histogram->bins > 0 && i <= histogram->bins; i++) {
        text_add(&figures->out, i ? ", " : "");
        figures_add_real(figures, edge(histogram, i));
    }
    text_add(&figures->out, "], \"counts\": [");
    for (int i = 0; i < histogram->bins; i++)
        text_printf(&figures->out, "%s%" PRId64, i ? ", " : "", histogram->count[i]);
    text_add(&figures->out, "]}");
}

void histogram_draw(const Histogram *histogram, Text *out)
{
    if (histogram->bins == 0)
        return;
    /* Enough digits to tell one edge from the next. */
    double size = fmax(fabs(histogram->low), fabs(histogram->high));
    double widths = size / (histogram->high / 2 - histogram->low / 2) * histogram->bins;
    int digits =
        (int)fmin(fmax(ceil(log10(widths)) + 1, size < 1e6 ? ceil(log10(size)) : 0), MOST_DIGITS);
    digits = (int)max64(digits, 3);
    int edge_width = 0;
    int64_t most = 1;
    for (int i = 0; i <= histogram->bins; i++) {
        edge_width = (int)max64(edge_width, snprintf(NULL, 0, "%.*g", digits, edge(histogram, i)));
        most = max64(most, i < histogram->bins ? histogram->count[i] : 0);
    }
    int count_width = snprintf(NULL, 0, "%" PRId64, most);
    struct winsize window;
    int columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col
                                                                                  : DEFAULT_COLUMNS;
    int64_t longest =
        clamp64(columns - 2 * edge_width - count_width - 8, SHORTEST_BAR, LONGEST_BAR);
    for (int i = 0; i < histogram->bins; i++) {
        int64_t count = histogram->count[i];
        text_printf(out, "%s%*.*g to %*.*g  %*" PRId64 "%s", i ? "" : "\n", edge_width, digits,
                    edge(histogram, i), edge_width, digits, edge(histogram, i + 1), count_width,
                    count, count ? " " : "");
        for (int bar = (int)ceil((double)count / (double)most * (double)longest); bar > 0; bar--)
            text_add(out, "#");
        text_add(out, "\n");
    }
}
