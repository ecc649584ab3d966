#include "pipeline/top_k/sieving_plan.h"

#include "pipeline/gemm/search.h"

#include <stddef.h>
#include <stdio.h>

/* A product's pieces cost no transfer, so larger ones only spare launches. */
enum { PRODUCT_PIECE_FACTOR = 4 };

static void adopt_inner(SievingPlan *self)
{
    self->base = *self->inner;
    self->base.ops = &self->ops;
}

static void add_sieve(SievingPlan *self)
{
    Plan *plan = &self->base;
    Work *work = &plan->work;
    for (int i = 0; i < work->routines; i++)
        self->routine[i] = work->routine[i];
    self->routine[work->routines++] = &self->sink->sieve.base;
    work->routine = self->routine;
    plan->most_launches++;
    plan->slot.output_bytes = sieve_output_bytes(plan->slot.output_bytes);
    size_t used = strlen(plan->notes);
    snprintf(plan->notes + used, sizeof plan->notes - used, "; sieved on the device");
}

static bool arrange_search(SievingPlan *self, Budget budget)
{
    budget.chunk_bytes *= PRODUCT_PIECE_FACTOR;
    if (!self->search || !gemm_search_arrange(self->search, &budget))
        return false;
    self->inner = self->search;
    self->ops.estimate = NULL;
    adopt_inner(self);
    self->sink->gets = GETS_BEST;
    return true;
}

static bool arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    SievingPlan *self = (SievingPlan *)plan;
    if (arrange_search(self, *budget))
        return true;
    Plan *inner = self->inner;
    const Sieve *sieve = &self->sink->sieve;
    bool sieves =
        budget->on_device && sieve->k <= MOST_SIEVED && sieve_survivors(sieve, &sink->shape) > 0;
    Budget own = *budget;
    if (sieves) {
        own.largest_tile -= own.largest_tile / (SIEVE_GAIN + 1);
        own.chunk_bytes *= inner->work.has_products ? PRODUCT_PIECE_FACTOR : 1;
    }
    if (!inner->ops->arrange(inner, sink, &own, error))
        return false;
    adopt_inner(self);
    sieves &= !plan->wants_seekable_sink && plan->most_launches < MAX_LAUNCHES &&
              plan->work.routines < MAX_ROUTINES;
    self->sink->gets = sieves ? GETS_SURVIVORS : GETS_ELEMENTS;
    if (sieves)
        add_sieve(self);
    return true;
}

static bool next(Plan *plan, Tile *tile)
{
    Plan *inner = ((SievingPlan *)plan)->inner;
    return inner->ops->next(inner, tile);
}

static bool complete(const Plan *plan, Tile *tile, Error *error)
{
    const SievingPlan *self = (const SievingPlan *)plan;
    const Plan *inner = self->inner;
    if (inner->ops->complete && !inner->ops->complete(inner, tile, error))
        return false;
    if (self->sink->gets == GETS_SURVIVORS && tile->step.output_bytes > 0)
        sieve_step(&self->sink->sieve, inner->work.routines, &tile->box.size, &tile->step);
    return true;
}

static Box locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    const Plan *inner = ((const SievingPlan *)plan)->inner;
    return inner->ops->locate(inner, tile, outcome);
}

static bool estimate(const Plan *plan, Engine *device, double *seconds, Error *error)
{
    const Plan *inner = ((const SievingPlan *)plan)->inner;
    return inner->ops->estimate(inner, device, seconds, error);
}

static Plan *wrap(PlanWrapper *wrapper, Plan *inner)
{
    SievingPlan *self = (SievingPlan *)((char *)wrapper - offsetof(SievingPlan, wrapper));
    self->inner = inner;
    self->ops = (PlanOps){arrange, next, complete, .locate = inner->ops->locate ? locate : NULL,
                          .estimate = inner->ops->estimate ? estimate : NULL};
    adopt_inner(self);
    return &self->base;
}

PlanWrapper *sieving_plan_init(SievingPlan *plan, SelectingSink *sink, Plan *search)
{
    plan->sink = sink;
    plan->search = search;
    plan->wrapper = (PlanWrapper){&sink->base, wrap};
    return &plan->wrapper;
}
