/* Chooses the method for each pass of a filter, and lays the passes out on a block. */
#include "kernels/filter/routine.h"

#include "core/element.h"
#include "core/index_map.h"
#include "core/sizes.h"
#include "kernels/filter/loops.h"
#include "kernels/filter/overlap.h"
#include "kernels/host/vector_unit.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_PADDED (INT64_C(1) << 40)

Level filter_next_level(int64_t done, int64_t size)
{
    if (done == 1) {
        while (size >= 2 * LEVEL_PARTS)
            size /= LEVEL_PARTS;
        return (Level){1, size, 0, size};
    }
    while (size / LEVEL_PARTS > done)
        size /= LEVEL_PARTS;
    return (Level){done, LEVEL_PARTS, size % LEVEL_PARTS, size};
}

bool filter_is_small_square(const Filter *filter)
{
    const FilterPass *pass = filter->pass;
    if (filter->kind != FILTER_RANK || pass->position || __builtin_popcount(pass->axes) != 2)
        return false;
    return (pass->taps == 9 || pass->taps == 25) && filter->rank == pass->taps / 2 &&
           filter->window[31 - __builtin_clz(pass->axes)].step == 1;
}

static WindowSpan idle_span(int64_t count)
{
    return (WindowSpan){count, .size = 1, .step = 1, .held = count, .extent = count};
}

bool filter_pass_fits(const Filter *filter, const FilterPass *pass)
{
    int spans = 1;
    bool has_gap = false;
    for (int axis = 0; axis < filter->shape.rank; axis++) {
        bool is_filtered = pass->axes >> axis & 1;
        spans += is_filtered ? 1 + has_gap : 0;
        has_gap = !is_filtered;
    }
    return spans <= MOST_SPANS;
}

/* Of pass number `number`, in making that box of the result from that box of the input. */
static PassLayout filter_layout(const FilterRoutine *self, int number, const Box *output,
                                const Box *input)
{
    const Filter *filter = self->filter;
    uint32_t done = 0;
    for (int i = 0; i < number; i++)
        done |= filter->pass[i].axes;
    PassLayout layout = {0};
    int64_t idle = 1;
    for (int axis = 0; axis < filter->shape.rank; axis++) {
        const Window *window = &filter->window[axis];
        if (!(filter->pass[number].axes >> axis & 1)) {
            idle *= (done >> axis & 1 ? output : input)->size.dim[axis];
            continue;
        }
        if (idle > 1)
            layout.span[layout.spans++] = idle_span(idle);
        idle = 1;
        layout.span[layout.spans++] =
            (WindowSpan){output->size.dim[axis], window->first + output->start[axis] * window->step,
                         window->size,           window->step,
                         input->start[axis],     input->size.dim[axis],
                         window->extent,         window->mode};
    }
    if (layout.spans == 0)
        layout.span[layout.spans++] = idle_span(1);
    layout.span[layout.spans++] = idle_span(idle * self->parts);
    return layout;
}

int64_t layout_results(const PassLayout *layout)
{
    int64_t results = 1;
    for (int axis = 0; axis < layout->spans; axis++)
        results *= layout->span[axis].count;
    return results;
}

int64_t layout_padded(const PassLayout *layout)
{
    double elements = 1;
    for (int axis = 0; axis < layout->spans; axis++)
        elements *= (double)span_length(layout->span[axis]);
    return (int64_t)fmin(elements, (double)MOST_PADDED);
}

/* The workspace starts with up to two places for what lies between the passes. */
static int64_t between_bytes(const FilterRoutine *self, const Box *output, const Box *input)
{
    int64_t most = 0;
    for (int number = 0; number < self->filter->passes - 1; number++) {
        PassLayout layout = filter_layout(self, number, output, input);
        most = max64(most, layout_results(&layout));
    }
    return round_up(most * self->size, WORKSPACE_ALIGNMENT);
}

PassLaunch filter_pass_launch(const FilterRoutine *self, int number, const RoutineLaunch *launch)
{
    const Box *output = &launch->array[FILTER_OUTPUT].box;
    const Box *input = &launch->array[FILTER_INPUT].box;
    int last = self->filter->passes - 1;
    int64_t between = between_bytes(self, output, input);
    PassArray earlier = {FILTER_WORKSPACE, (number + 1) % 2 * between};
    PassArray own = {FILTER_WORKSPACE, number % 2 * between};
    return (PassLaunch){&self->plan[number],
                        filter_layout(self, number, output, input),
                        number == 0 ? (PassArray){FILTER_INPUT, 0} : earlier,
                        number == last ? (PassArray){FILTER_OUTPUT, 0} : own,
                        {FILTER_WORKSPACE, min64(last, 2) * between}};
}

int64_t filter_workspace(const Routine *routine, const Shape *output, const Shape *input,
                         bool on_device)
{
    const FilterRoutine *self = (const FilterRoutine *)routine;
    RoutineLaunch launch = {0};
    launch.array[FILTER_OUTPUT].box.size = *output;
    launch.array[FILTER_INPUT].box.size = *input;
    int64_t most = 0;
    for (int number = 0; number < self->filter->passes; number++) {
        PassLaunch pass = filter_pass_launch(self, number, &launch);
        /* The kernels count in 32 bits. */
        if (layout_padded(&pass.layout) > INT32_MAX)
            return UNFIT_BYTES;
        int64_t own = (on_device ? device_pass_workspace : host_pass_workspace)(self, pass.plan,
                                                                                &pass.layout);
        most = max64(most, pass.workspace.offset + own);
    }
    return most;
}

static int64_t step_of(const FilterRoutine *self, const PassPlan *plan)
{
    return self->filter->window[__builtin_ctz(plan->pass->axes)].step;
}

int64_t filter_granule(const Routine *routine, int axis)
{
    const FilterRoutine *self = (const FilterRoutine *)routine;
    for (const PassPlan *plan = self->plan; plan < self->plan + self->filter->passes; plan++)
        if (plan->method == METHOD_OVERLAP && plan->pass->axes >> axis & 1)
            return overlap_windows(&plan->overlap, step_of(self, plan));
    return 1;
}

double filter_host_seconds(const Routine *routine)
{
    /* Of one vector instruction on one byte, and of the copies around a pass. */
    const double step_seconds = 8e-12;
    enum { COPY_STEPS = 8, BISECTION_ROUNDS = 24, STEPS_PER_LEVEL = 8 };
    const FilterRoutine *self = (const FilterRoutine *)routine;
    double steps = 0;
    for (const PassPlan *plan = self->plan; plan < self->plan + self->filter->passes; plan++) {
        double taps = (double)plan->pass->taps;
        const double own[] = {[METHOD_TAPS] = taps,
                              [METHOD_LEVELS] = STEPS_PER_LEVEL * log(taps) / log(LEVEL_PARTS),
                              [METHOD_NETWORK] = (filter_is_small_square(self->filter) ? 0.7 : 2) *
                                                 self->network.comparators,
                              [METHOD_BISECTION] = taps * BISECTION_ROUNDS};
        steps += COPY_STEPS + (plan->method == METHOD_OVERLAP
                                   ? overlap_cost(&plan->overlap, step_of(self, plan))
                                   : own[plan->method]);
    }
    return steps * step_seconds * self->size * self->parts;
}

Method filter_last_method(const FilterRoutine *self)
{
    Method last = METHOD_TAPS;
    for (int i = 0; i < self->filter->passes; i++)
        last = self->plan[i].method > last ? self->plan[i].method : last;
    return last;
}

static Method choose_method(const FilterRoutine *self, const FilterPass *pass)
{
    FilterKind kind = self->filter->kind;
    if (kind == FILTER_RANK)
        return pass->taps <= MOST_WIRES ? METHOD_NETWORK : METHOD_BISECTION;
    bool is_box = kind != FILTER_WEIGH && !pass->position && __builtin_popcount(pass->axes) == 1;
    return is_box && pass->taps > MOST_BOX_TAPS ? METHOD_LEVELS : METHOD_TAPS;
}

static int64_t reserve(Routine *routine, int64_t bytes)
{
    int64_t start = routine->table_bytes;
    routine->table_bytes += round_up(bytes, WORKSPACE_ALIGNMENT);
    return start;
}

static void plan_pass(FilterRoutine *self, PassPlan *plan, const FilterPass *pass, int64_t room)
{
    *plan = (PassPlan){pass, choose_method(self, pass), .positions = NOT_IN_TABLE,
                       .weights = NOT_IN_TABLE};
    if (overlap_choose(self, pass, room, &plan->overlap)) {
        plan->method = METHOD_OVERLAP;
        plan->twiddles = reserve(&self->base, twiddle_place(plan->overlap.points, 0) * self->size);
        plan->spectrum = reserve(&self->base, 2 * plan->overlap.points * self->size);
    }
    if (pass->position)
        plan->positions = reserve(&self->base, pass->taps * (int64_t)sizeof *pass->position);
    if (pass->weight)
        plan->weights = reserve(&self->base, pass->taps * self->size);
    if (plan->method == METHOD_NETWORK)
        network_init(&self->network, (int)pass->taps, (int)self->filter->rank);
}

static Number real_number(double value)
{
    return (Number){.is_float = true, .real = value};
}

void filter_store_real(const FilterRoutine *self, char *array, int64_t index, double value)
{
    if (self->dtype == DTYPE_FLOAT32)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}

static bool fill_table(const FilterRoutine *self, const PassPlan *plan, char *table, Error *error)
{
    const FilterPass *pass = plan->pass;
    if (pass->position)
        memcpy(table + plan->positions, pass->position,
               (size_t)pass->taps * sizeof *pass->position);
    for (int64_t tap = 0; pass->weight && tap < pass->taps; tap++)
        filter_store_real(self, table + plan->weights, tap, pass->weight[tap]);
    return plan->method != METHOD_OVERLAP || overlap_fill_table(self, plan, table, error);
}

static void describe_elements(FilterRoutine *self)
{
    const Filter *filter = self->filter;
    double constant = filter->constant;
    if (dtype_is_float(self->dtype)) {
        element_store(self->constant, self->dtype, real_number(constant));
        element_store(&self->coding.infinity, self->dtype, real_number(HUGE_VAL));
    } else {
        constant = fmax(constant, (double)dtype_min(self->dtype));
        self->constant[0] = constant < 0 ? (uint64_t)(int64_t)constant : dtype_max(self->dtype);
        if (constant >= 0 && constant < (double)dtype_max(self->dtype))
            self->constant[0] = (uint64_t)constant;
    }
    self->constant[1] = self->parts == 1 ? self->constant[0] : 0;
    if (dtype_kind(self->dtype) == 'u')
        self->coding.flip = UINT64_C(1) << (8 * self->size - 1);
    if (filter->kind == FILTER_MINIMUM)
        self->coding.flip = ~self->coding.flip;
}

static void write_notes(FilterRoutine *self)
{
    static const char *const KINDS[] = {"weighted sum", "mean", "minimum", "maximum", "selection"};
    static const char *const METHODS[] = {"", " in levels", " by a network", " by bisection",
                                          " through the FFT"};
    char *notes = self->base.notes;
    snprintf(notes, sizeof self->base.notes, "%s of", KINDS[self->filter->kind]);
    for (int i = 0; i < self->filter->passes; i++) {
        size_t used = strlen(notes);
        snprintf(notes + used, sizeof self->base.notes - used, "%s %" PRId64 " taps%s",
                 i ? " and" : "", self->plan[i].pass->taps, METHODS[self->plan[i].method]);
    }
}

const Routine *filter_routine(const Filter *filter, DType dtype, int64_t room, Arena *arena,
                              Error *error)
{
    static const RoutineOps OPS = {filter_run, filter_build, filter_queue, filter_trial,
                                   filter_workspace};
    static const FilterLoops *const LOOPS[VECTOR_UNITS] = {PORTABLE_FILTER_LOOPS, AVX2_FILTER_LOOPS,
                                                           AVX512_FILTER_LOOPS};
    FilterRoutine *self = arena_allocate(arena, sizeof *self, error);
    if (!self)
        return NULL;
    self->base.ops = &OPS;
    self->filter = filter;
    self->dtype = dtype_part(dtype);
    self->size = dtype_size(self->dtype);
    self->parts = dtype_size(dtype) / self->size;
    bool is_linear = filter->kind <= FILTER_MEAN;
    bool is_single = is_linear && self->dtype == DTYPE_FLOAT32;
    self->base.needs =
        (Features){.float64 = is_linear && !is_single,
                   .float32_subnormals = is_single,
                   .float32_exact_rounding = is_single && filter->kind == FILTER_MEAN};
    self->loops = &LOOPS[vector_unit()][is_linear ? LOOPS_OF_FLOAT32 + self->base.needs.float64
                                                  : __builtin_ctz((unsigned)self->size)];
    describe_elements(self);
    for (int i = 0; i < filter->passes; i++)
        plan_pass(self, &self->plan[i], &filter->pass[i], room);
    /* Some drivers refuse a kernel argument without a buffer. */
    reserve(&self->base, 1);
    char *table = arena_allocate(arena, (size_t)self->base.table_bytes, error);
    for (int i = 0; table && i < filter->passes; i++)
        if (!fill_table(self, &self->plan[i], table, error))
            return NULL;
    self->base.table = table;
    write_notes(self);
    self->base.variant = (uint64_t)self->dtype << 8 | filter->kind << 4 | filter_last_method(self);
    return table ? &self->base : NULL;
}
