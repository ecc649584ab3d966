/* A filter's routine on a device. The kernels are in cl/filter.cl. */
#include "core/sizes.h"
#include "kernels/filter/overlap.h"
#include "kernels/opencl/routine.h"

extern const char cl_filter_layout[], cl_filter_keys[], cl_filter[], cl_filter_fft_steps[],
    cl_filter_fft[];

enum { PAD, WIDEN, APPLY, FIND_PEAKS, LOAD_POINTS, RUN_STAGE, RUN_LEAVES, STORE_RESULTS };
enum { GROUP_ITEMS = 128, RESULTS_PER_ITEM = 4, RANKS_PER_ITEM = 8, WARP_ITEMS = 32 };

/* The workspace of a pass has the taps' offsets, and then buffers of one size. The first of those
 * is for the padded block. */
typedef struct {
    const FilterRoutine *routine;
    const DeviceCall *call;
    PassLaunch launch;
    cl_mem work;
    int64_t offsets, buffer[3]; /* bytes into that */
    uint32_t taps;
} DevicePass;

static int64_t results_per_item(const FilterRoutine *self)
{
    Method method = self->plan->method;
    return method == METHOD_NETWORK     ? 1
           : method == METHOD_BISECTION ? RANKS_PER_ITEM
                                        : RESULTS_PER_ITEM;
}

/* From one result of a work-item to its next. Ranks want windows that overlap, while neighbouring
 * work-items still read neighbouring elements. */
static int64_t results_apart(const PassPlan *plan, const PassLayout *layout)
{
    if (plan->method != METHOD_BISECTION)
        return GROUP_ITEMS;
    int64_t row = 1;
    for (int64_t axis = layout->spans - 1, inner = 1; axis >= 0 && row < WARP_ITEMS; axis--) {
        row = layout->span[axis].size > 1 ? inner : row;
        inner *= layout->span[axis].count;
    }
    return round_up(WARP_ITEMS, row);
}

static void write_network(const Network *network, Text *source)
{
    text_add(source, "#define NETWORK");
    for (int wire = 0; wire < network->wires; wire++)
        text_printf(source, " LOAD(%d)", wire);
    for (int i = 0; i < network->comparators; i++)
        text_printf(source, " ORDER(%d, %d)", network->comparator[i].low,
                    network->comparator[i].high);
    text_printf(source, " TAKE(%d)\n", network->rank);
}

static void write_overlap(const FilterRoutine *self, Text *source)
{
    const char *bits = self->dtype == DTYPE_FLOAT32 ? "int" : "long";
    text_printf(source,
                "#define BITS %s\n#define MAGNITUDE(a) (as_%s(a) & (BITS)(~0UL >> %d))\n"
                "#define GLOBAL global\n#define NAMED(name) name\n%s%s",
                bits, bits, 65 - 8 * self->size, cl_filter_fft_steps, cl_filter_fft);
}

bool filter_build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    const char *names[] = {"pad",       "widen",      "apply",         "find_peaks", "load_points",
                           "run_stage", "run_leaves", "store_results", NULL};
    static const char *const KEYS[] = {"char", "short", "int", "long"};
    static const char *const WORK[] = {"WEIGHS", "ADDS", "MAXIMISES", "MAXIMISES", "BISECTS"};
    const FilterRoutine *self = (const FilterRoutine *)routine;
    FilterKind kind = self->filter->kind;
    Text source = {0};
    text_printf(&source, "%s#define EACH %d\n#define TAPS_PER_SUM %d\n", cl_filter_layout,
                (int)results_per_item(self), TAPS_PER_SUM);
    if (kind <= FILTER_MEAN)
        text_printf(&source, "#define ELEMENT f%d\n", 8 * self->size);
    else
        text_printf(
            &source,
            "#define ELEMENT %s\n#define UNSIGNED u%d\n#define GREATEST ((ELEMENT)(~0UL >> %d))\n"
            "#define HAS_NANS %d\n#define NAMED(name) name\n%s",
            KEYS[__builtin_ctz((unsigned)self->size)], 8 * self->size, 65 - 8 * self->size,
            kind == FILTER_RANK && self->coding.infinity, cl_filter_keys);
    if (self->plan->method == METHOD_NETWORK)
        write_network(&self->network, &source);
    else
        text_printf(&source, "#define %s\n", WORK[kind]);
    text_add(&source, cl_filter);
    if (filter_last_method(self) == METHOD_OVERLAP)
        write_overlap(self, &source);
    else
        names[FIND_PEAKS] = NULL;
    return device_routine_build(device, &source, names, GROUP_ITEMS, error);
}

static int64_t taps_of(const PassPlan *plan)
{
    return plan->method == METHOD_LEVELS || plan->method == METHOD_OVERLAP ? 1 : plan->pass->taps;
}

static int64_t offsets_bytes(const PassPlan *plan)
{
    return round_up(taps_of(plan) * (int64_t)sizeof(uint32_t), WORKSPACE_ALIGNMENT);
}

static int64_t buffer_bytes(const FilterRoutine *self, const PassLayout *layout)
{
    return round_up(layout_padded(layout) * self->size, WORKSPACE_ALIGNMENT);
}

static int64_t count_pairs(const PassPlan *plan, const PassLayout *layout)
{
    WindowSpan line = layout->span[layout->spans - 2];
    return layout_results(layout) / line.count *
           ((line.count - 1) * line.step / (2 * plan->overlap.hop) + 1);
}

int64_t device_pass_workspace(const FilterRoutine *self, const PassPlan *plan,
                              const PassLayout *layout)
{
    int64_t bytes =
        offsets_bytes(plan) + (plan->method == METHOD_LEVELS ? 3 : 1) * buffer_bytes(self, layout);
    if (plan->method != METHOD_OVERLAP)
        return bytes;
    int64_t elements = count_pairs(plan, layout) * 2 * (plan->overlap.points + MOST_OVERLAP_GROUPS);
    return elements > INT32_MAX ? UNFIT_BYTES : bytes + elements * self->size;
}

static bool launch(const DevicePass *self, int kernel, int64_t items, const Argument *arguments,
                   Error *error)
{
    bool is_followed = kernel != APPLY && kernel != STORE_RESULTS;
    return device_call_queue(self->call, kernel, items, is_followed, arguments, error);
}

static bool pad(const DevicePass *self, Error *error)
{
    const FilterRoutine *routine = self->routine;
    const DeviceCall *call = self->call;
    PassArray input = self->launch.input;
    input.offset += call->offset[input.array];
    uint32_t count = (uint32_t)layout_padded(&self->launch.layout);
    return launch(self, PAD, count,
                  (Argument[]){BUFFER_ARGUMENT(self->work),
                               ARGUMENT(self->buffer[0]),
                               BUFFER_ARGUMENT(call->buffer[input.array]),
                               ARGUMENT(input.offset),
                               ARGUMENT(self->offsets),
                               BUFFER_ARGUMENT(call->device->table),
                               ARGUMENT(self->launch.plan->positions),
                               ARGUMENT(self->taps),
                               ARGUMENT(count),
                               ARGUMENT(self->launch.layout),
                               ARGUMENT(routine->coding),
                               {(size_t)routine->size, &routine->constant[0]},
                               {(size_t)routine->size, &routine->constant[1]},
                               {0}},
                  error);
}

/* Moves `from` on to the buffer that has the last level. */
static bool build_levels(const DevicePass *self, int64_t *from, Error *error)
{
    const PassLayout *layout = &self->launch.layout;
    int64_t size = self->launch.plan->pass->taps;
    uint32_t width = (uint32_t)layout->span[layout->spans - 1].count;
    for (int64_t done = 1; done < size;) {
        Level level = filter_next_level(done, size);
        done = level.size;
        int64_t to = self->buffer[*from == self->buffer[1] ? 2 : 1];
        uint32_t count = (uint32_t)(layout_padded(layout) - (done - 1) * width);
        uint32_t shape[] = {(uint32_t)level.part_size, (uint32_t)level.parts,
                            (uint32_t)level.singles};
        if (!launch(self, WIDEN, count,
                    (Argument[]){BUFFER_ARGUMENT(self->work),
                                 ARGUMENT(to),
                                 ARGUMENT(*from),
                                 ARGUMENT(self->buffer[0]),
                                 ARGUMENT(count),
                                 ARGUMENT(width),
                                 ARGUMENT(shape[0]),
                                 ARGUMENT(shape[1]),
                                 ARGUMENT(shape[2]),
                                 {0}},
                    error))
            return false;
        *from = to;
    }
    return true;
}

static bool apply(const DevicePass *self, int64_t from, Error *error)
{
    const FilterRoutine *routine = self->routine;
    const DeviceCall *call = self->call;
    const PassPlan *plan = self->launch.plan;
    PassArray output = self->launch.output;
    output.offset += call->offset[output.array];
    int64_t weights = max64(plan->weights, 0);
    uint32_t count = (uint32_t)layout_results(&self->launch.layout);
    uint32_t rank = (uint32_t)routine->filter->rank;
    uint32_t divisor = (uint32_t)plan->pass->taps;
    uint32_t apart = (uint32_t)results_apart(plan, &self->launch.layout);
    return launch(self, APPLY, divide_up(count, apart * results_per_item(routine)) * apart,
                  (Argument[]){BUFFER_ARGUMENT(call->buffer[output.array]),
                               ARGUMENT(output.offset),
                               BUFFER_ARGUMENT(self->work),
                               ARGUMENT(from),
                               ARGUMENT(self->offsets),
                               BUFFER_ARGUMENT(call->device->table),
                               ARGUMENT(weights),
                               ARGUMENT(self->taps),
                               ARGUMENT(count),
                               ARGUMENT(self->launch.layout),
                               ARGUMENT(routine->coding),
                               ARGUMENT(rank),
                               ARGUMENT(divisor),
                               ARGUMENT(apart),
                               {0}},
                  error);
}

/* All the kernels of overlap-save start with the same arguments, and then have up to five `more`.
 */
static bool launch_lines(const DevicePass *self, const OverlapLines *lines, int kernel,
                         int64_t items, const Argument *more, Error *error)
{
    uint32_t count = (uint32_t)items;
    Argument arguments[9] = {BUFFER_ARGUMENT(self->work), ARGUMENT(*lines), ARGUMENT(count)};
    for (int i = 0; more && more[i].size; i++)
        arguments[3 + i] = more[i];
    return launch(self, kernel, items, arguments, error);
}

static bool transform(const DevicePass *self, const OverlapLines *lines, int64_t pairs,
                      Error *error)
{
    const DeviceRoutine *device = self->call->device;
    int64_t points = lines->overlap.points;
    uint32_t quarter = (uint32_t)points / 4, inverse = false;
    Argument stage[] = {BUFFER_ARGUMENT(device->table), ARGUMENT(quarter), ARGUMENT(inverse), {0}};
    bool done = true;
    for (; done && quarter >= LEAF_POINTS; quarter /= 4)
        done = launch_lines(self, lines, RUN_STAGE, pairs * points / 4, stage, error);
    done = done &&
           launch_lines(self, lines, RUN_LEAVES, pairs * points / LEAF_POINTS * device->group_items,
                        (Argument[]){stage[0], {0}}, error);
    for (inverse = true; done && (quarter *= 4) < points;)
        done = launch_lines(self, lines, RUN_STAGE, pairs * points / 4, stage, error);
    return done;
}

static bool apply_by_overlap(const DevicePass *self, Error *error)
{
    const DeviceCall *call = self->call;
    const PassPlan *plan = self->launch.plan;
    const PassLayout *layout = &self->launch.layout;
    Overlap overlap = plan->overlap;
    WindowSpan line = layout->span[layout->spans - 2];
    int64_t results = layout_results(layout), pairs = count_pairs(plan, layout);
    int64_t peaks = self->buffer[1] + pairs * 2 * overlap.points * self->routine->size;
    OverlapLines lines = {overlap,
                          span_length(line),
                          layout->span[layout->spans - 1].count,
                          pairs / (results / line.count),
                          self->buffer[0],
                          self->buffer[1],
                          peaks,
                          peaks + pairs * MOST_OVERLAP_GROUPS * self->routine->size,
                          plan->weights,
                          plan->twiddles,
                          plan->spectrum};
    PassArray output = self->launch.output;
    output.offset += call->offset[output.array];
    uint32_t windows = (uint32_t)line.count, step = (uint32_t)line.step;
    return launch_lines(self, &lines, FIND_PEAKS,
                        pairs * (overlap.hop + overlap.points) / overlap.group, NULL, error) &&
           launch_lines(self, &lines, LOAD_POINTS, pairs * overlap.points, NULL, error) &&
           transform(self, &lines, pairs, error) &&
           launch_lines(self, &lines, STORE_RESULTS, results,
                        (Argument[]){BUFFER_ARGUMENT(call->device->table),
                                     BUFFER_ARGUMENT(call->buffer[output.array]),
                                     ARGUMENT(output.offset),
                                     ARGUMENT(windows),
                                     ARGUMENT(step),
                                     {0}},
                        error);
}

bool filter_queue(const Routine *routine, const DeviceCall *call, Error *error)
{
    const FilterRoutine *own = (const FilterRoutine *)routine;
    for (int number = 0; number < own->filter->passes; number++) {
        DevicePass self = {own, call, filter_pass_launch(own, number, call->launch),
                           .work = call->buffer[FILTER_WORKSPACE]};
        const PassPlan *plan = self.launch.plan;
        self.taps = (uint32_t)taps_of(plan);
        self.offsets = call->offset[FILTER_WORKSPACE] + self.launch.workspace.offset;
        for (int i = 0; i < COUNT_OF(self.buffer); i++)
            self.buffer[i] =
                self.offsets + offsets_bytes(plan) + i * buffer_bytes(own, &self.launch.layout);
        int64_t from = self.buffer[0];
        if (!pad(&self, error) ||
            (plan->method == METHOD_LEVELS && !build_levels(&self, &from, error)) ||
            !(plan->method == METHOD_OVERLAP ? apply_by_overlap(&self, error)
                                             : apply(&self, from, error)))
            return false;
    }
    return true;
}
