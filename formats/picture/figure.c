/* Lays a figure out, and draws all but its data. */
#include "formats/picture/figure.h"

#include "core/sizes.h"
#include "formats/metadata/kept_coordinates.h"
#include "formats/picture/caption.h"
#include "formats/picture/colour_map.h"
#include "formats/picture/graduation.h"
#include "formats/picture/plot_area.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In pixels. */
enum { WIDEST_PLOT = 960, HIGHEST_PLOT = 720, USUAL_HEIGHT = 500, WIDEST = 1600, HIGHEST = 1100 };
enum { MARGIN = 20, GAP = 8, TICK = 6, BAR = 22, TIP = 16, WIDEST_TICK_LABEL = 210 };

enum { X, Y, VALUES };

static const Colour PAPER = 0xffffffff, INK = 0x202020ff, FAINT = 0x606060ff, GRID = 0xe4e4e4ff;

static const Lettering TITLE = {22, 0x202020ff, .is_bold = true}, SOURCE = {.size = 14, 0x606060ff},
                       LABEL = {17, 0x202020ff, .across = 0.5},
                       NUMBER = {.size = 15, 0x202020ff, WIDEST_TICK_LABEL};

struct FramedChart {
    Chart base;
    Caption caption;
    bool is_map, is_transposed;
    Ruler ruler[2];
    Graduation ticks[3];
    Side side[3];
    Text description;
    uint32_t pixels[WIDEST * HIGHEST];
};

int64_t figure_bytes(void)
{
    return (int64_t)sizeof(FramedChart) + PEN_BYTES;
}

static bool read_rulers(FramedChart *self, const OutputOptions *options, const Result *result,
                        const int *axis, int axes, Error *error)
{
    KeptCoordinates kept[MAX_RANK] = {0};
    bool read = coordinates_choose(&result->axes, kept, error);
    for (int i = 0; read && i < axes; i++) {
        int own = axis[axes - 1 - i];
        read = ruler_read(&self->ruler[i], &result->axes.axis[own], kept[own].carrier,
                          result->shape.dim[own], options->memory.limit, error);
    }
    Ruler *ruler = self->ruler;
    for (int i = 0; i < axes; i++)
        if (ruler[i].label.length == 0)
            text_add(&ruler[i].label, axes == 1 ? "index" : i == X ? "column" : "row");
    self->is_transposed = ruler[X].kind == RULER_LATITUDES && ruler[Y].kind == RULER_LONGITUDES;
    if (self->is_transposed) {
        Ruler latitudes = ruler[X];
        ruler[X] = ruler[Y];
        ruler[Y] = latitudes;
    }
    const FigureOptions *asked = &options->figure;
    if (read && !self->is_map && asked->y.label)
        return fail(error, ERROR_USAGE,
                    "--y-axis: a line has its values there; give --label and --range");
    ruler_override(&ruler[X], &asked->x);
    ruler_override(&ruler[Y], &asked->y);
    return read && ((!ruler[X].label.failed && !ruler[Y].label.failed) || fail_no_memory(error));
}

static void paint(const Chart *chart, int y, Colour *row)
{
    const uint32_t *pixels = ((const FramedChart *)chart)->pixels + (ptrdiff_t)y * WIDEST;
    for (int x = 0; x < chart->width; x++)
        row[x] = pixels[x] << 8 | 0xff;
}

FramedChart *figure_open(const OutputOptions *options, const Result *result, const int *axis,
                         int axes, Error *error)
{
    static const ChartOps OPS = {.paint = paint};
    FramedChart *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base.ops = &OPS;
    self->is_map = axes == 2;
    if (read_rulers(self, options, result, axis, axes, error) &&
        caption_write(&self->caption, options, result, error))
        return self;
    figure_close(self);
    return NULL;
}

static double length_of(ValueRange range)
{
    return range.high - range.low;
}

/* Two axes that measure alike get one scale, unless that makes a strip. */
static void size_plot(FramedChart *self)
{
    const Ruler *x = &self->ruler[X];
    const Ruler *y = &self->ruler[Y];
    bool are_alike =
        (x->kind == RULER_LONGITUDES && y->kind == RULER_LATITUDES) ||
        (x->kind == y->kind && strcmp(x->units.name, y->units.name) == 0 &&
         (x->kind == RULER_INDEX ? x->names.count + y->names.count == 0 : x->units.name[0]));
    double aspect = length_of(self->side[X].range) / length_of(self->side[Y].range);
    /* A degree of longitude is shorter than one of latitude, which a regional map would show. */
    ValueRange latitudes = self->side[Y].range;
    if (y->kind == RULER_LATITUDES && length_of(self->side[X].range) < 180)
        aspect *= cos((latitudes.low + latitudes.high) / 2 * M_PI / 180);
    bool is_true = self->is_map && are_alike && aspect >= 1 / 2.5 && aspect <= 3.5;
    self->side[X].length =
        is_true ? (int)lround(fmin(WIDEST_PLOT, HIGHEST_PLOT * aspect)) : WIDEST_PLOT;
    self->side[Y].length = is_true ? (int)lround(self->side[X].length / aspect) : USUAL_HEIGHT;
}

/* Leaves room around a line, and gives a constant one a range. */
static ValueRange widened(ValueRange range)
{
    double room = range.high / 25 - range.low / 25;
    room = room > 0 ? room : range.high != 0 ? fabs(range.high) / 20 : 1;
    ValueRange wider = {range.low - room, range.high + room};
    return isfinite(wider.low) && isfinite(wider.high) ? wider : range;
}

static void choose_ranges(FramedChart *self, const Legend *legend)
{
    Side *side = self->side;
    for (int i = X; i <= (self->is_map ? Y : X); i++) {
        const Ruler *ruler = &self->ruler[i];
        side[i].range = ruler_span(ruler, self->is_map ? 0.5 : 0.01 * (double)ruler->count);
        if (ruler->kind == RULER_LATITUDES && side[i].range.low < 90 && side[i].range.high > -90)
            side[i].range =
                (ValueRange){fmax(side[i].range.low, -90), fmin(side[i].range.high, 90)};
        graduate_ruler(&self->ticks[i], ruler, side[i].range);
    }
    int values = self->is_map ? VALUES : Y;
    side[values].range = self->is_map || legend->is_asked ? legend->range : widened(legend->range);
    if (legend->has_range)
        graduate_values(&self->ticks[values], side[values].range);
    side[Y].is_reversed = !self->is_map || !self->ruler[Y].grows_down;
    side[VALUES].is_reversed = true;
}

static Area largest_label(Pen *pen, const Graduation *ticks)
{
    Area largest = {0};
    for (int i = 0; i < ticks->count; i++) {
        Area own = pen_measure(pen, ticks->label[i], &NUMBER);
        largest.width = (int)max64(largest.width, own.width);
        largest.height = (int)max64(largest.height, own.height);
    }
    return largest;
}

/* Draws the ticks on the frame's line at `edge`, outwards in the direction of `sign`. A label that
 * would touch the one before is left out. Returns how far the labels reach. */
static int draw_ticks(FramedChart *self, Pen *pen, int which, int edge, int sign)
{
    const Graduation *ticks = &self->ticks[which];
    Lettering style = NUMBER;
    style.across = which == X ? 0.5 : sign < 0;
    style.down = which == X ? 0 : 0.5;
    Area largest = largest_label(pen, ticks);
    int room = which == X ? largest.width + GAP : largest.height;
    int near = edge + sign * (TICK + GAP / 2);
    for (int i = 0, last = -WIDEST; i < ticks->count; i++) {
        const Side *side = &self->side[which];
        int at = (int)fmin(side_pixel(side, ticks->place[i]), side->start + side->length - 1);
        int from = sign > 0 ? edge : edge - TICK;
        pen_fill(pen, which == X ? (Area){at, from, 1, TICK} : (Area){from, at, TICK, 1}, INK);
        if (abs(at - last) < room)
            continue;
        pen_write(pen, ticks->label[i], which == X ? at : near, which == X ? near : at, &style);
        last = at;
    }
    return near + sign * (which == X ? largest.height : largest.width);
}

static void draw_label(Pen *pen, const Text *label, const Side *side, int at, bool runs_up)
{
    Lettering style = LABEL;
    style.runs_up = runs_up;
    style.room = side->length + 2 * MARGIN;
    int middle = side->start + side->length / 2;
    pen_write(pen, text_string(label), runs_up ? at : middle, runs_up ? middle : at, &style);
}

/* Its tips stand for the values beyond the range. Returns its right edge, with its labels. */
static int draw_colour_bar(FramedChart *self, Pen *pen, int left)
{
    Side *side = &self->side[VALUES];
    side->start = self->side[Y].start + TIP;
    side->length = self->side[Y].length - 2 * TIP;
    bool is_constant = side->range.low == side->range.high;
    for (int y = 0; y < side->length; y++)
        pen_fill(pen, (Area){left, side->start + y, BAR, 1},
                 colour_at(is_constant ? 0.5 : 1 - (y + 0.5) / side->length));
    for (int is_high = 0; is_high < 2; is_high++) {
        int y = is_high ? side->start : side->start + side->length;
        pen_add_point(pen, left, y, false);
        pen_add_point(pen, left + BAR / 2.0, y + (is_high ? -TIP : TIP), true);
        pen_add_point(pen, left + BAR, y, true);
        pen_draw_path(pen, 0, colour_at(is_constant ? 0.5 : is_high));
    }
    int right = draw_ticks(self, pen, VALUES, left + BAR, 1);
    draw_label(pen, &self->caption.values, side, right + GAP, true);
    return right + (self->caption.values.length > 0 ? GAP + LABEL.size + GAP / 2 : 0);
}

static void draw_grid(const FramedChart *self, Pen *pen, Area plot)
{
    for (int which = X; which <= Y; which++) {
        for (int i = 0; i < self->ticks[which].count; i++) {
            int at = (int)side_pixel(&self->side[which], self->ticks[which].place[i]);
            if (at < self->side[which].start + self->side[which].length)
                pen_fill(pen,
                         which == X ? (Area){at, plot.top, 1, plot.height}
                                    : (Area){plot.left, at, plot.width, 1},
                         GRID);
        }
    }
}

static void draw_titles(const FramedChart *self, Pen *pen)
{
    int left = self->side[X].start;
    Lettering title = TITLE;
    Lettering source = SOURCE;
    title.room = source.room = self->base.width - MARGIN - left;
    pen_write(pen, text_string(&self->caption.title), left, MARGIN - GAP / 2, &title);
    pen_write(pen, text_string(&self->caption.source), left, MARGIN + TITLE.size + GAP / 2,
              &source);
}

static void draw_all(FramedChart *self, Pen *pen, const Chart *chart, const Legend *legend)
{
    Side *side = self->side;
    side[X].start =
        MARGIN + LABEL.size + 2 * GAP + largest_label(pen, &self->ticks[Y]).width + GAP + TICK;
    side[Y].start = MARGIN + TITLE.size + SOURCE.size + 2 * GAP + GAP / 2;
    Area plot = {side[X].start, side[Y].start, side[X].length, side[Y].length};
    pen_fill(pen, (Area){0, 0, WIDEST, HIGHEST}, PAPER);
    pen_fill(pen, (Area){plot.left - 1, plot.top - 1, plot.width + 2, plot.height + 2}, FAINT);
    pen_fill(pen, plot, PAPER);
    if (self->is_map) {
        plot_heat_map(self->pixels, WIDEST, chart, legend->range, self->ruler, side,
                      self->is_transposed);
    } else {
        draw_grid(self, pen, plot);
        plot_line(pen, chart, self->ruler, side);
    }
    int bottom = draw_ticks(self, pen, X, plot.top + plot.height, 1);
    draw_label(pen, &self->ruler[X].label, &side[X], bottom + GAP / 2, false);
    draw_ticks(self, pen, Y, plot.left, -1);
    draw_label(pen, self->is_map ? &self->ruler[Y].label : &self->caption.values, &side[Y], MARGIN,
               true);
    int right = plot.left + plot.width + largest_label(pen, &self->ticks[X]).width / 2;
    if (self->is_map)
        right = (int)max64(right, draw_colour_bar(self, pen, plot.left + plot.width + MARGIN));
    self->base.width = (int)clamp64(right + MARGIN, HIGHEST_PLOT, WIDEST);
    self->base.height = (int)min64(bottom + GAP + LABEL.size + MARGIN, HIGHEST);
    draw_titles(self, pen);
}

/* All the figure's words, for those who cannot see it. */
static void describe(FramedChart *self)
{
    static const char *const NAMES[] = {"x", "y", "colour"};
    Text *out = &self->description;
    text_add(out, text_string(&self->caption.source));
    for (int which = X; which <= (self->is_map ? VALUES : Y); which++) {
        const Text *label = which == X || (which == Y && self->is_map) ? &self->ruler[which].label
                                                                       : &self->caption.values;
        text_printf(out, "\n%s: %s:", NAMES[which], text_string(label));
        for (int i = 0; i < self->ticks[which].count; i++) {
            text_add(out, i > 0 ? ", " : " ");
            caption_add_text(out, self->ticks[which].label[i]);
        }
    }
}

const Chart *figure_draw(FramedChart *figure, const Chart *chart, const Legend *legend,
                         Error *error)
{
    choose_ranges(figure, legend);
    size_plot(figure);
    describe(figure);
    Pen *pen = pen_open(figure->pixels, WIDEST, HIGHEST, error);
    if (!pen)
        return NULL;
    draw_all(figure, pen, chart, legend);
    figure->base.title = text_string(&figure->caption.title);
    figure->base.description = text_string(&figure->description);
    return pen_close(pen, error) && (!figure->description.failed || fail_no_memory(error))
               ? &figure->base
               : NULL;
}

void figure_close(FramedChart *figure)
{
    if (!figure)
        return;
    caption_free(&figure->caption);
    ruler_free(&figure->ruler[X]);
    ruler_free(&figure->ruler[Y]);
    text_free(&figure->description);
    free(figure);
}
