/* One axis of a figure: where each element lies along it, and what it is called. */
#ifndef FORMATS_PICTURE_RULER_H
#define FORMATS_PICTURE_RULER_H

#include "formats/cf/units.h"
#include "formats/metadata/axes.h"
#include "formats/picture/chart.h"
#include "formats/picture/figure_options.h"

typedef enum {
    RULER_INDEX,
    RULER_NUMBERS,
    RULER_LATITUDES,
    RULER_LONGITUDES,
    RULER_DATES, /* its places are instants */
} RulerKind;

/* The most elements that get a tick each, or have their texts read. */
enum { MOST_NAMED = 32 };

/* All zeros may be freed. */
typedef struct {
    RulerKind kind;
    int64_t count;
    /* The places of every step-th element, and of the last. They rise or fall throughout. */
    int64_t step;
    int samples;
    double place[MOST_PIXELS + 2];
    bool grows_down; /* when it is upright, as an image's rows and a pressure do */
    Calendar calendar;
    Units units;
    StringList names; /* of the elements of an index, if its coordinates are texts */
    Text label;       /* empty if the axis has no name */
} Ruler;

/* Goes by the coordinates of the result's axis, or by the index if those are absent or turn back.
 * Whatever the result, call ruler_free. */
bool ruler_read(Ruler *ruler, const Axis *axis, const Dimension *carrier, int64_t count,
                int64_t memory, Error *error);

void ruler_override(Ruler *ruler, const AxisOption *option);

/* Both go on evenly beyond the ends. Element i has index i at its middle. */
double ruler_place(const Ruler *ruler, double index);
double ruler_index(const Ruler *ruler, double place);

/* From the first element to the last, with `margin` elements on each side. */
ValueRange ruler_span(const Ruler *ruler, double margin);

void ruler_free(Ruler *ruler);

#endif
