/* Named figures for standard output: a line each, or the members of a JSON object. */
#ifndef CMD_FIGURES_H
#define CMD_FIGURES_H

#include "core/text.h"

typedef struct {
    Text out;
    bool json;
    int count;
} Figures;

/* Starts a figure, whose value the caller then adds to `out`. */
void figures_name(Figures *figures, const char *name);

/* Adds a number's text, which JSON needs quoted if it is not finite. */
void figures_add_number(Figures *figures, const char *number);
void figures_add_real(Figures *figures, double real);

/* Ends the last line, or the object. */
void figures_end(Figures *figures);

#endif
