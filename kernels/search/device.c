/* The device's half of a Searcher. */
#include "kernels/search/searcher.h"

#include "core/sizes.h"
#include "kernels/forced_kernel.h"
#include "kernels/opencl/hopper.h"
#include "kernels/opencl/routine_trial.h"
#include "kernels/search/filters.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

extern const char cl_top_k_ranking[], cl_search_round[], cl_search_lines[], cl_search_pack[],
    cl_search_mark[], cl_search_choose[], cl_search_refine[], cl_search_wgmma[], cl_search_mma[],
    cl_search_plain[], cl_mma_instructions[];

enum { PACK, FILTER, CHOOSE, REFINE };
enum { WARP_ITEMS = 32, FEW_CHOOSING_ITEMS = 64, REFINING_GROUPS = 1024 };

/* A round has at most so many entries for each that its thresholds come from, and so marks about as
 * many for each of the best k. */
enum { GROWTH = 2, NARROWEST_ROUND = 32 };

/* `refine` scores about so many entries in the time that `choose` takes for one. */
enum { REFINING_GAIN = 16 };

typedef struct {
    const char *name;
    int architecture;      /* the oldest that it runs on */
    int last_architecture; /* the newest */
    const char *text;
    bool is_wgmma; /* a work-group for each multiprocessor, with a warp that copies */
} Filter;

/* One that fails gives way to the next. */
static const Filter FILTERS[] = {
    {"wgmma", 90, 90, cl_search_wgmma, true},
    {"mma", 80, INT_MAX, cl_search_mma, false},
    {"split-reference", 0, INT_MAX, cl_search_plain, false},
};

static const Filter *first_filter(const Device *device)
{
    const char *name = forced_kernel();
    if (features_lacking(device->features, (Features){false, true, true}) ||
        device->max_work_group < SEARCH_TILE || device->has_short_loops)
        return NULL;
    for (const Filter *filter = FILTERS; filter < FILTERS + COUNT_OF(FILTERS); filter++)
        if (device->nvidia_architecture >= filter->architecture &&
            device->nvidia_architecture <= filter->last_architecture &&
            (name ? strcmp(name, filter->name) == 0 : filter->architecture > 0))
            return filter;
    return NULL;
}

Searching device_searching(const Device *device)
{
    return !first_filter(device) ? SEARCHES_NEVER
           : forced_kernel()     ? SEARCHES_ALWAYS
                                 : SEARCHES_WHERE_FASTER;
}

static int64_t choosing_items(const Searcher *self)
{
    return self->k <= FEW_CHOOSING_ITEMS ? FEW_CHOOSING_ITEMS : SEARCH_TILE;
}

static bool build_filter(const Searcher *self, const Filter *filter, DeviceRoutine *device,
                         Error *error)
{
    enum { LINE_BYTES = PACKED_DEPTH * sizeof(u16) };
    static const Ring RING = {
        WGMMA_FLOAT16, SEARCH_TILE,       TILE_QUERIES * LINE_BYTES, SEARCH_TILE * LINE_BYTES,
        .stages = 4,   .reading_warps = 8};
    const KernelSlot slots[] = {{"pack", &device->kernel[PACK]},
                                {"filter", &device->kernel[FILTER]},
                                {"choose", &device->kernel[CHOOSE]},
                                {"refine", &device->kernel[REFINE]},
                                {NULL, NULL}};
    device->group_items = choosing_items(self);
    device->method = filter;
    Text source = {0};
    runtime_add_instructions(device->runtime, &source);
    scoring_define(&self->scoring, &source);
    text_printf(&source,
                "#define INLINE FUNCTION __attribute__((always_inline))\n#define USES_PTX %d\n"
                "#define CHOOSING_ITEMS %d\n%s%s%s%s%s%s%s%s",
                filter->architecture > 0, (int)device->group_items, cl_order_keys, cl_top_k_ranking,
                cl_search_round, cl_search_lines, cl_search_pack, cl_search_mark, cl_search_choose,
                cl_search_refine);
    if (filter->is_wgmma)
        add_ring_source(&source, &RING);
    else if (filter->architecture > 0)
        text_add(&source, cl_mma_instructions);
    text_add(&source, filter->text);
    device->fingerprint = fingerprint_of(&source);
    return runtime_build(device->runtime, &source, filter->is_wgmma ? uncover_wgmma : NULL, slots,
                         error);
}

/* The tensor kernels use more local memory than a device admits to, so only a launch can tell. The
 * last filter's trial is the engine's to hold. */
bool searcher_build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    const Searcher *self = (const Searcher *)routine;
    const Runtime *runtime = device->runtime;
    char *notes = device->notes;
    const Filter *filter = first_filter(&runtime->device);
    for (; filter < FILTERS + COUNT_OF(FILTERS) - 1; filter++) {
        Error cause = {0};
        Verdict verdict = VERDICT_LACKING;
        bool ran = build_filter(self, filter, device, &cause) &&
                   device_routine_try(device, routine, &verdict, &cause);
        if (ran && verdict == VERDICT_RIGHT)
            break;
        for (int i = PACK; i <= REFINE; i++) {
            release_kernel(device->kernel[i]);
            device->kernel[i] = NULL;
        }
        size_t used = strlen(notes);
        snprintf(notes + used, sizeof device->notes - used, "%s %s; falling back to ", filter->name,
                 ran            ? "gave wrong answers"
                 : cause.log[0] ? "failed to build"
                                : "cannot run here");
    }
    size_t used = strlen(notes);
    snprintf(notes + used, sizeof device->notes - used, "%s filter", filter->name);
    return device->kernel[FILTER] || build_filter(self, filter, device, error);
}

static bool launch(const DeviceCall *call, int kernel, Grid grid, const Argument *arguments,
                   Error *error)
{
    return chain_launch(call->chain, call->device->kernel[kernel], grid, arguments, error);
}

static bool pack(const Searcher *self, const DeviceCall *call, const Round *round, int side,
                 Error *error)
{
    const SearchSide *own = side == QUERIES ? &round->queries : &round->entries;
    cl_int depth = (cl_int)self->depth;
    const Argument arguments[] = {ARGUMENT(*own),
                                  ARGUMENT(depth),
                                  ARGUMENT(self->scoring.terms[side]),
                                  BUFFER_ARGUMENT(call->buffer[SEARCH_WORKSPACE]),
                                  BUFFER_ARGUMENT(call->buffer[SEARCH_QUERIES + side]),
                                  {0}};
    Grid grid = {{round_up(own->lines, SEARCH_TILE) / PACKED_TOGETHER}, SEARCH_TILE, true};
    return launch(call, PACK, grid, arguments, error);
}

static bool filter_round(const DeviceCall *call, const Round *round, Error *error)
{
    const Filter *filter = call->device->method;
    cl_int tiles = (cl_int)(divide_up(round->queries.lines - round->first_query, TILE_QUERIES) *
                            divide_up(round->entries.lines, SEARCH_TILE));
    const Argument arguments[] = {
        ARGUMENT(*round), BUFFER_ARGUMENT(call->buffer[SEARCH_WORKSPACE]), ARGUMENT(tiles), {0}};
    Grid grid = {{tiles}, SEARCH_TILE, true};
    if (filter->is_wgmma) {
        grid.groups[0] = min64(tiles, call->device->runtime->device.compute_units);
        grid.items += WARP_ITEMS;
    }
    return launch(call, FILTER, grid, arguments, error);
}

static bool choose_marked(const DeviceCall *call, const Round *round, bool is_followed,
                          Error *error)
{
    cl_int is_second = false;
    Argument arguments[] = {ARGUMENT(*round),
                            BUFFER_ARGUMENT(call->buffer[SEARCH_WORKSPACE]),
                            BUFFER_ARGUMENT(call->buffer[SEARCH_QUERIES]),
                            BUFFER_ARGUMENT(call->buffer[SEARCH_ENTRIES]),
                            ARGUMENT(is_second),
                            {0}};
    int64_t queries = round->queries.lines - round->first_query;
    int64_t across = divide_up(round->entries.lines, SEARCH_TILE);
    bool may_swamp = across * SEARCH_TILE > round->most_marks;
    Grid choosing = {{queries}, call->device->group_items, is_followed || may_swamp};
    if (!launch(call, CHOOSE, choosing, arguments, error))
        return false;
    if (!may_swamp)
        return true;
    const Argument to_refine[] = {arguments[0], arguments[1], arguments[2], arguments[3], {0}};
    int64_t down = min64(divide_up(queries, REFINED_TOGETHER), REFINING_GROUPS / across);
    is_second = true;
    choosing.is_followed = is_followed;
    return launch(call, REFINE, (Grid){{across, down}, SEARCH_TILE, true}, to_refine, error) &&
           launch(call, CHOOSE, choosing, arguments, error);
}

bool searcher_queue(const Routine *routine, const DeviceCall *call, Error *error)
{
    const Searcher *self = (const Searcher *)routine;
    if (call->launch->arrays == HANDING_ARRAYS)
        return chain_copy(call->chain, call->buffer[HANDED_TO], call->offset[HANDED_TO],
                          call->buffer[HANDED_FROM], call->offset[HANDED_FROM],
                          call->launch->argument[0], error);
    int64_t seen;
    Round whole = searcher_round(self, call->launch, &seen);
    int64_t queries = whole.queries.lines;
    if (seen == 0 && !(chain_clear(call->chain, call->buffer[SEARCH_WORKSPACE], whole.best,
                                   queries * self->k * (int64_t)sizeof(Candidate), error) &&
                       pack(self, call, &whole, QUERIES, error)))
        return false;
    for (int64_t done = 0; done < whole.entries.lines;) {
        int64_t wanted = max64(GROWTH * (seen + done), max64(self->k, NARROWEST_ROUND));
        Round round = round_part(&whole, done, min64(wanted, self->width));
        /* Random entries stay well under this, even with those that fill up the last tile. */
        round.most_marks =
            max64(round.entries.lines / REFINING_GAIN, round.k * 2 * GROWTH) + SEARCH_TILE;
        done += round.entries.lines;
        if (!pack(self, call, &round, ENTRIES, error))
            return false;
        for (; round.first_query < queries; round.first_query += self->slice) {
            round.queries.lines = min64(round.first_query + self->slice, queries);
            bool is_followed = done < whole.entries.lines || round.queries.lines < queries;
            if (!filter_round(call, &round, error) ||
                !choose_marked(call, &round, is_followed, error))
                return false;
        }
    }
    return true;
}
