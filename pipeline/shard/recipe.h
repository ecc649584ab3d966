/* Writes what is left for a merge back as text, for that to parse. */
#ifndef PIPELINE_SHARD_RECIPE_H
#define PIPELINE_SHARD_RECIPE_H

#include "formats/parts/part.h"
#include "pipeline/graph/cutting.h"

/* Writes a statement for each term. `recipe` borrows the two texts. */
bool recipe_write(const Remainder *remainder, Text *text, Text *names, Recipe *recipe,
                  Error *error);

/* Names the first part's array for one of the recipe's operands. */
void recipe_name_array(PartArray *array, int operand);

#endif
