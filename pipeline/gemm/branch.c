#include "pipeline/gemm/branch.h"

#include "kernels/team.h"
#include "pipeline/gemm/speed.h"

typedef struct {
    Plan base;
    GemmSchedule schedule;
    BlockQueue *queue;
    QueueWorker *worker;
} GemmBranch;

/* Whether the others would be done with all that is left before `own` had done one block more. */
static bool would_hold_up(const BlockQueue *queue, const QueueWorker *own)
{
    double blocks = (double)(queue->end - queue->next);
    double speed = 0;
    double soonest = HUGE_VAL; /* no block can be split among them */
    for (const QueueWorker *other = queue->worker; other < queue->worker + queue->workers;
         other++) {
        if (other == own || other->retired)
            continue;
        blocks += (double)other->backlog;
        speed += other->speed;
        soonest = fmin(soonest, (double)(other->backlog + 1) / other->speed);
    }
    return speed > 0 && (double)(own->backlog + 1) / own->speed > fmax(blocks / speed, soonest);
}

static int64_t take_block(void *context)
{
    GemmBranch *self = context;
    BlockQueue *queue = self->queue;
    pthread_mutex_lock(&queue->lock);
    self->worker->retired = queue->next == queue->end || would_hold_up(queue, self->worker);
    int64_t block = self->worker->retired ? -1 : queue->next++;
    self->worker->backlog += block >= 0;
    pthread_mutex_unlock(&queue->lock);
    return block;
}

static bool branch_next(Plan *plan, Tile *tile)
{
    GemmBranch *self = (GemmBranch *)plan;
    pthread_mutex_lock(&self->queue->lock);
    bool halted = self->queue->halted;
    pthread_mutex_unlock(&self->queue->lock);
    tile->turn[0] = self->schedule.emitted_block;
    return !halted && gemm_schedule_next(&self->schedule, plan, tile);
}

static void branch_computed(Plan *plan, const Tile *tile)
{
    GemmBranch *self = (GemmBranch *)plan;
    plan->part = tile->turn[0];
    const Launch *last = &tile->step.launch[tile->step.launches - 1];
    pthread_mutex_lock(&self->queue->lock);
    self->worker->backlog -= last->kind == LAUNCH_PRODUCT && last->product.completes;
    pthread_mutex_unlock(&self->queue->lock);
}

static Box branch_locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    return gemm_schedule_locate(&((const GemmBranch *)plan)->schedule, tile, outcome);
}

bool gemm_branch(const Plan *plan, const GemmSchedule *schedule, BlockQueue *queue, Engine *team,
                 Plan **branch, Error *error)
{
    static const PlanOps OPS = {
        .next = branch_next, .locate = branch_locate, .computed = branch_computed};
    *queue =
        (BlockQueue){PTHREAD_MUTEX_INITIALIZER, .end = plan->parts, .workers = team_size(team)};
    for (int i = 0; i < queue->workers; i++)
        if (!gemm_speed(schedule, team_member(team, i), &queue->worker[i].speed, error))
            return false;
    for (int i = 0; i < queue->workers; i++) {
        GemmBranch own = {*plan, *schedule, queue, &queue->worker[i]};
        own.base.ops = &OPS;
        own.schedule.take = take_block;
        own.schedule.worker = &own;
        gemm_schedule_start(&own.schedule);
        if (!own.schedule.product_waits)
            continue;
        GemmBranch *self = allocate(sizeof *self, error);
        if (!self)
            return false;
        *self = own;
        self->schedule.worker = self;
        branch[i] = &self->base;
    }
    return true;
}

void block_queue_abandon(BlockQueue *queue, bool at_once)
{
    pthread_mutex_lock(&queue->lock);
    queue->end = queue->next;
    queue->halted |= at_once;
    pthread_mutex_unlock(&queue->lock);
}
