/* A chart gathers the elements of a result, in any order, and then paints them. */
#ifndef FORMATS_PICTURE_CHART_H
#define FORMATS_PICTURE_CHART_H

#include "formats/picture/legend.h"

/* 0xRRGGBBAA. */
typedef uint32_t Colour;

/* No chart is wider or higher. */
enum { MOST_PIXELS = 2048 };

/* A dense rectangle of elements. A 1-D result has one row. */
typedef struct {
    int64_t top, left, rows, columns;
    DType dtype;
    const char *data;
} Patch;

typedef struct Chart Chart;

typedef struct {
    /* Threads may call it at once. Every element must come exactly once. */
    void (*add)(Chart *chart, const Patch *patch);
    /* Follows the last patch. Settles the size, and the legend but for a range that it has. */
    void (*finish)(Chart *chart, Legend *legend);
    /* Then gives the `width` pixels of any row. */
    void (*paint)(const Chart *chart, int y, Colour *row);
    void (*close)(Chart *chart);
} ChartOps;

struct Chart {
    const ChartOps *ops;
    int width, height;
    int64_t bytes;                   /* of memory, which stays untouched until the first patch */
    const char *title, *description; /* in UTF-8; NULL but for a figure */
};

/* Every extent is at least 2. */
Chart *heat_map_create(DType dtype, int64_t rows, int64_t columns, Error *error);
Chart *line_plot_create(int64_t length, Error *error);

/* The rest is for drawing finished charts at another size. */

/* The mean of the finite pixels that hold a rectangle of elements, whose data is not looked at.
 * Gaps that the range has left out do not count. Without any, it is an infinity that is among them,
 * or NaN. */
double heat_map_mean(const Chart *chart, const Patch *elements);

/* Of consecutive elements. */
typedef struct {
    ValueRange finite; /* low exceeds high if none is */
    double first, last;
    int64_t plus_infinities, minus_infinities;
} Bin;

const Bin *line_plot_bins(const Chart *chart, int *count);

/* The index in the middle of a bin. */
double line_plot_middle(const Chart *chart, int bin);

#endif
