/* Cuts the merge of sorted runs into stretches that can be sorted on their own. A read finds where
 * its stretch begins and ends in each run, by probing them, and gives those pieces end to end. */
#include "core/sizes.h"
#include "kernels/sort/sort.h"
#include "pipeline/ops/ops.h"

#include <stdlib.h>

/* Probes that lie within a window take one read. The runs share the bytes for those. */
enum { ALL_WINDOWS_BYTES = 768 * MOST_MERGED_RUNS, WIDEST_WINDOW = 4096 };

typedef struct {
    int64_t run, runs;
} Merge;

typedef struct {
    Source base;
    Source *sorted;
    Merge merge;
    SortRule rule;
    int64_t window_bytes;
} RunsSource;

/* Its places are counted along the line. */
typedef struct {
    int64_t cut, end; /* all before the cut has been taken */
    int64_t first;    /* where the cut was at the start of the stretch */
    bool has_key;
    u64 key; /* of the last element that a step would take */
    int64_t window_start, window_end;
    char *window;
} Run;

typedef struct {
    const RunsSource *source;
    Box line;
    int runs;
    Run run[];
} Search;

static bool read_piece(Search *search, int64_t start, int64_t end, void *data, Error *error)
{
    int axis = search->line.size.rank - 1;
    search->line.start[axis] = start;
    search->line.size.dim[axis] = end - start;
    return start == end || source_read(search->source->sorted, &search->line, data, error);
}

static bool probe(Search *search, Run *run, int64_t step, Error *error)
{
    SortRule rule = search->source->rule;
    int64_t place = run->cut + step - 1;
    run->has_key = place < run->end;
    if (!run->has_key)
        return true;
    if (place < run->window_start || place >= run->window_end) {
        int64_t fitting = search->source->window_bytes / rule.size;
        run->window_start = step <= fitting ? run->cut : place;
        run->window_end = step <= fitting ? min64(run->cut + fitting, run->end) : place + 1;
        if (!read_piece(search, run->window_start, run->window_end, run->window, error))
            return false;
    }
    run->key = sort_key_at(rule, run->window, (u64)(place - run->window_start));
    return true;
}

/* The first run with the least key. */
static Run *lowest_run(Search *search)
{
    Run *lowest = NULL;
    for (Run *run = search->run; run < search->run + search->runs; run++)
        if (run->has_key && (!lowest || run->key < lowest->key))
            lowest = run;
    return lowest;
}

/* Moves the cuts past the next `count` elements of the merge, in steps that halve. Before the end
 * of the lowest step, each other run has less than a step; so it is safe to take while more are
 * wanted. */
static bool advance(Search *search, int64_t count, Error *error)
{
    for (int64_t step = divide_up(count, search->runs); count > 0; step = divide_up(step, 2)) {
        for (int i = 0; i < search->runs; i++)
            if (!probe(search, &search->run[i], step, error))
                return false;
        for (; count > search->runs * (step - 1); count -= step) {
            Run *run = lowest_run(search);
            if (!run)
                return fail(error, ERROR_INTERNAL, "a read crosses from one merge into the next");
            run->cut += step;
            if (!probe(search, run, step, error))
                return false;
        }
    }
    return true;
}

static bool read_stretch(Search *search, int64_t start, int64_t count, char *data, Error *error)
{
    const RunsSource *source = search->source;
    Merge merge = source->merge;
    int64_t length = source->base.shape.dim[source->base.shape.rank - 1];
    int64_t first = start - start % (merge.run * merge.runs);
    search->runs = (int)min64(merge.runs, divide_up(length - first, merge.run));
    for (int i = 0; i < search->runs; i++) {
        Run *run = &search->run[i];
        run->cut = first + i * merge.run;
        run->end = min64(run->cut + merge.run, length);
        run->window_end = 0;
        run->window = (char *)(search->run + merge.runs) + i * source->window_bytes;
    }
    if (!advance(search, start - first, error))
        return false;
    for (int i = 0; i < search->runs; i++)
        search->run[i].first = search->run[i].cut;
    if (!advance(search, count, error))
        return false;
    for (const Run *run = search->run; run < search->run + search->runs; run++) {
        if (!read_piece(search, run->first, run->cut, data, error))
            return false;
        data += (run->cut - run->first) * source->rule.size;
    }
    return true;
}

static bool runs_read(Source *source, Box *box, void *data, Error *error)
{
    const RunsSource *self = (const RunsSource *)source;
    int axis = box->size.rank - 1;
    int64_t count = box->size.dim[axis];
    Search *search = allocate(sizeof *search + (size_t)self->merge.runs *
                                                   (sizeof(Run) + (size_t)self->window_bytes),
                              error);
    bool done = search != NULL;
    for (int64_t first = 0; done && first < shape_elements(&box->size); first += count) {
        search->source = self;
        search->line = box_element(box, first);
        done = read_stretch(search, box->start[axis], count, (char *)data + first * self->rule.size,
                            error);
    }
    free(search);
    return done;
}

static void runs_expect(Source *source, const Box *box)
{
    Box lines = *box;
    int axis = box->size.rank - 1;
    lines.start[axis] = 0;
    lines.size.dim[axis] = source->shape.dim[axis];
    source_expect(((RunsSource *)source)->sorted, &lines);
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph;
    node->truth = node->input[0]->truth;
    node->meaning.keeps = KEEPS_QUANTITY;
    node_axes(node->input[0], axes);
    return true;
}

static Source *open_source(Planner *planner, Node *node)
{
    static const SourceOps OPS = {
        .read = runs_read, .finish = rearranged_finish, .expect = runs_expect};
    Source *sorted = planner_input(planner, node->input[0]);
    RunsSource *self = sorted ? graph_allocate(planner->graph, sizeof *self) : NULL;
    if (!self || !rearranged_source_init(planner->graph, &self->base, &node->shape, &sorted, 1))
        return NULL;
    self->base.ops = &OPS;
    self->sorted = sorted;
    self->merge = *(const Merge *)node->parameters;
    self->window_bytes =
        min64(ALL_WINDOWS_BYTES / self->merge.runs, WIDEST_WINDOW) & -(int64_t)sizeof(Pair);
    /* A narrow pair is in order as a number, too. */
    self->rule = sort_rule(sorted->dtype);
    return &self->base;
}

Node *graph_merge_runs(Graph *graph, Node *node, int64_t run, int64_t runs)
{
    static const Op OP = {"merge", infer, .open_source = open_source};
    return graph_add(graph, &OP, &node, 1, &(Merge){run, runs}, sizeof(Merge));
}
