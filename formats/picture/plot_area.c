#include "formats/picture/plot_area.h"

#include "core/sizes.h"
#include "formats/picture/colour_map.h"

#include <math.h>

static const Colour MISSING = 0xd9d9d9ff, LINE = 0x31688eff, ALARM = 0xe02020ff;

/* So few elements get a dot each. */
enum { MOST_DOTS = 64 };

double side_pixel(const Side *side, double place)
{
    double fraction = range_fraction(side->range, place);
    return side->start + side->length * (side->is_reversed ? 1 - fraction : fraction);
}

static double place_at(const Side *side, double offset)
{
    double fraction = side->is_reversed ? 1 - offset / side->length : offset / side->length;
    return side->range.low + fraction * (side->range.high - side->range.low);
}

/* The elements whose middles lie in a pixel, or else the one that its middle lies in. */
static Stretch elements_at(const Ruler *ruler, const Side *side, int offset)
{
    double a = ruler_index(ruler, place_at(side, offset));
    double b = ruler_index(ruler, place_at(side, offset + 1));
    int64_t first = (int64_t)ceil(fmin(a, b));
    int64_t last = (int64_t)ceil(fmax(a, b)) - 1;
    if (last < first)
        first = last = llround((a + b) / 2);
    first = clamp64(first, 0, ruler->count - 1);
    return (Stretch){first, 1, clamp64(last, first, ruler->count - 1) - first + 1};
}

void plot_heat_map(uint32_t *pixels, int width, const Chart *chart, ValueRange colours,
                   const Ruler ruler[2], const Side side[2], bool is_transposed)
{
    Stretch across[MOST_PIXELS];
    for (int x = 0; x < side[0].length; x++)
        across[x] = elements_at(&ruler[0], &side[0], x);
    for (int y = 0; y < side[1].length; y++) {
        Stretch down = elements_at(&ruler[1], &side[1], y);
        uint32_t *row = pixels + (ptrdiff_t)(side[1].start + y) * width + side[0].start;
        for (int x = 0; x < side[0].length; x++) {
            Stretch rows = is_transposed ? across[x] : down;
            Stretch columns = is_transposed ? down : across[x];
            double value = heat_map_mean(
                chart, &(Patch){rows.first, columns.first, rows.count, columns.count, 0, NULL});
            Colour colour = isnan(value) ? MISSING : colour_at(range_fraction(colours, value));
            row[x] = 0xffU << 24 | colour >> 8;
        }
    }
}

static void add_value(Pen *pen, const Side *side, double x, double value, bool *joins)
{
    if (!isfinite(value))
        return;
    if (!*joins)
        pen_add_point(pen, x, side_pixel(side, value), false);
    pen_add_point(pen, x, side_pixel(side, value), true);
    *joins = true;
}

static double bin_x(const Chart *chart, const Ruler *ruler, const Side *side, int number)
{
    return side_pixel(side, ruler_place(ruler, line_plot_middle(chart, number)));
}

static void mark_bin(Pen *pen, const Bin *bin, double x, const Side *side, bool has_dot)
{
    enum { MARK = 10 };
    if (has_dot) {
        add_value(pen, side, x, bin->finite.low, &(bool){false});
        pen_draw_path(pen, 7, LINE);
    }
    if (bin->plus_infinities > 0)
        pen_fill(pen, (Area){(int)x - 1, side->start, 3, MARK}, ALARM);
    if (bin->minus_infinities > 0)
        pen_fill(pen, (Area){(int)x - 1, side->start + side->length - MARK, 3, MARK}, ALARM);
}

void plot_line(Pen *pen, const Chart *chart, const Ruler *ruler, const Side side[2])
{
    int bins;
    const Bin *bin = line_plot_bins(chart, &bins);
    bool joins = false;
    for (int i = 0; i < bins; i++) {
        double x = bin_x(chart, ruler, &side[0], i);
        joins &= isfinite(bin[i].first);
        const double values[] = {bin[i].first, bin[i].finite.low, bin[i].finite.high, bin[i].last};
        for (int k = 0; k < COUNT_OF(values); k++)
            add_value(pen, &side[1], x, values[k], &joins);
        joins &= isfinite(bin[i].last);
    }
    pen_draw_path(pen, bins < ruler->count ? 1.5 : 2, LINE);
    for (int i = 0; i < bins; i++)
        mark_bin(pen, &bin[i], bin_x(chart, ruler, &side[0], i), &side[1], bins <= MOST_DOTS);
}
