/* What the user asks of a figure. */
#ifndef FORMATS_PICTURE_FIGURE_OPTIONS_H
#define FORMATS_PICTURE_FIGURE_OPTIONS_H

#include <stdbool.h>

/* LABEL[=FIRST:LAST]. */
typedef struct {
    const char *label; /* not terminated; NULL if the option was not given */
    int length;
    bool has_ends;
    double ends[2]; /* the coordinates of the first element and of the last, which differ */
} AxisOption;

/* The strings are borrowed, and NULL unless they were given. */
typedef struct {
    bool is_wanted;
    const char *title;
    const char *label; /* of the values */
    AxisOption x, y;
    char *const *words; /* the command and its operands, which a figure quotes */
    int word_count;
} FigureOptions;

#endif
