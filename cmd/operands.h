/* A command's operands: numbers, and arrays that are opened once however often they are named. */
#ifndef CMD_OPERANDS_H
#define CMD_OPERANDS_H

#include "kernels/expression.h"
#include "pipeline/plan.h"

typedef struct {
    int count;
    Source *source[MAX_SOURCES]; /* NULL for a number */
    Number number[MAX_SOURCES];
    Source *distinct[MAX_SOURCES]; /* in order of first use */
    int distinct_count;
} Operands;

/* Whatever the result, call operands_close. */
bool operands_open(Operands *operands, char *const *names, int count, Error *error);

/* Gives each operand a value in `expression`, whose inputs become the distinct sources. */
void operands_as_values(const Operands *operands, Expression *expression, Value *values);

void operands_close(Operands *operands);

#endif
