/* The histogram of `stats`: equal bins, as numpy.histogram makes them for float64. */
#ifndef CMD_HISTOGRAM_H
#define CMD_HISTOGRAM_H

#include "cmd/calculation.h"
#include "cmd/figures.h"

typedef struct {
    int bins;
    double low, high; /* the outer edges */
    const int64_t *count;
} Histogram;

enum { HISTOGRAM_FIGURES = 3 };

/* Adds the statements that count the array a, and lists up to HISTOGRAM_FIGURES names for
 * calculation_measure. Without --range they take a second pass. */
bool histogram_define(OpenTask *calculation, Text *text, const char **names, const Options *options,
                      Error *error);

/* After the run, in which those names came from number `first` on. It has no bins if there was no
 * finite value to make a range from. */
Histogram histogram_result(const OpenTask *calculation, int first, const Options *options);

/* Adds an object with `edges` and `counts`. */
void histogram_add_json(const Histogram *histogram, Figures *figures);

/* Adds a line with a bar for each bin, to fit standard output. */
void histogram_draw(const Histogram *histogram, Text *out);

#endif
