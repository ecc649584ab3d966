/* What the commands that are formulas share: opening operands, and running the formula. */
#ifndef CMD_CALCULATION_H
#define CMD_CALCULATION_H

#include "cmd/operands.h"
#include "cmd/options.h"
#include "pipeline/formula/parser.h"
#include "pipeline/pass/evaluation.h"

typedef struct {
    Formula *formula;
    Operands operands;
    Evaluation *evaluation; /* once it has run */
} Calculation;

/* Opens up to two operands, which the formula calls a and b. Whatever the result of this or the
 * next, call calculation_close. */
bool calculation_open(Calculation *calculation, char *const *names, int count,
                      const Options *options, Error *error);

/* The same with one array, a, which it takes over. Fails, with `error` as it stands, for NULL. */
bool calculation_open_source(Calculation *calculation, Source *source, Error *error);

/* Gives the formula's operand number `number` its name. */
void calculation_name(Calculation *calculation, const char *name, int length, int number);

/* Writes the value of the command's own `text` to the output. */
bool calculation_store(Calculation *calculation, const char *text, const Options *options,
                       Error *error);

/* The same for the user's `text`, which was parsed to `root`. */
bool calculation_store_term(Calculation *calculation, int root, const char *text,
                            const Options *options, Error *error);

/* Works out the formula's reductions, and stores nothing. */
bool calculation_reduce(Calculation *calculation, const Options *options, Error *error);

void calculation_close(Calculation *calculation);

/* Opens, stores and closes. */
bool calculate(const char *text, char *const *names, int count, const Options *options,
               Error *error);

#endif
