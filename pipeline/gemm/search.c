#include "pipeline/gemm/search.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "kernels/search/searcher.h"
#include "pipeline/gemm/buffers.h"
#include "pipeline/gemm/fit.h"

#include <stdio.h>
#include <stdlib.h>

/* With fewer entries for each that is kept, scoring them one by one costs more than a product. */
enum { ENTRIES_OVER_K = 16, FEWEST_ENTRIES = 1024 };
/* The host's gain is smaller. It needs more entries, and queries enough to repay packing them and
 * to keep all threads busy while one loads the panels. */
enum { HOST_ENTRIES_OVER_K = 1024, HOST_LARGEST_K = 128, QUERIES_PER_CORE = 256 };
/* The rounds get at least one part in so many of the engine's memory. */
enum { ROUNDS_SHARE = 4 };

/* The programs of the terms follow those of the two panels. */
enum { FIRST_TERMS = PROGRAM_RIGHT + 1 };
_Static_assert(FIRST_TERMS + SEARCH_SIDES <= GEMM_PROGRAMS, "a plan has room for them");

/* What one device's queries have been compared with. */
typedef struct {
    int64_t first_query, entries;
} Seen;

typedef struct {
    Gemm gemm;
    Searcher searcher;
    const Routine *routine;
    bool is_forced;
    int axis[SEARCH_SIDES];     /* of a block */
    int programs;               /* in all */
    int terms_of[SEARCH_SIDES]; /* a program; 0 if the side has no terms */
    Seen seen[MAX_MEMBERS];
} SearchPlan;

static int64_t all_lines(const SearchPlan *self, int side)
{
    const GemmLayout *layout = &self->gemm.schedule.layout;
    return self->axis[side] == layout->stack.rank ? layout->rows : layout->columns;
}

/* The part of a block that has all the terms of one side. */
static Box line_of_terms(const SearchPlan *self, Box block, int side)
{
    block.size.dim[self->axis[!side]] = 1;
    return block;
}

static void add_terms(SearchPlan *self, const Box *block, int side, Tile *tile)
{
    Plan *plan = &self->gemm.base;
    const MappedEdge *store = &self->gemm.schedule.layout.store;
    const Program *code = &self->gemm.program[self->terms_of[side]];
    Box line = line_of_terms(self, *block, side);
    ProgramLaunch *launch = step_add_program(&tile->step, self->terms_of[side]);
    launch->size = line.size;
    for (int i = 0; i < code->inputs; i++) {
        int tag = code->input[i].tag;
        Box stored = index_map_box(&store->source_map[tag], &line);
        int64_t offset =
            tile_add_read(tile, plan, plan_add_source(plan, store->edge.source[tag]), &stored);
        launch->input[i] = tile_view(&store->source_map[tag], &line, BUFFER_INPUT, offset);
    }
    BufferPlace place = searcher_terms(&self->searcher, side);
    launch->output = (View){place.buffer, .offset = place.offset};
    launch->output.stride[self->axis[side]] = 1;
    launch_simplify(launch, code->inputs);
    tile->turn[side] = block->start[self->axis[side]];
    tile->step.may_fault = true;
    tile->overlaps &= self->gemm.schedule.devices == 1;
}

static void add_search(SearchPlan *self, Product product, Tile *tile)
{
    const GemmSchedule *schedule = &self->gemm.schedule;
    const Box *box = &schedule->cursor[tile->device].block;
    Seen *seen = &self->seen[tile->device];
    if (seen->first_query != box->start[self->axis[QUERIES]])
        *seen = (Seen){box->start[self->axis[QUERIES]], 0};
    SearchBlock block = {.position = box->start[self->axis[ENTRIES]], .seen = seen->entries};
    for (int side = 0; side < SEARCH_SIDES; side++) {
        bool is_left = self->axis[side] == schedule->layout.stack.rank;
        block.panel[side] = is_left ? product.left : product.right;
        block.lines[side] = box->size.dim[self->axis[side]];
        if (self->terms_of[side] && (side == ENTRIES || block.seen == 0))
            add_terms(self, box, side, tile);
    }
    step_add(&tile->step, LAUNCH_ROUTINE)->routine = searcher_launch(&block);
    seen->entries += block.lines[ENTRIES];
}

/* A lone device hands over only after its last block with these queries. One of a team cannot know
 * which that is. */
static void hand_over(const SearchPlan *self, Tile *tile)
{
    const GemmSchedule *schedule = &self->gemm.schedule;
    Box piece = tile->box;
    int along = self->axis[ENTRIES];
    if (schedule->devices == 1) {
        if (piece.start[along] + piece.size.dim[along] < all_lines(self, ENTRIES))
            return;
        piece.start[along] = 0;
        piece.size.dim[along] = all_lines(self, ENTRIES);
    }
    int64_t first = piece.start[self->axis[QUERIES]] - self->seen[tile->device].first_query;
    int64_t queries = piece.size.dim[self->axis[QUERIES]];
    step_add(&tile->step, LAUNCH_ROUTINE)->routine =
        searcher_hand_over(&self->searcher, first, queries);
    tile->box = index_map_box(&schedule->layout.store.map, &piece);
    tile->step.output_bytes = queries * self->searcher.k * (int64_t)sizeof(Candidate);
}

static bool next(Plan *plan, Tile *tile)
{
    SearchPlan *self = (SearchPlan *)plan;
    Step *step = &tile->step;
    tile->box.size.rank = 0;
    if (!gemm_schedule_next(&self->gemm.schedule, plan, tile))
        return false;
    Launch last = step->launches > 0 ? step->launch[step->launches - 1] : (Launch){0};
    step->launches -= last.kind == LAUNCH_PRODUCT;
    if (tile->box.size.rank > 0)
        hand_over(self, tile);
    if (last.kind == LAUNCH_PRODUCT)
        add_search(self, last.product, tile);
    return true;
}

static Box locate(const Plan *plan, const Tile *tile, const Outcome *outcome)
{
    const SearchPlan *self = (const SearchPlan *)plan;
    const GemmSchedule *schedule = &self->gemm.schedule;
    const MappedEdge *store = &schedule->layout.store;
    int program = tile->step.launch[outcome->fault_launch].program.program;
    if (program < FIRST_TERMS)
        return gemm_schedule_locate(schedule, tile, outcome);
    int side = program == self->terms_of[QUERIES] ? QUERIES : ENTRIES;
    Box element = box_with_matrix(&(Box){.size = schedule->layout.stack}, 0, 1, 0, 1);
    element.start[self->axis[side]] = tile->turn[side] + outcome->fault_position;
    element = index_map_box(&store->map, &element);
    for (int axis = 0; axis < element.size.rank; axis++)
        element.start[axis] += store->edge.origin[axis];
    return element;
}

/* Adds the terms and what is handed over to a slot that has room for the panels' pieces. */
static void size_slot(SearchPlan *self, const Box *block, const Budget *budget)
{
    Plan *plan = &self->gemm.base;
    Launch launches[SEARCH_SIDES];
    Tile tile = {.step = {.input_bytes = plan->slot.input_bytes, .launch = launches}};
    for (int side = 0; side < SEARCH_SIDES; side++)
        if (self->terms_of[side])
            add_terms(self, block, side, &tile);
    plan->slot.input_bytes = tile.step.input_bytes;
    Panel *emitted = &self->gemm.schedule.panel[PROGRAM_EMIT];
    int64_t each = self->searcher.k * (int64_t)sizeof(Candidate);
    emitted->piece = block->size;
    int64_t *queries = &emitted->piece.dim[self->axis[QUERIES]];
    *queries =
        clamp64(min64(budget->chunk_bytes / 4, budget->largest_tile / 3) / each, 1, *queries);
    emitted->cluster = emitted->piece;
    plan->slot.output_bytes = *queries * each;
}

static bool blocks_fit(SearchPlan *self, const Budget *budget)
{
    Plan *plan = &self->gemm.base;
    const GemmSchedule *schedule = &self->gemm.schedule;
    Box block = box_with_matrix(&(Box){.size = schedule->stack_block}, 0, schedule->blocks.rows, 0,
                                schedule->blocks.columns);
    gemm_arrange_panels(&self->gemm, budget);
    int64_t *resident = plan->work.resident_bytes;
    int64_t room = min64(budget->resident - resident[BUFFER_LEFT] - resident[BUFFER_RIGHT],
                         budget->largest_buffer);
    const int64_t lines[] = {block.size.dim[self->axis[QUERIES]],
                             block.size.dim[self->axis[ENTRIES]]};
    resident[BUFFER_PRODUCT] = searcher_arrange(&self->searcher, lines, room);
    size_slot(self, &block, budget);
    return resident[BUFFER_PRODUCT] <= room &&
           plan->slot.input_bytes + plan->slot.output_bytes <= budget->largest_tile;
}

/* It counts the cores, so that --threads cannot change the bits. */
static bool pays_on_host(const SearchPlan *self)
{
    const GemmLayout *layout = &self->gemm.schedule.layout;
    const GemmSide *entries =
        self->axis[ENTRIES] == layout->stack.rank ? &layout->left : &layout->right;
    int64_t k = self->searcher.k;
    return entries->along_depth && k <= HOST_LARGEST_K &&
           all_lines(self, ENTRIES) >= HOST_ENTRIES_OVER_K * k &&
           all_lines(self, QUERIES) >= (int64_t)QUERIES_PER_CORE * machine_threads();
}

/* All the queries, and no more entries than stay in the cache, unless a chunk has more. */
static int64_t host_block_bytes(const SearchPlan *self, const BlockProblem *problem)
{
    int64_t line = problem->depth * problem->element_size;
    int64_t fewest =
        max64(max64(problem->left.chunk_lines, problem->right.chunk_lines), FEWEST_ENTRIES);
    return all_lines(self, QUERIES) * (line + problem->query_bytes) + max64(fewest * line, 4 * MIB);
}

bool gemm_search_arrange(Plan *plan, const Budget *budget)
{
    SearchPlan *self = (SearchPlan *)plan;
    if (!budget->on_device && !self->is_forced && !pays_on_host(self))
        return false;
    self->searcher.threads = budget->on_device ? 0 : budget->threads;
    GemmSchedule *schedule = &self->gemm.schedule;
    BlockProblem problem = gemm_pose_blocks(&self->gemm, &(Sink){0}, budget,
                                            budget->resident - budget->resident / ROUNDS_SHARE);
    problem.sum_size = 0;
    problem.query_bytes = searcher_query_bytes(&self->searcher);
    if (!budget->on_device)
        problem.memory = min64(problem.memory, host_block_bytes(self, &problem));
    schedule->stack_block = schedule->layout.stack;
    for (;; problem.memory = schedule->blocks.bytes / 2) {
        if (!choose_blocks(&problem, &schedule->blocks) ||
            schedule->blocks.rows < min64(problem.rows, TILE_QUERIES) ||
            schedule->blocks.columns < min64(problem.columns, TILE_QUERIES))
            return false;
        if (blocks_fit(self, budget))
            break;
    }
    gemm_start(&self->gemm, budget);
    plan->work.programs = self->programs;
    plan->work.products.scratch_bytes = 0;
    size_t used = strlen(plan->notes);
    snprintf(plan->notes + used, sizeof plan->notes - used, "; searched within the product");
    return true;
}

/* Whether the product is one of real float32 matrices, whose work can be read in any order. */
static bool may_search(const Gemm *product, const Search *search, Searching searching)
{
    const GemmLayout *layout = &product->schedule.layout;
    const ProductWork *work = &product->base.work.products;
    const MappedEdge *store = &layout->store;
    for (int i = 0; i < store->edge.sources; i++)
        if (store->edge.source[i]->sequential)
            return false;
    bool pays = store->shape.dim[search->axis] >= max64(ENTRIES_OVER_K * search->k, FEWEST_ENTRIES);
    return (searching == SEARCHES_ALWAYS || (searching == SEARCHES_WHERE_FASTER && pays)) &&
           work->element == KIND_f32 && work->precision != PRECISION_STRICT &&
           layout->right.line_parts == 1 && shape_elements(&layout->stack) == 1 &&
           search->axis >= layout->stack.rank && layout->depth > 0 &&
           layout->depth <= DEEPEST_SEARCH;
}

/* A source that has one element counts as the queries'. */
static int depends_on(const SearchPlan *self, int tag)
{
    if (tag < 0)
        return tag == TAG_PRODUCED ? ON_SUM : ON_QUERY | ON_ENTRY;
    const MappedEdge *store = &self->gemm.schedule.layout.store;
    int depends = 0;
    for (int side = 0; side < SEARCH_SIDES; side++) {
        int axis = store->source_map[tag].axis[self->axis[side]];
        if (axis != NO_AXIS && store->edge.source[tag]->shape.dim[axis] > 1)
            depends |= 1 << side;
    }
    return depends ? depends : ON_QUERY;
}

/* Puts the programs of the terms in the place of the store's. */
static bool split_store(SearchPlan *self, const Program *store, const Search *search)
{
    int depends[MAX_INPUTS];
    for (int i = 0; i < store->inputs; i++)
        depends[i] = depends_on(self, store->input[i].tag);
    Scoring scoring;
    Program *program = self->gemm.program;
    if (!scoring_find(&scoring, store, depends, search->smallest_is_best, program + FIRST_TERMS))
        return false;
    self->programs = FIRST_TERMS;
    for (int side = 0; side < SEARCH_SIDES; side++) {
        if (scoring.terms[side] == 0)
            continue;
        self->terms_of[side] = self->programs++;
        memmove(&program[self->terms_of[side]], &program[FIRST_TERMS + side], sizeof *program);
    }
    searcher_init(&self->searcher, &scoring, self->gemm.schedule.layout.depth, search->k);
    return true;
}

bool gemm_search_open(Plan **plan, const Plan *product, const Search *search, Searching searching,
                      Error *error)
{
    static const PlanOps OPS = {.next = next, .locate = locate};
    const Gemm *whole = (const Gemm *)product;
    *plan = NULL;
    if (!may_search(whole, search, searching))
        return true;
    SearchPlan *self = allocate(sizeof *self, error);
    if (!self)
        return false;
    self->gemm = *whole;
    self->is_forced = searching == SEARCHES_ALWAYS;
    const GemmLayout *layout = &whole->schedule.layout;
    int rows = layout->stack.rank;
    bool searches_rows = layout->store.map.axis[rows] == search->axis;
    self->axis[QUERIES] = rows + searches_rows;
    self->axis[ENTRIES] = rows + !searches_rows;
    if (!split_store(self, &whole->program[PROGRAM_EMIT], search)) {
        free(self);
        return true;
    }
    self->gemm.order = searches_rows ? BLOCKS_BY_COLUMNS : BLOCKS_BY_ROWS;
    self->gemm.schedule.only_names_pieces = true;
    self->routine = &self->searcher.base;
    Plan *own = *plan = &self->gemm.base;
    own->ops = &OPS;
    own->most_launches += SEARCH_SIDES;
    own->work.program = self->gemm.program;
    own->work.routine = &self->routine;
    own->work.routines = 1;
    own->work.has_products = false;
    return true;
}
