/* Draws the data of a figure, inside its frame. */
#ifndef FORMATS_PICTURE_PLOT_AREA_H
#define FORMATS_PICTURE_PLOT_AREA_H

#include "formats/picture/pen.h"
#include "formats/picture/ruler.h"

/* A range along one side of the frame. */
typedef struct {
    ValueRange range;
    int start, length; /* in pixels */
    bool is_reversed;  /* the range rises against the pixels */
} Side;

/* Between pixels, from the figure's edge. */
double side_pixel(const Side *side, double place);

/* Of two rulers or sides the horizontal one comes first.
 * `pixels` are the figure's, as a pen has them. With `is_transposed` the chart's rows run up. */
void plot_heat_map(uint32_t *pixels, int width, const Chart *chart, ValueRange colours,
                   const Ruler ruler[2], const Side side[2], bool is_transposed);

void plot_line(Pen *pen, const Chart *chart, const Ruler *ruler, const Side side[2]);

#endif
