#include "kernels/search/searcher.h"

#include "kernels/opencl/routine_trial.h"

#include <math.h>

/* Queries for both halves of a tile; entries enough for a query to be swamped; and a ragged depth
 * that goes round the ring. */
enum { TRIED_QUERIES = 70, TRIED_ENTRIES = 864, TRIED_DEPTH = 268, TRIED_K = 3 };
#define TRIED_POSITION ((INT64_C(1) << 32) - 100) /* so that the indices outgrow 32 bits */

bool searcher_try(const Routine *routine, RoutineTrial *trial)
{
    Searcher twin = *(const Searcher *)routine;
    twin.depth = TRIED_DEPTH;
    twin.k = TRIED_K;
    SearchBlock block = {.lines = {TRIED_QUERIES, TRIED_ENTRIES}, .position = TRIED_POSITION};
    int64_t bytes = searcher_arrange(&twin, block.lines, INT64_MAX);
    block.panel[QUERIES].along_depth = block.panel[ENTRIES].along_depth = true;
    trial->launch = searcher_launch(&block);
    char *workspace = routine_trial_array(trial, SEARCH_WORKSPACE, (Shape){0}, bytes);
    if (!workspace)
        return false;
    for (int side = 0; side < SEARCH_SIDES; side++) {
        Shape shape = {2, {block.lines[side], TRIED_DEPTH}};
        if (!routine_trial_input(trial, SEARCH_QUERIES + side, shape, DTYPE_FLOAT32, VALUES_MODEST))
            return false;
        /* Terms lie just before their side's packed copy. */
        const SearchSide *own = side == QUERIES ? &twin.places.queries : &twin.places.entries;
        trial_fill(trial->trial, workspace + own->terms,
                   (own->packed - own->terms) / (int64_t)sizeof(f32), DTYPE_FLOAT32, VALUES_GENTLE);
    }
    /* No filter can judge a query so long. */
    *(f32 *)trial->trial->data[SEARCH_QUERIES] = 0x1p60F;
    if (!routine_trial_launch(trial, &twin.base))
        return false;
    trial_expect_same(trial->trial, trial->got + twin.places.best, trial->wanted + twin.places.best,
                      TRIED_QUERIES * TRIED_K * sizeof(Candidate));
    return true;
}
