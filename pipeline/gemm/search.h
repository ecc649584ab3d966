/* A product's plan for top_k on an engine that can search (kernels/search/searcher.h). The panels
 * are loaded as ever, but each block is searched instead of multiplied. The queries' best stay on
 * the engine for as long as the blocks have those queries.
 *
 * What it writes for a box of the product is k Candidates for each of its queries. Their positions
 * count from the start of the database, and some may lie before the box. */
#ifndef PIPELINE_GEMM_SEARCH_H
#define PIPELINE_GEMM_SEARCH_H

#include "pipeline/gemm/plan.h"

typedef struct {
    int64_t k;
    int axis;
    int smallest_is_best;
} Search;

/* Sets `plan`, which is to be released with free, from one of gemm_plan; to NULL if such an engine
 * would not search that product. */
bool gemm_search_open(Plan **plan, const Plan *product, const Search *search, Searching searching,
                      Error *error);

/* In place of PlanOps.arrange, which it lacks. False if no useful blocks fit, or the host is faster
 * without it; nothing else has then changed. */
bool gemm_search_arrange(Plan *plan, const Budget *budget);

#endif
