/* The host's own search. Its threads share out first the packing of a round's entries, and then the
 * groups of queries. Each query meets the entries in order, so threads cannot change a bit. */
#include "kernels/search/searcher.h"

#include "core/sizes.h"
#include "core/thread.h"
#include "kernels/forced_kernel.h"
#include "kernels/host/loops.h"
#include "kernels/host/vector_unit.h"
#include "kernels/search/filters.h"
#include "kernels/search/loops.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_THREADS = 256 };

typedef struct HostRound HostRound;
typedef void Task(const HostRound *self, int64_t number);

struct HostRound {
    const Searcher *searcher;
    Round round;
    void *const *data;
    Task *task;
    int64_t tasks;
    atomic_llong taken;
};

typedef struct {
    _Alignas(sizeof(GroupRow)) GroupRow value[SCORE_VALUES][BATCH_ENTRIES];
    GroupRow worst; /* the scores to beat */
    Candidate *best[GROUP_QUERIES];
    Ranking ranking;
    int64_t number;
    int queries;
} Group;

static const SearchLoops *const LOOPS = &AVX2_SEARCH_LOOPS;

Searching host_searching(void)
{
    const char *name = forced_kernel();
    VectorUnit unit = vector_unit();
    if (name)
        return strcmp(name, "int16") == 0 && unit != UNIT_PORTABLE ? SEARCHES_ALWAYS
                                                                   : SEARCHES_NEVER;
    /* With AVX-512, SGEMM has as many terms to an instruction. */
    return unit == UNIT_AVX2 ? SEARCHES_WHERE_FASTER : SEARCHES_NEVER;
}

static void *take_tasks(void *argument)
{
    HostRound *self = argument;
    for (int64_t number; (number = self->taken++) < self->tasks;)
        self->task(self, number);
    return NULL;
}

static void share_out(HostRound *self, Task *task, int64_t tasks)
{
    pthread_t helper[MOST_THREADS];
    int64_t wanted = min64(min64(self->searcher->threads, MOST_THREADS), tasks) - 1;
    int started = 0;
    self->task = task;
    self->tasks = tasks;
    self->taken = 0;
    while (started < wanted && thread_start(&helper[started], take_tasks, self))
        started++;
    take_tasks(self);
    while (started > 0)
        pthread_join(helper[--started], NULL);
}

static void *in_workspace(const HostRound *self, int64_t offset)
{
    return (char *)self->data[SEARCH_WORKSPACE] + offset;
}

/* Copies of the last line fill up a group or a batch. */
static const f32 *line_of(const SearchSide *side, const f32 *panel, int64_t line)
{
    return panel + side->offset + min64(line, side->lines - 1) * side->line_stride;
}

static PackedLines packed_lines(const HostRound *self, const SearchSide *side, int64_t first)
{
    PackedLines all = {in_workspace(self, side->packed), in_workspace(self, side->figures)};
    return (PackedLines){all.pairs + first * divide_up(self->round.depth, 2), all.norms + first};
}

static const f32 *terms_of(const HostRound *self, const SearchSide *side, int term)
{
    return in_workspace(self, side->terms + term * side->term_pitch);
}

static GroupRow *rows_of(const HostRound *self, int64_t group)
{
    return (GroupRow *)in_workspace(self, self->searcher->query_rows) + group * self->round.depth;
}

static void pack_group(const HostRound *self, int64_t group)
{
    const SearchSide *side = &self->round.queries;
    PackedLines packed = packed_lines(self, side, group * GROUP_QUERIES);
    GroupRow *rows = rows_of(self, group);
    for (int lane = 0; lane < GROUP_QUERIES; lane++) {
        const f32 *line = line_of(side, self->data[SEARCH_QUERIES], group * GROUP_QUERIES + lane);
        packed.norms[lane] = LOOPS->pack(packed.pairs + lane, GROUP_QUERIES, line,
                                         side->depth_stride, self->round.depth);
        for (int64_t i = 0; i < self->round.depth; i++)
            rows[i].lane[lane] = line[i * side->depth_stride];
    }
}

static void pack_tile(const HostRound *self, int64_t tile)
{
    const SearchSide *side = &self->round.entries;
    for (int64_t line = tile * SEARCH_TILE; line < (tile + 1) * SEARCH_TILE; line++) {
        PackedLines packed = packed_lines(self, side, line);
        *packed.norms =
            LOOPS->pack(packed.pairs, 1, line_of(side, self->data[SEARCH_ENTRIES], line),
                        side->depth_stride, self->round.depth);
    }
}

/* Takes the score's steps: for one row, or from bounds on the sums for a whole batch. */
static void take_steps(const Scoring *scoring, Group *group, int row, int rows)
{
    for (int i = SCORE_STEPS; i < SCORE_STEPS + scoring->steps; i++) {
        const ScoreValue *step = &scoring->value[i];
        const void *given[MAX_ARGUMENTS] = {&group->value[step->argument[0]][row],
                                            &group->value[step->argument[1]][row]};
        AVX2_LOOPS.instruction[step->op](&group->value[i][row], given, rows * GROUP_QUERIES,
                                         OVERFLOW_ERROR);
        for (int k = 0; rows == BATCH_ENTRIES && k < 2; k++)
            if (scoring_needs_positive(scoring, i, k))
                LOOPS->need_positive(group->value[i], given[k]);
    }
}

static void note_worst(Group *group, int lane, int64_t k)
{
    u64 bits = candidate_bits(group->best[lane][k - 1], group->ranking);
    group->worst.lane[lane] = f32_from_bits((u32)bits);
}

static void open_group(const HostRound *self, Group *group, int64_t number)
{
    const Round *round = &self->round;
    const Scoring *scoring = &self->searcher->scoring;
    int64_t first = number * GROUP_QUERIES;
    group->number = number;
    group->queries = (int)min64(round->queries.lines - first, GROUP_QUERIES);
    group->ranking = ranking_of(DTYPE_FLOAT32, scoring->smallest_is_best);
    for (int lane = 0; lane < GROUP_QUERIES; lane++) {
        int64_t query = first + min64(lane, group->queries - 1);
        group->best[lane] = (Candidate *)in_workspace(self, round->best) + query * round->k;
        note_worst(group, lane, round->k);
        for (int i = 0; i < scoring->terms[QUERIES]; i++)
            for (int row = 0; row < BATCH_ENTRIES; row++)
                group->value[SCORE_QUERY_TERMS + i][row].lane[lane] =
                    terms_of(self, &round->queries, i)[query];
    }
    for (int i = 0; i < scoring->constants; i++)
        LOOPS->spread(group->value[SCORE_CONSTANTS + i], &scoring->constant[i], 1);
}

/* A marked entry is summed for the whole group, so that even if all are, it costs about a SGEMM. */
static void search_batch(const HostRound *self, Group *group, int64_t first)
{
    const Round *round = &self->round;
    const Scoring *scoring = &self->searcher->scoring;
    const SearchSide *entries = &round->entries;
    const GroupRow *score = group->value[scoring_result(scoring)];
    int rows = (int)min64(entries->lines - first, BATCH_ENTRIES);
    LOOPS->bound_sums(
        group->value[SCORE_SUM], packed_lines(self, &round->queries, group->number * GROUP_QUERIES),
        packed_lines(self, entries, first), round->depth, scoring->value[SCORE_SUM].sense);
    for (int i = 0; i < scoring->terms[ENTRIES]; i++)
        LOOPS->spread(group->value[SCORE_ENTRY_TERMS + i], terms_of(self, entries, i) + first,
                      rows);
    take_steps(scoring, group, 0, BATCH_ENTRIES);
    bool is_smallest = scoring->smallest_is_best;
    for (int row = 0; LOOPS->next_marks(score, &row, rows, &group->worst, is_smallest); row++) {
        group->value[SCORE_SUM][row] = LOOPS->exact_sums(
            rows_of(self, group->number), line_of(entries, self->data[SEARCH_ENTRIES], first + row),
            entries->depth_stride, round->depth);
        take_steps(scoring, group, row, 1);
        u32 marks = LOOPS->next_marks(score, &row, row + 1, &group->worst, is_smallest);
        for (; marks; marks &= marks - 1) {
            int lane = __builtin_ctz(marks);
            Candidate own = candidate_of(bits_of_f32(score[row].lane[lane]),
                                         round->position + first + row, group->ranking);
            if (lane < group->queries)
                candidates_insert(group->best[lane], round->k, own);
            note_worst(group, lane, round->k);
        }
    }
}

static void search_group(const HostRound *self, int64_t number)
{
    Group group;
    open_group(self, &group, number);
    for (int64_t first = 0; first < self->round.entries.lines; first += BATCH_ENTRIES)
        search_batch(self, &group, first);
}

void searcher_run_filtered(const Searcher *searcher, const Round *whole, bool is_first,
                           void *const *data)
{
    HostRound self = {searcher, *whole, .data = data};
    int64_t groups = divide_up(whole->queries.lines, GROUP_QUERIES);
    if (is_first)
        share_out(&self, pack_group, groups);
    for (int64_t done = 0; done < whole->entries.lines; done += searcher->width) {
        self.round = round_part(whole, done, searcher->width);
        share_out(&self, pack_tile, divide_up(self.round.entries.lines, SEARCH_TILE));
        share_out(&self, search_group, groups);
    }
}
