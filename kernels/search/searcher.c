#include "kernels/search/searcher.h"

#include "core/sizes.h"

#include <math.h>

/* Beyond these, the launches of a round cost little beside its products. A work-item of `choose`
 * has at most 32 words of marks. */
enum { LARGEST_SLICE = 16384, WIDEST_ROUND = 65536 };

/* On the host, each group of queries goes over a round's packed entries. */
#define CACHED_BYTES (2 * MIB)

enum { LINES, ALONG_DEPTH = LINES + SEARCH_SIDES, POSITION = ALONG_DEPTH + SEARCH_SIDES, SEEN };

static int64_t packed_line_bytes(const Searcher *self)
{
    return round_up(self->depth, PACKED_DEPTH) * (int64_t)sizeof(u16);
}

static int64_t best_bytes(const Searcher *self, int64_t queries)
{
    return queries * self->k * (int64_t)sizeof(Candidate);
}

static int64_t row_bytes(const Searcher *self, int64_t queries)
{
    return self->threads > 0 ? queries * self->depth * (int64_t)sizeof(f32) : 0;
}

int64_t searcher_query_bytes(const Searcher *searcher)
{
    return best_bytes(searcher, 1) + packed_line_bytes(searcher) + row_bytes(searcher, 1) +
           (LINE_FIGURES + MOST_LINE_TERMS) * (int64_t)sizeof(f32);
}

static int64_t term_pitch(int64_t lines)
{
    return round_up(lines * (int64_t)sizeof(f32), OUTPUT_ALIGNMENT);
}

static int64_t take(int64_t *end, int64_t bytes)
{
    int64_t start = round_up(*end, READ_ALIGNMENT);
    *end = start + bytes;
    return start;
}

static int64_t lay_out(Searcher *self, const int64_t lines[SEARCH_SIDES])
{
    Round *places = &self->places;
    int64_t end = 0;
    places->best = take(&end, best_bytes(self, lines[QUERIES]));
    for (int i = 0; i < SEARCH_SIDES; i++) {
        SearchSide *side = i == QUERIES ? &places->queries : &places->entries;
        int64_t packed = i == QUERIES ? round_up(lines[i], SEARCH_TILE) : self->width;
        side->terms = take(&end, self->scoring.terms[i] * term_pitch(lines[i]));
        side->packed = take(&end, packed * packed_line_bytes(self));
        side->figures = take(&end, packed * LINE_FIGURES * (int64_t)sizeof(f32));
    }
    self->query_rows = take(&end, row_bytes(self, round_up(lines[QUERIES], SEARCH_TILE)));
    if (self->threads > 0)
        return end;
    int64_t queries = min64(self->slice, lines[QUERIES]);
    int64_t words = queries * self->width / WORD_ENTRIES;
    places->marks = take(&end, words * (int64_t)sizeof(u64));
    places->peaks = take(&end, words * (int64_t)sizeof(f32));
    places->swamped = take(&end, (1 + queries) * (int64_t)sizeof(int));
    return end;
}

static int64_t even_tiles(int64_t lines, int64_t most)
{
    return round_up(divide_up(lines, divide_up(lines, most)), SEARCH_TILE);
}

int64_t searcher_arrange(Searcher *searcher, const int64_t lines[SEARCH_SIDES], int64_t room)
{
    for (int64_t most = WIDEST_ROUND;; most /= 2) {
        searcher->slice = even_tiles(lines[QUERIES], min64(most, LARGEST_SLICE));
        searcher->width = even_tiles(lines[ENTRIES], most);
        int64_t bytes = lay_out(searcher, lines);
        bool is_cached =
            searcher->threads == 0 || most * packed_line_bytes(searcher) <= CACHED_BYTES;
        if ((bytes <= room && is_cached) || most == SEARCH_TILE)
            return bytes;
    }
}

BufferPlace searcher_terms(const Searcher *searcher, int side)
{
    const Round *places = &searcher->places;
    return (BufferPlace){BUFFER_PRODUCT,
                         side == QUERIES ? places->queries.terms : places->entries.terms};
}

RoutineLaunch searcher_launch(const SearchBlock *block)
{
    RoutineLaunch launch = {0, SEARCH_ARRAYS,
                            .argument = {[POSITION] = block->position, [SEEN] = block->seen}};
    launch.array[SEARCH_WORKSPACE].place = (BufferPlace){BUFFER_PRODUCT, 0};
    for (int side = 0; side < SEARCH_SIDES; side++) {
        launch.array[SEARCH_QUERIES + side].place = (BufferPlace){block->panel[side].buffer, 0};
        launch.argument[LINES + side] = block->lines[side];
        launch.argument[ALONG_DEPTH + side] = block->panel[side].along_depth;
    }
    return launch;
}

RoutineLaunch searcher_hand_over(const Searcher *searcher, int64_t first_query, int64_t queries)
{
    RoutineLaunch launch = {0, HANDING_ARRAYS, .argument = {best_bytes(searcher, queries)}};
    launch.array[HANDED_TO].place = (BufferPlace){BUFFER_OUTPUT, 0};
    launch.array[HANDED_FROM].place =
        (BufferPlace){BUFFER_PRODUCT, searcher->places.best + best_bytes(searcher, first_query)};
    return launch;
}

Round searcher_round(const Searcher *searcher, const RoutineLaunch *launch, int64_t *seen)
{
    Round round = searcher->places;
    for (int i = 0; i < SEARCH_SIDES; i++) {
        SearchSide *side = i == QUERIES ? &round.queries : &round.entries;
        bool along_depth = launch->argument[ALONG_DEPTH + i] != 0;
        side->lines = launch->argument[LINES + i];
        side->line_stride = along_depth ? searcher->depth : 1;
        side->depth_stride = along_depth ? 1 : side->lines;
        side->term_pitch = term_pitch(side->lines);
    }
    round.depth = searcher->depth;
    round.k = searcher->k;
    round.position = launch->argument[POSITION];
    memcpy(round.constants, searcher->scoring.constant, sizeof round.constants);
    *seen = launch->argument[SEEN];
    return round;
}

Round round_part(const Round *whole, int64_t first, int64_t most)
{
    Round round = *whole;
    SearchSide *entries = &round.entries;
    entries->lines = min64(most, entries->lines - first);
    entries->offset = first * entries->line_stride;
    entries->terms += first * (int64_t)sizeof(f32);
    round.position += first;
    return round;
}

static f32 exact_sum(const Round *round, const f32 *query, const f32 *entry)
{
    f32 part[SUM_PARTS] = {0};
    for (int64_t i = 0; i < round->depth; i++) {
        f32 *own = &part[i / SUM_RUN % SUM_PARTS];
        *own = fmaf(query[i * round->queries.depth_stride], entry[i * round->entries.depth_stride],
                    *own);
    }
    f32 sum = 0;
    for (int i = 0; i < SUM_PARTS; i++)
        sum += part[i];
    return sum;
}

static void load_terms(f32 *value, int terms, const SearchSide *side, const char *workspace,
                       int64_t line)
{
    for (int i = 0; i < terms; i++)
        value[i] = ((const f32 *)(workspace + side->terms + i * side->term_pitch))[line];
}

static void search_all(const Searcher *self, const Round *round, void *const *data, int64_t query)
{
    const Scoring *scoring = &self->scoring;
    char *workspace = data[SEARCH_WORKSPACE];
    Ranking ranking = ranking_of(DTYPE_FLOAT32, scoring->smallest_is_best);
    Candidate *best = (Candidate *)(workspace + round->best) + query * self->k;
    f32 value[SCORE_VALUES];
    load_terms(value + SCORE_QUERY_TERMS, scoring->terms[QUERIES], &round->queries, workspace,
               query);
    for (int64_t entry = 0; entry < round->entries.lines; entry++) {
        load_terms(value + SCORE_ENTRY_TERMS, scoring->terms[ENTRIES], &round->entries, workspace,
                   entry);
        value[SCORE_SUM] =
            exact_sum(round, (const f32 *)data[SEARCH_QUERIES] + query * round->queries.line_stride,
                      (const f32 *)data[SEARCH_ENTRIES] + entry * round->entries.line_stride);
        candidates_insert(best, self->k,
                          candidate_of(bits_of_f32(scoring_evaluate(scoring, value)),
                                       round->position + entry, ranking));
    }
}

static void run(const Routine *routine, const RoutineLaunch *launch, void *const *data)
{
    const Searcher *self = (const Searcher *)routine;
    if (launch->arrays == HANDING_ARRAYS) {
        memcpy(data[HANDED_TO], data[HANDED_FROM], (size_t)launch->argument[0]);
        return;
    }
    int64_t seen;
    Round round = searcher_round(self, launch, &seen);
    if (seen == 0)
        memset((char *)data[SEARCH_WORKSPACE] + round.best, 0,
               (size_t)best_bytes(self, round.queries.lines));
    if (self->threads > 0)
        searcher_run_filtered(self, &round, seen == 0, data);
    else
        for (int64_t query = 0; query < round.queries.lines; query++)
            search_all(self, &round, data, query);
}

void searcher_init(Searcher *searcher, const Scoring *scoring, int64_t depth, int64_t k)
{
    static const RoutineOps OPS = {run, searcher_build, searcher_queue, .trial = searcher_try};
    *searcher = (Searcher){{&OPS, .notes = "the search of a product"}, *scoring, depth, .k = k};
}
