/* A reduction's states as a shard stores them for a merge. Released parts hold these forms, so a
 * change to a fold or a key needs a new name here, and a way to read the old one. */
#ifndef KERNELS_STORED_STATES_H
#define KERNELS_STORED_STATES_H

#include "kernels/reduction.h"

/* A dot of two complex arrays has the most. */
enum { MOST_STATE_ARRAYS = 4 };
enum { MEANING_CAPACITY = 192 };

/* The name of the array that every reduction has. */
#define FIRST_STATES "states"

typedef struct {
    const char *name;
    char meaning[MEANING_CAPACITY];
    DType word;
    int words;
    int output; /* of the folding program */
} StatesForm;

/* Returns how many arrays there are. */
int states_forms(const ReductionState *state, const Program *folding,
                 StatesForm form[MOST_STATE_ARRAYS]);

/* Turns `count` states, each with the words of its fold side by side, into their stored form. There
 * must be room for that. */
void states_make_storable(const Output *output, void *states, int64_t count);

/* A stored state of argmin or argmax: the position in it, and the same with another. */
int64_t states_position(const uint64_t state[2]);
void states_set_position(uint64_t state[2], int64_t position);

/* Adds folds whose states should have the form of that `meaning`; the caller compares the forms.
 * False if it makes no sense. */
bool states_recall(Expression *expression, const char *meaning, ReductionRule rule, int64_t length,
                   bool whole, ReductionState *state);

const char *stored_reducer_name(Reducer reducer);

/* "int64", "int128", "int192", "float32" or "float64". */
const char *stored_kind_name(Kind kind);

/* Reads "DTYPE as KIND" and returns what follows; NULL if the text is not that. */
const char *stored_element_parse(const char *text, DType *dtype, Kind *kind);

#endif
