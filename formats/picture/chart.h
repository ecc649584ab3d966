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
    int64_t bytes; /* of memory, which stays untouched until the first patch */
};

/* Every extent is at least 2. */
Chart *heat_map_create(DType dtype, int64_t rows, int64_t columns, Error *error);
Chart *line_plot_create(int64_t length, Error *error);

#endif
