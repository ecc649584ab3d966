/* A finished whole reduction, as the commands and text outputs ask for it. */
#ifndef PIPELINE_PASS_FIGURE_H
#define PIPELINE_PASS_FIGURE_H

#include "core/decimal.h"
#include "pipeline/pass/code.h"

typedef struct {
    double number; /* may be rounded */
    int64_t count; /* of a count or a position */
    int64_t bins[MAX_BINS];
    char text[DECIMAL_CAPACITY];
    bool is_exact_integer;
    ExactSum sum;
} Figure;

/* After code_finish_whole has had the group's `states`. Builds in `spare`. */
void figure_take(Figure *figure, const Context *context, const PassCode *code, int group,
                 int reduction, const char *states, Program *spare);

/* The shortest text that reads back to its value, or every digit of an integer. */
void figure_add_text(const Figure *figure, Text *out);

#endif
