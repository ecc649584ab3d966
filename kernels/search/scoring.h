/* The work on a product that a search can do itself: float32 steps on the sum, on terms of the
 * query and of the entry, and on constants. The score must only rise, or only fall, with the sum.
 */
#ifndef KERNELS_SEARCH_SCORING_H
#define KERNELS_SEARCH_SCORING_H

#include "core/text.h"
#include "kernels/program.h"

#include "kernels/cl/search_round.cl"

/* The sides of a search. */
enum { QUERIES, ENTRIES, SEARCH_SIDES };

/* What a value depends on. */
enum { ON_QUERY = 1 << QUERIES, ON_ENTRY = 1 << ENTRIES, ON_SUM = 1 << SEARCH_SIDES };

typedef struct {
    Opcode op;
    int argument[2];
    int sense; /* 1 if a greater value is a better score, -1 if a worse; 0 if it lacks the sum */
} ScoreValue;

typedef struct {
    bool smallest_is_best;
    int terms[SEARCH_SIDES];
    int constants;
    f32 constant[MOST_SCORE_CONSTANTS];
    int steps;
    ScoreValue value[SCORE_VALUES]; /* the last step's, or else the sum, is the score */
} Scoring;

/* Finds the scoring in a program that stores one value. `depends` has ON_ bits for each of its
 * inputs. All that depends on one side alone becomes that side's terms, which are the outputs of
 * its program in `terms`. False if the program is no scoring. */
bool scoring_find(Scoring *scoring, const Program *program, const int *depends,
                  bool smallest_is_best, Program terms[SEARCH_SIDES]);

/* Which of the values is the score. */
int scoring_result(const Scoring *scoring);

/* Whether that argument of a step scales the sum, and the senses take it to be positive. */
bool scoring_needs_positive(const Scoring *scoring, int value, int argument);

/* `value` has SCORE_VALUES, of which the sum and the terms are given. */
f32 scoring_evaluate(const Scoring *scoring, f32 *value);

/* Adds the definitions that cl/search_lines.cl and cl/search_mark.cl name. */
void scoring_define(const Scoring *scoring, Text *source);

#endif
