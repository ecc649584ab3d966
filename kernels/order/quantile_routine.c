#include "kernels/order/quantile_routine.h"

#include "core/sizes.h"
#include "kernels/order/select.h"

/* A panel is searched once for each fraction, and costs as much for few lines as for many. */
enum { MOST_PANEL_FRACTIONS = 8, FEWEST_PANEL_LINES = PANEL_LINES / 2 };

/* One group of a block's lines. */
typedef struct {
    const QuantileRoutine *routine;
    int64_t lines, inner, group;
    Lines members;
    void *results, *workspace;
} Task;

static int64_t count_lines(const QuantileRoutine *self, const Shape *block)
{
    return shape_depth(block, self->outer_axes | self->inner_axes);
}

static bool uses_panels(const QuantileRoutine *self, int64_t lines)
{
    return lines >= FEWEST_PANEL_LINES && self->longest_group <= LONGEST_PANEL &&
           self->quantiles.fractions <= MOST_PANEL_FRACTIONS;
}

static int64_t line_start(const Task *task, int64_t line)
{
    return line / task->inner * task->routine->length * task->inner + line % task->inner;
}

/* Of its first fraction. */
static int64_t result_place(const Task *task, int64_t line)
{
    return (line / task->inner * task->routine->groups + task->group) * task->inner +
           line % task->inner;
}

static void select_line(const Task *task, int64_t line)
{
    const Quantiles *quantiles = &task->routine->quantiles;
    int64_t *rank = task->workspace;
    u64 *key = (u64 *)(rank + 2 * quantiles->fractions);
    Lines own = task->members;
    own.data = (const char *)own.data + line_start(task, line) * (int64_t)own.rule.bytes;
    int64_t count = quantiles_count(quantiles, own.length, quantiles->loops->load_line(&own, key));
    select_ranks(key, own.length, rank, quantiles_ranks(quantiles, count, rank));
    int64_t place = result_place(task, line);
    for (int64_t i = 0; i < quantiles->fractions; i++) {
        Position at = quantile_position(quantiles->fraction[i], count);
        double value = count == 0 ? (double)NAN
                                  : quantiles_value(quantiles, key[at.rank],
                                                    key[at.rank + (at.weight > 0)], at.weight);
        quantiles_store(quantiles, task->results, place + i * task->lines * task->routine->groups,
                        value);
    }
}

/* A panel's spare lines repeat its last. */
static void place_panel(const Task *task, int64_t first, int64_t *start, int64_t *place)
{
    start[0] = line_start(task, first);
    place[0] = result_place(task, first);
    int64_t column = first % task->inner;
    for (int j = 1; j < PANEL_LINES; j++) {
        bool moves = first + j < task->lines;
        bool wraps = moves && ++column == task->inner;
        column = wraps ? 0 : column;
        start[j] = start[j - 1] + moves + (wraps ? (task->routine->length - 1) * task->inner : 0);
        place[j] = place[j - 1] + moves + (wraps ? (task->routine->groups - 1) * task->inner : 0);
    }
}

static void search_panel(const Task *task, int64_t first)
{
    const Quantiles *quantiles = &task->routine->quantiles;
    int64_t length = task->members.length;
    int64_t start[PANEL_LINES];
    int64_t place[PANEL_LINES];
    int16_t nans[PANEL_LINES];
    place_panel(task, first, start, place);
    quantiles->loops->load_panel(&task->members, start, task->workspace, nans);
    for (int64_t i = 0; i < quantiles->fractions; i++) {
        int16_t rank[PANEL_LINES];
        double weight[PANEL_LINES];
        u64 key[PANEL_LINES];
        u64 next[PANEL_LINES];
        bool needs_next = false;
        for (int j = 0; j < PANEL_LINES; j++) {
            Position at = quantile_position(quantiles->fraction[i], max64(length - nans[j], 1));
            rank[j] = (int16_t)at.rank;
            weight[j] = at.weight;
            needs_next |= at.weight > 0;
        }
        quantiles->loops->search_panel(task->workspace, (int)length, rank, key,
                                       needs_next ? next : NULL);
        for (int j = 0; j < PANEL_LINES; j++) {
            double value =
                quantiles_count(quantiles, length, nans[j]) == 0
                    ? (double)NAN
                    : quantiles_value(quantiles, key[j], needs_next ? next[j] : 0, weight[j]);
            quantiles_store(quantiles, task->results,
                            place[j] + i * task->lines * task->routine->groups, value);
        }
    }
}

static void run(const Routine *routine, const RoutineLaunch *launch, void *const *data)
{
    const QuantileRoutine *self = (const QuantileRoutine *)routine;
    const Shape *block = &launch->array[QUANTILE_BLOCK].box.size;
    Task task = {self, count_lines(self, block), shape_depth(block, self->inner_axes),
                 .results = data[QUANTILE_RESULTS], .workspace = data[QUANTILE_WORKSPACE]};
    bool has_panels = uses_panels(self, task.lines);
    for (int64_t line = 0; line < task.lines; line += has_panels ? PANEL_LINES : 1) {
        for (task.group = 0; task.group < self->groups; task.group++) {
            const int32_t *start = &self->start[task.group];
            task.members = (Lines){data[QUANTILE_BLOCK], self->quantiles.rule, start[1] - start[0],
                                   task.inner, self->member ? self->member + start[0] : NULL};
            (has_panels ? search_panel : select_line)(&task, line);
        }
    }
}

const RoutineOps QUANTILE_ROUTINE = {run, quantile_build, quantile_queue, quantile_trial,
                                     quantile_workspace};

int64_t quantile_workspace(const Routine *routine, const Shape *output, const Shape *input,
                           bool on_device)
{
    (void)output;
    const QuantileRoutine *self = (const QuantileRoutine *)routine;
    int64_t line = (self->longest_group + 2 * self->quantiles.fractions) * (int64_t)sizeof(u64);
    int64_t panel = self->longest_group * panel_planes((int)self->quantiles.rule.bytes) *
                    (int64_t)sizeof(PanelRow);
    if (on_device)
        return quantile_device_workspace(self, count_lines(self, input));
    return max64(line, uses_panels(self, count_lines(self, input)) ? panel : 0);
}
