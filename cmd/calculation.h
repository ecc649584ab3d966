/* What the commands that compute share: naming operands, and running a formula on them. */
#ifndef CMD_CALCULATION_H
#define CMD_CALCULATION_H

#include "cmd/operands.h"
#include "cmd/options.h"
#include "pipeline/computation.h"

/* All zeros is empty. */
typedef struct {
    Syntax syntax;
    Text argument_bytes; /* an Argument for each name that the syntax was given */
    Operands operands;
    Computation *computation; /* once it has run */
} Calculation;

/* Opens up to three operands, which the formula calls a, b and c. Whatever the result of this or
 * the next, call calculation_close. */
bool calculation_open(Calculation *calculation, char *const *names, int count,
                      const Options *options, Error *error);

/* The same with one array, a, which it takes over. Fails, with `error` as it stands, for NULL. */
bool calculation_open_source(Calculation *calculation, Source *source, Error *error);

/* Says what the next of the syntax's names stands for. A lack of memory shows when it is run. */
void calculation_bind(Calculation *calculation, Argument argument);

/* Gives the formula a name for a number. */
bool calculation_name_number(Calculation *calculation, const char *name, Number number,
                             Error *error);

/* Writes the value of the command's own `text` to the output. */
bool calculation_store(Calculation *calculation, const char *text, const Options *options,
                       Error *error);

/* The same for the syntax that has been parsed. */
bool calculation_store_parsed(Calculation *calculation, const Options *options, Error *error);

/* Works out the whole reductions that the statements of `text` give these NULL-ended names. */
bool calculation_measure(Calculation *calculation, const char *text, const char *const *names,
                         const Options *options, Error *error);

/* After that: the one with number `number` among the names. */
const Figure *calculation_figure(const Calculation *calculation, int number);

void calculation_close(Calculation *calculation);

/* Opens, stores and closes. */
bool calculate(const char *text, char *const *names, int count, const Options *options,
               Error *error);

#endif
