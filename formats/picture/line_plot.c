/* A 1-D result as a line in a frame. A column of pixels spans all the elements that fall in it. */
#include "core/sizes.h"
#include "core/widen.h"
#include "formats/picture/canvas.h"
#include "formats/picture/ticks.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 1024, ROWS = 400, PIECE = 1024 };
/* In pixels: from the line to the frame, a tick mark, and around labels. */
enum { INSET = 8, TICK = 5, GAP = 6 };
enum {
    TOP = 2 * GAP + INSET,
    HEIGHT = TOP + ROWS + INSET + TICK + GLYPH_HEIGHT + 2 * GAP,
    WIDEST = 2 * (GAP + INSET) + LONGEST_LABEL * GLYPH_WIDTH + TICK + COLUMNS + 2 * GAP,
};
/* So few elements get a dot each. */
enum { MOST_DOTS = COLUMNS / 8 };

static const Colour PAPER = 0xffffffff, INK = 0x303030ff, GRID = 0xe4e4e4ff, LINE = 0x31688eff,
                    ALARM = 0xe02020ff;

typedef struct {
    Chart base;
    int64_t length;
    int bins;
    Bin bin[COLUMNS];
    pthread_mutex_t lock;
    ValueRange range;
    int left; /* where the first element is drawn */
    Canvas canvas;
    Colour pixels[WIDEST * HEIGHT];
} LinePlot;

static int64_t bin_start(const LinePlot *plot, int bin)
{
    return bin * (plot->length / plot->bins) + bin * (plot->length % plot->bins) / plot->bins;
}

const Bin *line_plot_bins(const Chart *chart, int *count)
{
    const LinePlot *plot = (const LinePlot *)chart;
    *count = plot->bins;
    return plot->bin;
}

double line_plot_middle(const Chart *chart, int bin)
{
    const LinePlot *plot = (const LinePlot *)chart;
    return (double)(bin_start(plot, bin) + bin_start(plot, bin + 1) - 1) / 2;
}

static void stretch(ValueRange *range, ValueRange other)
{
    range->low = other.low < range->low ? other.low : range->low;
    range->high = other.high > range->high ? other.high : range->high;
}

static Bin measure(const double *values, int count)
{
    Bin bin = {{HUGE_VAL, -HUGE_VAL}, values[0], values[count - 1], 0, 0};
    for (int i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            stretch(&bin.finite, (ValueRange){values[i], values[i]});
        } else {
            bin.plus_infinities += values[i] > 0;
            bin.minus_infinities += values[i] < 0;
        }
    }
    return bin;
}

static void line_plot_add(Chart *chart, const Patch *patch)
{
    LinePlot *plot = (LinePlot *)chart;
    int64_t end = patch->left + patch->columns;
    int number = 0;
    for (int64_t at = patch->left; at < end;) {
        while (bin_start(plot, number + 1) <= at)
            number++;
        int64_t bin_end = bin_start(plot, number + 1);
        int count = (int)min64(PIECE, min64(end, bin_end) - at);
        double values[PIECE];
        widen(values, patch->data + (at - patch->left) * dtype_size(patch->dtype), count,
              patch->dtype);
        Bin piece = measure(values, count);
        Bin *bin = &plot->bin[number];
        pthread_mutex_lock(&plot->lock);
        stretch(&bin->finite, piece.finite);
        bin->first = at == bin_start(plot, number) ? piece.first : bin->first;
        bin->last = at + count == bin_end ? piece.last : bin->last;
        bin->plus_infinities += piece.plus_infinities;
        bin->minus_infinities += piece.minus_infinities;
        pthread_mutex_unlock(&plot->lock);
        at += count;
    }
}

static int x_of(const LinePlot *plot, double fraction)
{
    return plot->left + (int)lround(fraction * (COLUMNS - 1));
}

/* Values outside the range lie on the frame. */
static int y_of(const LinePlot *plot, double value)
{
    int beyond = (value < plot->range.low) - (value > plot->range.high);
    return TOP + (int)lround((1 - range_fraction(plot->range, value)) * (ROWS - 1)) +
           beyond * INSET;
}

static int label_width(const char *label)
{
    return (int)strlen(label) * GLYPH_WIDTH;
}

static void draw_frame(const LinePlot *plot, const Ticks *heights)
{
    const Canvas *canvas = &plot->canvas;
    int left = plot->left - INSET;
    int right = plot->left + COLUMNS - 1 + INSET;
    int top = TOP - INSET;
    int bottom = TOP + ROWS - 1 + INSET;
    canvas_fill(canvas, 0, 0, canvas->width, canvas->height, PAPER);
    canvas_fill(canvas, left, top, right, bottom, INK);
    canvas_fill(canvas, left + 1, top + 1, right - 1, bottom - 1, PAPER);
    for (int i = 0; i < heights->count; i++) {
        int y = y_of(plot, heights->value[i]);
        canvas_fill(canvas, left + 1, y, right - 1, y, GRID);
        canvas_fill(canvas, left - TICK, y, left, y, INK);
        canvas_write(canvas, left - TICK - GAP - label_width(heights->label[i]),
                     y - GLYPH_HEIGHT / 2, heights->label[i], INK);
    }
    ValueRange indexes = {0, (double)(plot->length - 1)};
    Ticks ticks = ticks_within(indexes, true);
    for (int i = 0, free_from = 0; i < ticks.count; i++) {
        int x = x_of(plot, range_fraction(indexes, ticks.value[i]));
        canvas_fill(canvas, x, top + 1, x, bottom - 1, GRID);
        canvas_fill(canvas, x, bottom, x, bottom + TICK, INK);
        int width = label_width(ticks.label[i]);
        int start = (int)clamp64(x - width / 2, 0, canvas->width - width);
        if (start < free_from)
            continue;
        canvas_write(canvas, start, bottom + TICK + GAP, ticks.label[i], INK);
        free_from = start + width + GLYPH_WIDTH;
    }
}

/* Each column takes its part of a segment that goes right. */
static void draw_segment(const Canvas *canvas, int x0, int y0, int x1, int y1)
{
    double slope = (double)(y1 - y0) / (x1 - x0);
    for (int x = x0; x <= x1; x++) {
        int from = y0 + (int)lround(slope * fmax(x - x0 - 0.5, 0));
        int to = y0 + (int)lround(slope * fmin(x - x0 + 0.5, x1 - x0));
        canvas_fill(canvas, x, from, x, to, LINE);
    }
}

static int x_of_bin(const LinePlot *plot, int number)
{
    return x_of(plot, (double)number / (plot->bins - 1));
}

static void draw_bin(const LinePlot *plot, int number)
{
    const Bin *bin = &plot->bin[number];
    if (bin->finite.low > bin->finite.high)
        return;
    int x = x_of_bin(plot, number);
    bool joins_left = number > 0 && isfinite(bin[-1].last) && isfinite(bin->first);
    bool joins_right = number + 1 < plot->bins && isfinite(bin->last) && isfinite(bin[1].first);
    if (joins_right)
        draw_segment(&plot->canvas, x, y_of(plot, bin->last), x_of_bin(plot, number + 1),
                     y_of(plot, bin[1].first));
    /* One pixel alone would be overlooked. */
    bool is_alone = !joins_left && !joins_right && bin->finite.low == bin->finite.high;
    int radius = plot->bins <= MOST_DOTS ? 2 : is_alone;
    canvas_fill(&plot->canvas, x - radius, y_of(plot, bin->finite.high) - radius, x + radius,
                y_of(plot, bin->finite.low) + radius, LINE);
}

static void mark_infinities(const LinePlot *plot, int number)
{
    int x = x_of_bin(plot, number);
    int bottom = TOP + ROWS - 1;
    if (plot->bin[number].plus_infinities > 0)
        canvas_fill(&plot->canvas, x - 1, TOP - INSET, x + 1, TOP - 1, ALARM);
    if (plot->bin[number].minus_infinities > 0)
        canvas_fill(&plot->canvas, x - 1, bottom + 1, x + 1, bottom + INSET, ALARM);
}

static void line_plot_finish(Chart *chart, Legend *legend)
{
    LinePlot *plot = (LinePlot *)chart;
    ValueRange finite = {HUGE_VAL, -HUGE_VAL};
    for (const Bin *bin = plot->bin; bin < plot->bin + plot->bins; bin++) {
        stretch(&finite, bin->finite);
        legend->infinities += bin->plus_infinities + bin->minus_infinities;
    }
    if (!legend->has_range && finite.low <= finite.high) {
        /* Adding 0 hides which of the two zeros came first. */
        legend->range = (ValueRange){finite.low + 0.0, finite.high + 0.0};
        legend->has_range = true;
    }
    plot->range = legend->range;
    Ticks heights = legend->has_range ? ticks_within(plot->range, false) : (Ticks){0};
    int64_t widest = 0;
    for (int i = 0; i < heights.count; i++)
        widest = clamp64(label_width(heights.label[i]), widest, LONGEST_LABEL * GLYPH_WIDTH);
    plot->left = GAP + (int)widest + GAP + TICK + INSET;
    chart->width = plot->left + COLUMNS + INSET + 2 * GAP;
    plot->canvas = (Canvas){chart->width, chart->height, plot->pixels};
    draw_frame(plot, &heights);
    for (int i = 0; i < plot->bins; i++)
        draw_bin(plot, i);
    for (int i = 0; i < plot->bins; i++)
        mark_infinities(plot, i);
}

static void line_plot_paint(const Chart *chart, int y, Colour *row)
{
    const LinePlot *plot = (const LinePlot *)chart;
    memcpy(row, plot->pixels + y * chart->width, (size_t)chart->width * sizeof *row);
}

static void line_plot_close(Chart *chart)
{
    pthread_mutex_destroy(&((LinePlot *)chart)->lock);
    free(chart);
}

Chart *line_plot_create(int64_t length, Error *error)
{
    static const ChartOps OPS = {line_plot_add, line_plot_finish, line_plot_paint, line_plot_close};
    _Static_assert((int)WIDEST <= (int)MOST_PIXELS, "the writer has room for a row");
    LinePlot *plot = allocate(sizeof *plot, error);
    if (!plot)
        return NULL;
    plot->base = (Chart){&OPS, WIDEST, HEIGHT, .bytes = sizeof *plot};
    plot->length = length;
    plot->bins = (int)min64(length, COLUMNS);
    for (int i = 0; i < plot->bins; i++)
        plot->bin[i].finite = (ValueRange){HUGE_VAL, -HUGE_VAL};
    pthread_mutex_init(&plot->lock, NULL);
    return &plot->base;
}
