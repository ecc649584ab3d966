/* A chart within axes, under a title and beside its colour bar. */
#ifndef FORMATS_PICTURE_FIGURE_H
#define FORMATS_PICTURE_FIGURE_H

#include "formats/picture/chart.h"
#include "formats/sink.h"

typedef struct FramedChart FramedChart;

/* Reads the words and coordinates for a result's one or two drawn axes. */
FramedChart *figure_open(const OutputOptions *options, const Result *result, const int *axis,
                         int axes, Error *error);

/* The memory that drawing takes. */
int64_t figure_bytes(void);

/* Draws a finished chart. What it returns can only be painted, and lives as long as the figure. */
const Chart *figure_draw(FramedChart *figure, const Chart *chart, const Legend *legend,
                         Error *error);

/* Accepts NULL. */
void figure_close(FramedChart *figure);

#endif
