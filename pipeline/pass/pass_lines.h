/* The part of a pass's plan that is about its spanning terms: where their lines lie, and
 * the launches that fill and work on them. `group` is the number of such a term's group. */
#ifndef PIPELINE_PASS_PASS_LINES_H
#define PIPELINE_PASS_PASS_LINES_H

#include "pipeline/pass/pass_plan.h"

/* The bytes of all lines, in and out, in a tile of this size. */
int64_t lines_bytes(const PassCode *code, const Shape *tile);

/* Makes room at the end of BUFFER_SCRATCH, once the largest tile has its reads. */
void lines_place(PassPlan *self, int group, const Tile *largest);

/* Lists the kernels in the plan's work, once its tiles and resident inputs are settled. */
void lines_add_work(PassPlan *self, const Budget *budget);

/* The part of the term's argument that a tile loads. */
Box lines_loaded(const Pass *pass, int group, const Box *region);

void lines_add_launches(const PassPlan *self, int group, Tile *tile);

/* The kernel's output. */
View lines_result(const PassPlan *self, int group, const Box *region);

#endif
