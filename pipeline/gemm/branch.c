#include "pipeline/gemm/branch.h"

#include "kernels/team.h"
#include "pipeline/gemm/speed.h"

typedef struct {
    Plan base;
    GemmSchedule schedule;
    BlockDeck *deck;
    Drawer *drawer;
} GemmBranch;

/* Whether the others would be done with all that is left before `own` had done one block more. */
static bool would_hold_up(const BlockDeck *deck, const Drawer *own)
{
    double blocks = (double)(deck->end - deck->next);
    double speed = 0;
    double soonest = HUGE_VAL; /* no block can be split among them */
    for (const Drawer *other = deck->drawer; other < deck->drawer + deck->drawers; other++) {
        if (other == own || other->retired)
            continue;
        blocks += (double)other->backlog;
        speed += other->speed;
        soonest = fmin(soonest, (double)(other->backlog + 1) / other->speed);
    }
    return speed > 0 && (double)(own->backlog + 1) / own->speed > fmax(blocks / speed, soonest);
}

static int64_t draw_block(void *context)
{
    GemmBranch *self = context;
    BlockDeck *deck = self->deck;
    pthread_mutex_lock(&deck->lock);
    self->drawer->retired = deck->next == deck->end || would_hold_up(deck, self->drawer);
    int64_t block = self->drawer->retired ? -1 : deck->next++;
    self->drawer->backlog += block >= 0;
    pthread_mutex_unlock(&deck->lock);
    return block;
}

static bool branch_next(Plan *plan, Tile *tile)
{
    GemmBranch *self = (GemmBranch *)plan;
    pthread_mutex_lock(&self->deck->lock);
    bool halted = self->deck->halted;
    pthread_mutex_unlock(&self->deck->lock);
    tile->turn[0] = self->schedule.emitted_block;
    return !halted && gemm_schedule_next(&self->schedule, plan, tile);
}

static void branch_computed(Plan *plan, const Tile *tile)
{
    GemmBranch *self = (GemmBranch *)plan;
    plan->part = tile->turn[0];
    pthread_mutex_lock(&self->deck->lock);
    self->drawer->backlog -= tile->step.has_product && tile->step.product.completes;
    pthread_mutex_unlock(&self->deck->lock);
}

bool gemm_branch(const Plan *plan, const GemmSchedule *schedule, BlockDeck *deck, Engine *team,
                 Plan **branch, Error *error)
{
    static const PlanOps OPS = {.next = branch_next, .computed = branch_computed};
    *deck = (BlockDeck){PTHREAD_MUTEX_INITIALIZER, .end = plan->parts, .drawers = team_size(team)};
    for (int i = 0; i < deck->drawers; i++)
        if (!gemm_speed(schedule, team_member(team, i), &deck->drawer[i].speed, error))
            return false;
    for (int i = 0; i < deck->drawers; i++) {
        GemmBranch own = {*plan, *schedule, deck, &deck->drawer[i]};
        own.base.ops = &OPS;
        own.schedule.draw = draw_block;
        own.schedule.drawer = &own;
        gemm_schedule_start(&own.schedule);
        if (!own.schedule.has_product)
            continue;
        GemmBranch *self = allocate(sizeof *self, error);
        if (!self)
            return false;
        *self = own;
        self->schedule.drawer = self;
        branch[i] = &self->base;
    }
    return true;
}

void block_deck_abandon(BlockDeck *deck, bool at_once)
{
    pthread_mutex_lock(&deck->lock);
    deck->end = deck->next;
    deck->halted |= at_once;
    pthread_mutex_unlock(&deck->lock);
}
