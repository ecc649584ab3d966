/* A filter's routine on the host. */
#include "core/sizes.h"
#include "kernels/filter/loops.h"
#include "kernels/filter/pieces.h"

/* A piece's buffers start this far into the cache's sets from each other. */
enum { BUFFER_SKEW = 1024 };

typedef struct {
    const FilterRoutine *routine;
    const PassPlan *plan;
    int64_t pitch[MOST_SPANS]; /* of the block's output, in bytes */
    int64_t *offset;
    char *copy, *spare[2];

    /* Of the piece at hand. */
    Piece piece;
    Taps taps;
    RunLoop *loop;
    bool has_nans;
    const char *made; /* all its results, where their windows start in the copy; or NULL */
} HostPass;

static int64_t offsets_bytes(const PassPlan *plan)
{
    int64_t taps = plan->method == METHOD_LEVELS ? 2 * LEVEL_PARTS : plan->pass->taps;
    return round_up(taps * (int64_t)sizeof(int64_t), RUN_BYTES);
}

static int64_t buffer_bytes(const FilterRoutine *self, const PassPlan *plan,
                            const PassLayout *layout)
{
    return round_up(piece_most_elements(self, plan, layout) * self->size, RUN_BYTES) + BUFFER_SKEW;
}

int64_t host_pass_workspace(const FilterRoutine *self, const PassPlan *plan,
                            const PassLayout *layout)
{
    int buffers = plan->method == METHOD_TAPS || plan->method == METHOD_NETWORK ? 2 : 3;
    return offsets_bytes(plan) + buffers * buffer_bytes(self, plan, layout);
}

static RunLoop *choose_loop(const HostPass *self)
{
    const FilterLoops *loops = self->routine->loops;
    const Filter *filter = self->routine->filter;
    if (filter->kind != FILTER_RANK)
        return filter->kind == FILTER_WEIGH ? loops->weigh : loops->combine;
    if (filter_is_small_square(filter) &&
        self->offset[1] * self->routine->size <= MOST_COLUMN_BYTES)
        return filter->pass->taps == 9 ? loops->median_3x3 : loops->median_5x5;
    return self->plan->method == METHOD_NETWORK ? loops->by_network : loops->bisect;
}

static bool has_keys(const FilterRoutine *routine)
{
    return routine->loops->encode && (routine->coding.flip || routine->coding.infinity);
}

static int64_t whole_runs(const HostPass *self, int64_t count)
{
    return round_up(count, RUN_BYTES / self->routine->size);
}

/* Builds all levels of a box but the last, and leaves the taps for that. */
static void build_levels(HostPass *self)
{
    int64_t size = self->plan->pass->taps;
    int64_t width = self->piece.stride[self->piece.line];
    int levels = 1;
    for (int64_t done = 1; (done = filter_next_level(done, size).size) < size;)
        levels++;
    const char *from = self->copy;
    for (int64_t done = 1;;) {
        Level level = filter_next_level(done, size);
        self->taps.count = 0;
        for (int64_t i = 0; i < level.parts; i++)
            self->offset[self->taps.count++] =
                (from - self->copy) / self->routine->size + i * level.part_size * width;
        for (int64_t i = level.size - level.singles; i < level.size; i++)
            self->offset[self->taps.count++] = i * width;
        if (--levels == 0)
            return;
        done = level.size;
        /* The first spare buffer must be free in the end. */
        char *to = self->spare[levels % 2];
        self->loop(to, self->copy, whole_runs(self, self->piece.elements - (done - 1) * width),
                   &self->taps);
        from = to;
    }
}

/* Whether keeping one window sorted is faster than bisecting each. Narrow keys need few rounds. */
static bool slides(const HostPass *self, int64_t count)
{
    enum { LEAST_ROWS = 64, LEAST_WORK = 1280 };
    const FilterPass *pass = self->plan->pass;
    int size = self->routine->size;
    return self->plan->method == METHOD_BISECTION && !pass->position &&
           __builtin_popcount(pass->axes) == 1 &&
           self->piece.layout.span[self->piece.line].step == 1 &&
           pass->taps * size * size >= LEAST_WORK && count >= LEAST_ROWS * self->offset[1];
}

/* Of whole runs, whose first window starts at element `start` of the copy. */
static void compute(const HostPass *self, char *results, int64_t start, int64_t count)
{
    const FilterRoutine *routine = self->routine;
    const char *windows = self->copy + start * routine->size;
    (slides(self, count) ? routine->loops->slide : self->loop)(results, windows, count,
                                                               &self->taps);
    if (routine->filter->kind == FILTER_MEAN)
        routine->loops->divide(results, count, self->plan->pass->taps);
    if (routine->filter->kind == FILTER_RANK && self->has_nans)
        routine->loops->mark_nans(results, windows, count, &self->taps);
    if (has_keys(routine))
        routine->loops->decode(results, count, routine->coding);
}

static void write_row(const HostPass *self, char *results, int64_t start, int64_t count)
{
    int64_t size = self->routine->size;
    int64_t run = RUN_BYTES / size;
    int64_t whole = count & -run;
    if (whole > 0)
        compute(self, results, start, whole);
    if (whole == count)
        return;
    compute(self, self->spare[0], start + whole, run);
    memcpy(results + whole * size, self->spare[0], (size_t)((count - whole) * size));
}

/* Whether the line's results are one row, both in the copy and in the output. */
static bool is_one_row(const HostPass *self)
{
    const Piece *piece = &self->piece;
    int64_t width = piece->stride[piece->line];
    return piece->step[piece->line] == width &&
           self->pitch[piece->line] == width * self->routine->size;
}

static void write_results(const HostPass *self, int axis, char *results, int64_t start)
{
    const Piece *piece = &self->piece;
    int64_t size = self->routine->size;
    int64_t count = piece->layout.span[axis].count;
    int64_t width = piece->stride[axis];
    if (axis == piece->line && self->made) {
        copy_rows(results, self->pitch[axis], self->made + start * size, piece->step[axis] * size,
                  count, width * size);
    } else if (axis == piece->line && is_one_row(self)) {
        write_row(self, results, start, count * width);
    } else {
        for (int64_t i = 0; i < count; i++, results += self->pitch[axis])
            if (axis == piece->line)
                write_row(self, results, start + i * piece->step[axis], width);
            else
                write_results(self, axis + 1, results, start + i * piece->step[axis]);
    }
}

/* Short rows are cheaper to make all at once, with the windows between them that nobody wants. */
static void make_short_rows(HostPass *self)
{
    const Piece *piece = &self->piece;
    int64_t row = piece->stride[piece->line];
    row *= is_one_row(self) ? piece->layout.span[piece->line].count : 1;
    int64_t all = 1;
    for (int axis = 0; axis < piece->layout.spans; axis++)
        all += (piece->layout.span[axis].count - 1) * piece->step[axis];
    self->made = NULL;
    if (whole_runs(self, all) >= layout_results(&piece->layout) / row * whole_runs(self, row))
        return;
    compute(self, self->spare[0], 0, whole_runs(self, all));
    self->made = self->spare[0];
}

static void make_by_overlap(HostPass *self)
{
    const Overlap *overlap = &self->plan->overlap;
    int64_t size = self->routine->size;
    int64_t length = self->piece.elements;
    memset(self->copy + length * size, 0,
           (size_t)((overlap->hop + overlap->points - length) * size));
    self->routine->loops->overlap_save(self->spare[0], self->copy, length - (overlap->taps - 1),
                                       &self->taps);
    self->made = self->spare[0];
}

static void make_by_runs(HostPass *self)
{
    const FilterRoutine *routine = self->routine;
    if (has_keys(routine))
        self->has_nans = routine->loops->encode(self->copy, self->piece.elements, routine->coding);
    if (self->plan->method != METHOD_LEVELS)
        piece_offsets(&self->piece, self->plan->pass, self->offset);
    self->loop = choose_loop(self);
    if (self->plan->method == METHOD_LEVELS)
        build_levels(self);
    make_short_rows(self);
}

static void run_piece(HostPass *self, const PassLayout *layout, const char *input, char *results)
{
    self->piece = piece_of(self->plan, layout);
    piece_gather(self->routine, &self->piece, input, self->copy);
    (self->plan->method == METHOD_OVERLAP ? make_by_overlap : make_by_runs)(self);
    write_results(self, 0, results, 0);
}

/* Cuts `part` along the spans from `axis` on, into pieces like `first`. */
static void run_pieces(HostPass *self, const PassLayout *first, PassLayout part, int axis,
                       const char *input, char *results)
{
    if (axis == part.spans) {
        run_piece(self, &part, input, results);
        return;
    }
    WindowSpan whole = part.span[axis];
    for (int64_t done = 0; done < whole.count; done += part.span[axis].count) {
        part.span[axis].start = whole.start + done * whole.step;
        part.span[axis].count = min64(first->span[axis].count, whole.count - done);
        run_pieces(self, first, part, axis + 1, input, results + done * self->pitch[axis]);
    }
}

static void run_pass(const FilterRoutine *routine, const PassLaunch *launch, void *const *data)
{
    const PassPlan *plan = launch->plan;
    const PassLayout *layout = &launch->layout;
    char *workspace = (char *)data[FILTER_WORKSPACE] + launch->workspace.offset;
    HostPass self = {routine, plan, .offset = (int64_t *)workspace,
                     .copy = workspace + offsets_bytes(plan)};
    self.spare[0] = self.copy + buffer_bytes(routine, plan, layout);
    self.spare[1] = self.spare[0] + buffer_bytes(routine, plan, layout);
    const char *table = routine->base.table;
    self.taps = (Taps){
        plan->pass->taps,  self.offset,    table + max64(plan->weights, 0), routine->filter->rank,
        &routine->network, &plan->overlap, table + plan->twiddles,          table + plan->spectrum,
        self.spare[1]};
    for (int64_t tap = 0; plan->method == METHOD_OVERLAP && tap < plan->pass->taps; tap++)
        self.offset[tap] = tap;
    int64_t pitch = routine->size;
    for (int axis = (int)layout->spans - 1; axis >= 0; axis--) {
        self.pitch[axis] = pitch;
        pitch *= layout->span[axis].count;
    }
    PassLayout first = piece_choose(routine, plan, layout);
    run_pieces(&self, &first, *layout, 0, (char *)data[launch->input.array] + launch->input.offset,
               (char *)data[launch->output.array] + launch->output.offset);
}

void filter_run(const Routine *routine, const RoutineLaunch *launch, void *const *data)
{
    const FilterRoutine *self = (const FilterRoutine *)routine;
    for (int number = 0; number < self->filter->passes; number++) {
        PassLaunch pass = filter_pass_launch(self, number, launch);
        run_pass(self, &pass, data);
    }
}
