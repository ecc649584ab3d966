/* A job whose last stage is a formula of top_k's results may be cut along the searched axis. Each
 * part then holds the best of its share, and the merge evaluates that formula on the best of all.
 */
#ifndef PIPELINE_SHARD_BEST_H
#define PIPELINE_SHARD_BEST_H

#include "formats/parts/parts.h"
#include "pipeline/graph/planner.h"
#include "pipeline/top_k/field_source.h"

/* In a recipe's names, one of these and an operand's number stand for each Field. */
#define FIELD_LETTERS "VI"

/* If the planner's last two stages are such, fills in the last as a remainder. */
bool best_find_remainder(const Planner *planner, Remainder *remainder);

/* For one of a remainder's `best` operands: gives its field, and adds the formula that makes it of
 * that field's name. */
Field best_spell_view(const Source *operand, const char *name, Text *text);

typedef struct {
    Source *candidates; /* a scratch array, for the caller to close */
    DType dtype;
    Ranking ranking;
    PartArray whole;
} MergedBest;

/* Opens `best` unless it is open, and gives a source of one field, which the caller closes. */
Source *best_open_field(MergedBest *best, const Parts *parts, Field field, Error *error);

/* Fills the candidates. */
bool best_merge(const MergedBest *best, const Parts *parts, Error *error);

#endif
