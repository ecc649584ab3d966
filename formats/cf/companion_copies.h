/* Puts companions beside an output, each with those that it names in turn. */
#ifndef FORMATS_CF_COMPANION_COPIES_H
#define FORMATS_CF_COMPANION_COPIES_H

#include "formats/cf/output_companions.h"

typedef struct {
    Variable *output;
    const CompanionWriter *writer;
    Error *error;
    StringList originals, copies; /* names in pairs, of those of one input that are done */
    const Metadata *input;
    int64_t wanted_memory; /* by the largest that was too large, or 0 */
    Text *losses;          /* gets a line for each scalar that cannot be joined */
} Copier;

/* As companion_open, for one that is meant to be copied. */
bool copier_open(Copier *self, Companion *companion, const Frame *frame, const Route *route,
                 const Units *units);

/* Adds the name under which the output's file now has the companion, if it has room for it.
 * `name` is the one to try. */
bool copier_add(Copier *self, const Companion *companion, const char *name, Text *given);

/* The same for a grid mapping, whose value means nothing. */
bool copier_add_mapping(Copier *self, const Companion *mapping, const char *name, Text *given);

/* Gives `copy`, which stands for what the route leads to, the bounds and formula terms of that. */
bool copier_follow(Copier *self, const Frame *frame, const Route *route, Variable *copy);

/* For coordinates that the output shares with others. Sets `differ` if both they and what the route
 * leads to have bounds, and those are not the same. */
bool copier_compare_bounds(const Copier *self, const Frame *frame, const Route *route,
                           Variable *shared, bool *differ);

/* Adds the output's name for the dimension, if the companion is the coordinates of one of its axes.
 */
bool copier_name_axis(const Copier *self, const Companion *companion, Text *given);

void copier_free(Copier *self);

#endif
