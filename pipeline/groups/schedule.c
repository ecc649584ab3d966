#include "core/sizes.h"
#include "pipeline/groups/walk.h"

#include <stdlib.h>

enum { NO_ROW = -1, CLOSED = -1 };

static int compare_steps(const void *first, const void *second)
{
    const ScheduledStep *a = first;
    const ScheduledStep *b = second;
    if (a->lowest != b->lowest)
        return a->lowest < b->lowest ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static void sort_steps(GroupSchedule *self, const int32_t *label)
{
    for (ScheduledStep *step = self->step; step < self->step + self->steps; step++) {
        step->lowest = INT64_MAX;
        for (int64_t i = step->start; i < step->start + step->length; i++)
            step->lowest = label[i] < 0 ? step->lowest : min64(step->lowest, label[i]);
    }
    qsort(self->step, (size_t)self->steps, sizeof *self->step, compare_steps);
}

/* Rehearses the steps. Rows are used again in the order in which their groups closed. */
static void assign_rows(GroupSchedule *self, const GroupJob *job, int64_t *last_step)
{
    const int32_t *label = job->known;
    int64_t closed = 0;
    int64_t reused = 0;
    for (int64_t number = 0; number < self->steps; number++) {
        ScheduledStep *step = &self->step[number];
        const int32_t *end = label + step->start + step->length;
        for (const int32_t *own = label + step->start; own < end; own++)
            if (*own >= 0 && self->row[*own] == NO_ROW)
                self->row[*own] =
                    reused < closed ? self->row[self->closing[reused++]] : (int32_t)self->rows++;
        for (const int32_t *own = label + step->start; own < end; own++) {
            if (*own >= 0 && last_step[*own] == number) {
                last_step[*own] = CLOSED;
                self->closing[closed++] = *own;
            }
        }
        step->closed = closed;
    }
    /* Empty groups come last, when every row is clear. */
    for (int32_t group = 0; group < job->groups; group++) {
        if (self->row[group] == NO_ROW) {
            self->row[group] = 0;
            self->closing[closed++] = group;
        }
    }
    self->step[self->steps - 1].closed = closed;
    self->rows = max64(self->rows, 1);
}

bool group_schedule_open(GroupSchedule *schedule, const GroupJob *job, ScheduledStep *step,
                         int64_t steps, bool sorts, Error *error)
{
    size_t groups = (size_t)job->groups;
    *schedule = (GroupSchedule){steps, step, allocate(2 * groups * sizeof(int32_t), error),
                                .is_sorted = sorts};
    int64_t *last_step = schedule->row ? allocate(groups * sizeof *last_step, error) : NULL;
    if (!last_step)
        return false;
    schedule->closing = schedule->row + groups;
    for (size_t group = 0; group < groups; group++)
        schedule->row[group] = NO_ROW;
    if (sorts)
        sort_steps(schedule, job->known);
    for (int64_t number = 0; number < steps; number++)
        for (int64_t i = step[number].start; i < step[number].start + step[number].length; i++)
            if (job->known[i] >= 0)
                last_step[job->known[i]] = number;
    assign_rows(schedule, job, last_step);
    free(last_step);
    return true;
}

void group_schedule_close(GroupSchedule *schedule)
{
    free(schedule->step);
    free(schedule->row);
    *schedule = (GroupSchedule){0};
}
