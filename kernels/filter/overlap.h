/* Plans overlap-save for long weights, and makes its tables. */
#ifndef KERNELS_FILTER_OVERLAP_H
#define KERNELS_FILTER_OVERLAP_H

#include "kernels/filter/routine.h"

/* A pair of stretches has at most so many groups. */
enum { MOST_OVERLAP_GROUPS = 512 };

/* False unless the transform is faster than the sums, as safe, and fits `room` bytes. */
bool overlap_choose(const FilterRoutine *self, const FilterPass *pass, int64_t room,
                    Overlap *overlap);

/* Fills in the twiddles and the weights' spectrum. */
bool overlap_fill_table(const FilterRoutine *self, const PassPlan *plan, char *table, Error *error);

/* How many windows at this step one pair of stretches holds. */
int64_t overlap_windows(const Overlap *overlap, int64_t step);

/* What each window costs at that step, in taps of a plain sum. */
double overlap_cost(const Overlap *overlap, int64_t step);

#endif
