/* The search of a product for top_k, in place of the product. Each launch takes a panel of queries
 * and one of the database's entries, and brings each query's best k up to date. A 16-bit product
 * with a margin marks the entries that may be among those, and these are scored exactly.
 * docs/gemm.md has the method. To check or replace a device, the host scores all entries. */
#ifndef KERNELS_SEARCH_SEARCHER_H
#define KERNELS_SEARCH_SEARCHER_H

#include "kernels/search/scoring.h"
#include "kernels/top_k/ranking.h"
#include "kernels/work.h"

/* The margin grows with the depth, and so does the error of an exact sum. */
enum { DEEPEST_SEARCH = 16384 };

typedef struct {
    Routine base;
    Scoring scoring;
    int64_t depth, k;
    int threads; /* with which the host filters; 0 if it is for a device */
    /* searcher_arrange sets the rest. */
    int64_t slice, width; /* the most queries, and entries, of a round */
    Round places;         /* only those in the workspace */
    int64_t query_rows;   /* there too, on the host: groups of queries, by steps in depth */
} Searcher;

void searcher_init(Searcher *searcher, const Scoring *scoring, int64_t depth, int64_t k);

/* What the workspace takes for each query of a panel. */
int64_t searcher_query_bytes(const Searcher *searcher);

/* Lays out the workspace, which is BUFFER_PRODUCT, for panels of up to so many lines. Returns its
 * bytes, which exceed `room` only if even the smallest rounds do. */
int64_t searcher_arrange(Searcher *searcher, const int64_t lines[SEARCH_SIDES], int64_t room);

/* Where a launch wants a side's terms, as a program's outputs lie. Those of the queries stay. */
BufferPlace searcher_terms(const Searcher *searcher, int side);

typedef struct {
    Factor panel[SEARCH_SIDES];
    int64_t lines[SEARCH_SIDES];
    int64_t position; /* of the first entry in the database, which is beyond all that were seen */
    int64_t seen;     /* entries, by earlier launches for these queries; with 0 they start afresh */
} SearchBlock;

/* These two are for the Work's first routine. */
RoutineLaunch searcher_launch(const SearchBlock *block);

/* Copies the k Candidates of each of so many queries to BUFFER_OUTPUT. */
RoutineLaunch searcher_hand_over(const Searcher *searcher, int64_t first_query, int64_t queries);

/* The rest is for this folder. */

enum { SEARCH_WORKSPACE, SEARCH_QUERIES, SEARCH_ENTRIES, SEARCH_ARRAYS };
/* A launch that hands over has its target and its source, and the bytes for an argument. */
enum { HANDED_TO, HANDED_FROM, HANDING_ARRAYS };

/* A launch as one round of all its lines. Sets `seen`. */
Round searcher_round(const Searcher *searcher, const RoutineLaunch *launch, int64_t *seen);

/* The entries of `whole` from `first` on, but no more than `most`. */
Round round_part(const Round *whole, int64_t first, int64_t most);

/* On the host. `is_first` is for the first round of these queries. */
void searcher_run_filtered(const Searcher *searcher, const Round *whole, bool is_first,
                           void *const *data);

bool searcher_build(const Routine *routine, DeviceRoutine *device, Error *error);
bool searcher_queue(const Routine *routine, const DeviceCall *call, Error *error);
bool searcher_try(const Routine *routine, RoutineTrial *trial);

#endif
