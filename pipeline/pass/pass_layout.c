/* Decides a pass's tiles, which inputs are resident or in slabs, and where things lie in a slot. */
#include "core/io.h"
#include "core/number.h"
#include "core/sizes.h"
#include "pipeline/pass/pass_lines.h"
#include "pipeline/plan/slab_shape.h"

#include <stdio.h>
#include <stdlib.h>

/* Below this many elements for each outer result, it pays to gather and fold across the results. */
enum { SHORTEST_FOLDED_RUN = 64 };
/* A copy of the states should have this much depth behind it, and this many elements in all. */
enum { DEPTH_PER_COPY = 64, ELEMENTS_PER_COPY = 4096 };
/* Merging the copies on the device takes a launch, which only long folds repay. */
enum { SPANNED_DEPTH_PER_COPY = 8192 };
/* So many states keep a device busy. */
enum { BUSY_STATES = 1 << 16 };
/* Folding downloads little, so its tiles can be this much longer for the same memory. */
enum { FOLDING_TILE_FACTOR = 2 };
/* The lines of spanning terms may take so many times the bytes of a transfer. */
enum { HOST_LINES_FACTOR = 2, DEVICE_LINES_FACTOR = 8 };
/* One thread can merge states that are at most one part in so many of their tile. */
enum { LIGHT_STATES_SHARE = 16 };

/* Writing a spool and copying it costs about as much as reading an input so many times. */
enum { SPOOLING_PASSES = 8 };

static int64_t bytes_of(const Source *source)
{
    return shape_elements(&source->shape) * source_element_size(source);
}

static bool must_be_resident(const PassPlan *self, int input)
{
    return self->input[input].source->sequential &&
           !input_can_stream(self->code->pass, &self->code->input[input]);
}

/* Takes the inputs that tiles would read again, streams first, while they fit. */
static bool choose_residents(PassPlan *self, const Budget *budget, Error *error)
{
    const Pass *pass = self->code->pass;
    Shape walked = shape_collapsed(&pass->space, pass->spanned);
    int64_t room = min64(budget->resident, budget->largest_buffer);
    for (int i = 0; i < self->code->inputs; i++)
        self->input[i].resident = false;
    for (int streams = 1; streams >= 0; streams--) {
        for (int i = 0; i < self->code->inputs; i++) {
            InputPlace *place = &self->input[i];
            bool wanted =
                streams ? must_be_resident(self, i)
                        : !place->resident && index_map_repeats(&self->code->input[i].map, &walked);
            int64_t bytes = round_up(bytes_of(place->source), READ_ALIGNMENT);
            if (wanted && bytes <= room && shape_elements(&pass->space) != 0) {
                place->resident = true;
                room -= bytes;
            } else if (wanted && !source_spool(place->source, error)) {
                return false;
            }
        }
    }
    return true;
}

/* The carried group with the most states, or -1. */
static int largest_group(const PassPlan *self)
{
    const Pass *pass = self->code->pass;
    int largest = -1;
    for (int i = 0; i < pass->groups; i++)
        if (!pass->group[i].local &&
            (largest < 0 || shape_depth(&pass->space, ~pass->group[i].folded) >
                                shape_depth(&pass->space, ~pass->group[largest].folded)))
            largest = i;
    return largest;
}

/* The most elements that the space, or anything local, has along the spanned axes. */
static int64_t spanned_depth(const Pass *pass)
{
    int64_t depth = max64(shape_depth(&pass->space, pass->spanned), 1);
    for (const Group *group = pass->group; group < pass->group + pass->groups; group++) {
        depth = max64(depth, shape_depth(&group->shape, pass->spanned));
        if (!group->spanning)
            continue;
        Shape input = spanning_input(group->spanning, &group->shape);
        depth = max64(depth, shape_depth(&input, pass->spanned));
    }
    return depth;
}

/* False if the result has one element for all of those. */
static bool stores_along_span(const Pass *pass)
{
    return pass->spanned & ~index_map_unpaired(&pass->root_frame);
}

static Shape spanning(const Pass *pass, Shape tile)
{
    FOR_EACH_BIT (axis, pass->spanned)
        tile.dim[axis] = pass->space.dim[axis];
    return tile;
}

/* The host's lines must stay in the cache from one launch to the next. That leaves few to a tile,
 * and they are best read side by side. */
static void constrain_to_lines(TileConstraints *constraints, const PassPlan *self,
                               int64_t chunk_bytes, const Budget *budget)
{
    const Pass *pass = self->code->pass;
    Shape smallest = shape_collapsed(&pass->space, ~pass->spanned);
    int64_t room = chunk_bytes * (budget->on_device ? DEVICE_LINES_FACTOR : HOST_LINES_FACTOR);
    constraints->deep = 0;
    constraints->spanned = smallest;
    /* The count of lines is the length of a transposed array's runs. */
    int64_t most = constraints->fast_axes ? INT64_MAX : constraints->target;
    constraints->target = clamp64(room / lines_bytes(self->code, &smallest), 1, most);
}

/* The constraints are for the space without its spanned axes. */
static TileConstraints constraints_for(const PassPlan *self, const Sink *sink, const Budget *budget)
{
    const Pass *pass = self->code->pass;
    TileConstraints constraints = {.in_order = sink && sink->sequential};
    int64_t widest = 1;
    int streams = 0;
    int64_t together = sink ? dtype_size(sink->dtype) + sink->encoded_bytes : 0;
    if (sink) {
        IndexMap map = index_map_inverse(&pass->root_frame);
        constrain_to_chunks(&constraints, index_map_chunks(&map, &sink->chunks));
    }
    for (int i = 0; i < self->code->inputs; i++) {
        const Source *source = self->input[i].source;
        if (self->input[i].resident)
            continue;
        widest = max64(widest, source_element_size(source));
        together += source_element_size(source);
        streams += source->sequential;
        constrain_to_source(&constraints, source, &self->code->input[i].map);
    }
    int largest = largest_group(self);
    if (largest >= 0 && !pass->group[largest].whole)
        constraints.deep = pass->group[largest].folded;
    int64_t depth = spanned_depth(pass);
    int64_t chunk_bytes = min64(budget->chunk_bytes, budget->largest_tile);
    chunk_bytes *= sink ? 1 : FOLDING_TILE_FACTOR;
    /* Streams may have one writer, which stalls once the pipe that is not being read is full. */
    chunk_bytes = streams > 1 ? min64(chunk_bytes, PIPE_BYTES / 4) : chunk_bytes;
    int64_t stored = sink ? dtype_size(sink->dtype) : 1;
    int64_t taken = chunk_bytes / widest / depth;
    int64_t given = chunk_bytes / stored / (stores_along_span(pass) ? depth : 1);
    int64_t target = constraints.target = max64(min64(taken, given), 1);
    for (int i = 0; i < self->code->inputs; i++)
        if (!self->input[i].resident)
            constraints.target =
                min64(constraints.target, target_for_source(self->input[i].source, target));
    constraints.limit =
        max64(min64(budget->largest_tile / max64(together, 1), MAX_LAUNCH_ELEMENTS) / depth, 1);
    if (pass->spannings)
        constrain_to_lines(&constraints, self, chunk_bytes, budget);
    return constraints;
}

static void place_group(PassPlan *self, int number, const Budget *budget)
{
    const Group *group = &self->code->pass->group[number];
    const GroupCode *code = &self->code->group[number];
    GroupPlace *place = &self->group[number];
    RingSize *slot = &self->base.slot;
    Box region = group_region(self->code->pass, group, &(Box){.size = self->walk.tile});
    Shape size = shape_collapsed(&region.size, index_map_unpaired(&group->frame));
    int64_t results = shape_depth(&size, ~group->folded);
    int64_t depth = shape_depth(&size, group->folded);
    int64_t run = depth;
    for (int axis = size.rank - 1; axis >= 0 && !(group->folded >> axis & 1 && size.dim[axis] > 1);
         axis--)
        run *= size.dim[axis];
    place->kept_inside = run < SHORTEST_FOLDED_RUN;
    int64_t copies = min64(depth / DEPTH_PER_COPY, depth * results / ELEMENTS_PER_COPY);
    copies = self->has_device_slab ? min64(copies, BUSY_STATES / results) : copies;
    /* Where tiles hold all that a result needs, its rounding should not depend on the tile. */
    bool is_spanned =
        group->local || (!group->whole && !(group->folded & ~self->code->pass->spanned));
    copies = is_spanned ? depth / SPANNED_DEPTH_PER_COPY : copies;
    place->copies = (int)clamp64(copies, 1, budget->fold_copies);
    place->merges_copies = is_spanned && place->copies > 1;

    const Program *folding = &self->code->program[code->folding];
    int64_t *end = group->local ? &slot->input_bytes : &slot->output_bytes;
    place->states = round_up(*end, READ_ALIGNMENT);
    *end =
        place->states + program_output_offset(folding, folding->outputs, results * place->copies);
    if (group->local) {
        const Program *finishing = &self->code->program[code->finishing];
        place->results = *end;
        *end += program_output_offset(finishing, finishing->outputs, results);
    }
}

/* Lays a slot out for the largest tile, and returns the bytes that it takes with its scratch. */
static int64_t place_in_slot(PassPlan *self, Tile *largest, const Sink *sink, const Budget *budget)
{
    Plan *plan = &self->base;
    tile_clear(largest);
    largest->region = (Box){.size = self->has_device_slab ? self->walk.slab : self->walk.tile};
    pass_add_reads(self, largest);
    if (self->has_device_slab)
        device_slab_take_reads(&self->device_slab, largest);
    largest->region.size = self->walk.tile;
    plan->slot = (RingSize){.input_bytes = largest->step.input_bytes};
    plan->work.resident_bytes[BUFFER_SCRATCH] = 0;
    for (int i = 0; i < self->code->pass->groups; i++)
        if (self->code->pass->group[i].spanning)
            lines_place(self, i, largest);
        else
            place_group(self, i, budget);
    pass_add_launches(self, largest);
    plan->slot.output_bytes = largest->step.output_bytes;
    int64_t encoded = sink ? shape_elements(&largest->box.size) * sink->encoded_bytes : 0;
    return plan->slot.input_bytes + plan->slot.output_bytes + encoded +
           plan->work.resident_bytes[BUFFER_SCRATCH];
}

/* Halves the band along the first kept axis that makes a difference. False if there is none. */
static bool narrow_band(PassPlan *self, int group)
{
    uint32_t folded = self->code->pass->group[group].folded;
    Walk *walk = &self->walk;
    bool open = false;
    for (int axis = 0; axis < walk->band.rank; axis++) {
        int64_t slabs = divide_up(walk->band.dim[axis], walk->slab.dim[axis]);
        if (open && !(folded >> axis & 1) && slabs > 1) {
            walk->band.dim[axis] = divide_up(slabs, 2) * walk->slab.dim[axis];
            return true;
        }
        open |= folded >> axis & 1 && slabs > 1;
    }
    return false;
}

double pass_carry_bytes(const PassPlan *self)
{
    double bytes = 0;
    for (int i = 0; i < self->code->pass->groups; i++)
        if (!self->code->pass->group[i].local && !self->code->pass->group[i].whole)
            bytes += carry_bytes(self->code, i, &self->walk);
    return bytes;
}

/* Whether the carried states fit, in bands if need be. */
static bool fit_states(PassPlan *self)
{
    self->walk.band = self->code->pass->space;
    while (pass_carry_bytes(self) > (double)self->carried_bytes)
        if (shape_elements(&self->code->pass->space) <= 0 ||
            !narrow_band(self, largest_group(self)))
            return false;
    return true;
}

/* Cuts tiles from the slab, or from the space if that is NULL. False if not even one element fits.
 */
static bool fit_tile(PassPlan *self, Tile *largest, const Sink *sink, const Budget *budget,
                     TileConstraints constraints, const Shape *slab)
{
    const Pass *pass = self->code->pass;
    Shape walked = slab ? *slab : shape_collapsed(&pass->space, pass->spanned);
    int64_t room = budget->largest_tile / (slab ? SLAB_TILE_SHARE : 1);
    for (;; constraints.limit /= 2) {
        self->walk.tile = spanning(pass, choose_tile(&walked, &constraints));
        self->walk.slab = slab ? spanning(pass, *slab) : self->walk.tile;
        bool slot_fits = place_in_slot(self, largest, sink, budget) <= room;
        bool states_fit = fit_states(self) || has_unknown_length(&pass->space);
        if ((slot_fits && states_fit) || constraints.limit <= 1)
            return slot_fits && states_fit;
    }
}

static bool has_chunks(const InputPlace *place)
{
    return !place->resident && place->source->storage.chunks.rank > 0;
}

/* The most elements of the space without its spanned axes. */
static int64_t slab_limit(const PassPlan *self, const Budget *budget)
{
    const Pass *pass = self->code->pass;
    int64_t room = budget->slabs;
    int64_t together = 0;
    for (const InputPlace *place = self->input; place < self->input + self->code->inputs; place++) {
        together += has_chunks(place) ? source_element_size(place->source) : 0;
        room -= has_chunks(place) ? place->source->decoding_bytes : 0;
    }
    return together ? room / together / spanned_depth(pass) : 0;
}

/* With slabs, tiles need to suit only the output's chunks. */
static TileConstraints constraints_within_slab(const Sink *sink, TileConstraints constraints)
{
    constraints.grains = sink && sink->chunks.rank > 0;
    constraints.in_memory = true;
    return constraints;
}

/* Changes the walk only if that pays and fits. */
static bool fit_device_slab(PassPlan *self, Tile *largest, const Budget *budget,
                            TileConstraints constraints)
{
    self->has_device_slab = pass_choose_device_slab(self, &constraints, budget, &self->walk);
    if (!self->has_device_slab)
        return false;
    if (place_in_slot(self, largest, NULL, budget) <= budget->largest_tile / 2 && fit_states(self))
        return true;
    self->has_device_slab = false;
    fit_tile(self, largest, NULL, budget, constraints, NULL);
    return false;
}

static void choose_walk(PassPlan *self, Tile *largest, const Sink *sink, const Budget *budget)
{
    const Pass *pass = self->code->pass;
    TileConstraints constraints = constraints_for(self, sink, budget);
    self->has_device_slab = false;
    fit_tile(self, largest, sink, budget, constraints, NULL);
    if (shape_elements(&pass->space) <= 0 || fit_device_slab(self, largest, budget, constraints))
        return;
    SlabProblem problem = {shape_collapsed(&pass->space, pass->spanned), constraints,
                           shape_collapsed(&self->walk.tile, pass->spanned),
                           .limit = slab_limit(self, budget)};
    TileConstraints within = constraints_within_slab(sink, constraints);
    problem.unit = smallest_tile(&problem.space, &within);
    Shape slab;
    if (!choose_slab(&problem, &slab))
        return;
    /* Encoding a chunk twice is worse than what slabs would spare. */
    if (!fit_tile(self, largest, sink, budget, within, &slab) ||
        shape_elements(&self->walk.tile) <
            shape_elements(&problem.unit) * shape_depth(&pass->space, pass->spanned))
        fit_tile(self, largest, sink, budget, constraints, NULL);
}

/* Gives a slab to each input whose chunks the tiles cut. */
static bool open_slabs(PassPlan *self, const Budget *budget, Error *error)
{
    const Shape *space = &self->code->pass->space;
    const Walk *walk = &self->walk;
    if (self->has_device_slab) {
        Tile largest = {.region.size = walk->slab};
        pass_add_reads(self, &largest);
        device_slab_open(&self->device_slab, &self->base, &largest, budget);
        return true;
    }
    for (int i = 0; i < self->code->inputs; i++) {
        InputPlace *place = &self->input[i];
        if (!has_chunks(place))
            continue;
        const IndexMap *map = &self->code->input[i].map;
        Shape grain = index_map_chunks(map, &place->source->storage.chunks);
        bool cut = tiles_per_chunk(space, &walk->slab, &grain) > 1;
        self->base.cuts_chunks |= cut;
        if (shape_equal(&walk->slab, &walk->tile) ||
            (!cut && tiles_per_chunk(&walk->slab, &walk->tile, &grain) == 1))
            continue;
        Box region = pass_input_region(self, i, &(Box){.size = walk->slab});
        Box stored = index_map_box(map, &region);
        if (!slab_open(&place->slab, place->source, &stored.size, budget->chunk_bytes, error))
            return false;
        self->base.slab_bytes += shape_elements(&stored.size) * source_element_size(place->source);
    }
    return true;
}

/* Bands come back to the start of a stream. Sets `spooled` if there was one. */
static bool spool_for_bands(PassPlan *self, bool *spooled, Error *error)
{
    for (int i = 0;
         i < self->code->inputs && !shape_equal(&self->walk.band, &self->code->pass->space); i++) {
        InputPlace *place = &self->input[i];
        *spooled |= !place->resident && place->source->sequential;
        if (!place->resident && !source_spool(place->source, error))
            return false;
    }
    return true;
}

/* Leaves to the tiles those inputs that no two of them share. */
static bool release_unshared(PassPlan *self)
{
    const Shape *space = &self->code->pass->space;
    Shape counts = *space;
    for (int axis = 0; axis < counts.rank; axis++)
        counts.dim[axis] =
            space->dim[axis] >= 0 && space->dim[axis] <= self->walk.tile.dim[axis] ? 1 : 2;
    bool released = false;
    for (int i = 0; i < self->code->inputs; i++) {
        InputPlace *place = &self->input[i];
        bool plain = !place->source->sequential && place->source->storage.chunks.rank == 0;
        if (place->resident && plain && !index_map_repeats(&self->code->input[i].map, &counts)) {
            place->resident = false;
            released = true;
        }
    }
    return released;
}

static void place_residents(PassPlan *self, const Budget *budget)
{
    Plan *plan = &self->base;
    int64_t *bytes = &plan->work.resident_bytes[BUFFER_OPERANDS];
    for (InputPlace *place = self->input; place < self->input + self->code->inputs; place++) {
        if (!place->resident)
            continue;
        const Source *source = place->source;
        int size = source_element_size(source);
        int64_t room =
            max64(budget->largest_tile - plan->slot.output_bytes, plan->slot.input_bytes);
        TileConstraints constraints = {max64(budget->chunk_bytes / size, 1), max64(room / size, 1),
                                       .in_order = true};
        constrain_to_chunks(&constraints, source->storage.chunks);
        Shape piece = choose_tile(&source->shape, &constraints);
        place->pieces = tile_walk(&(Box){.size = source->shape}, &piece);
        place->offset = *bytes;
        *bytes += round_up(bytes_of(source), READ_ALIGNMENT);
        self->resident_tiles += tile_count(&source->shape, &piece);
        plan->slot.input_bytes = max64(plan->slot.input_bytes, shape_elements(&piece) * size);
    }
}

static bool settle_walk(PassPlan *self, Tile *largest, const Sink *sink, const Budget *budget,
                        Error *error)
{
    bool spooled = false;
    choose_walk(self, largest, sink, budget);
    if (!spool_for_bands(self, &spooled, error))
        return false;
    if (release_unshared(self) || spooled)
        choose_walk(self, largest, sink, budget);
    for (int i = 0; i < largest->step.launches; i++)
        if (largest->step.launch[i].kind == LAUNCH_PROGRAM)
            self->base.work.rank =
                (int)max64(self->base.work.rank, largest->step.launch[i].program.size.rank);
    return spool_for_bands(self, &spooled, error);
}

/* Whether the tiles that suit the sink cut some input so finely that a spool would be faster. */
static bool wants_spool(PassPlan *self, const Sink *sink, const Budget *budget)
{
    const Pass *pass = self->code->pass;
    if (!sink || sink->is_temporary || (!sink->sequential && sink->chunks.rank == 0) ||
        has_unknown_length(&pass->space))
        return false;
    IndexMap root = index_map_inverse(&pass->root_frame);
    double worst = SPOOLING_PASSES;
    for (int i = 0; i < self->code->inputs; i++) {
        const Source *source = self->input[i].source;
        if (self->input[i].resident || source->sequential || bytes_of(source) <= budget->slabs)
            continue;
        Shape stored = source_grain(source);
        Shape grain = index_map_chunks(&self->code->input[i].map, &stored);
        double passes = tiles_per_chunk(&pass->space, &self->walk.slab, &grain);
        if (passes > worst) {
            worst = passes;
            self->base.input_grain = index_map_box(&root, &(Box){.size = grain}).size;
        }
    }
    return worst > SPOOLING_PASSES;
}

static void write_notes(PassPlan *self)
{
    Plan *plan = &self->base;
    int64_t resident = plan->work.resident_bytes[BUFFER_OPERANDS];
    bool banded = !shape_equal(&self->walk.band, &self->code->pass->space);
    const char *slabs = self->has_device_slab ? " from device slabs of "
                        : plan->slab_bytes    ? " from slabs of "
                                              : "";
    snprintf(plan->notes, sizeof plan->notes, "%s, tiles of %.52s%s%.52s%s%.52s%s%s",
             self->code->pass->root == NO_TERM ? "reducing" : "storing",
             shape_text(&self->walk.tile).text, slabs,
             *slabs ? shape_text(&self->walk.slab).text : "", banded ? " in bands of " : "",
             banded ? shape_text(&self->walk.band).text : "", resident ? ", resident " : "",
             resident ? size_text(resident).text : "");
}

bool pass_place_walk(PassPlan *self, const Budget *budget, Error *error)
{
    size_t launches = (size_t)self->base.most_launches;
    Tile largest = {.step.launch = allocate(launches * sizeof(Launch), error)};
    if (!largest.step.launch)
        return false;
    place_in_slot(self, &largest, NULL, budget);
    free(largest.step.launch);
    return true;
}

bool pass_open_carries(PassPlan *self, Error *error)
{
    const Pass *pass = self->code->pass;
    for (int i = 0; i < pass->groups; i++) {
        CarryJob job = {self->context, self->code, i,
                        self->array,   self->walk, self->group[i].copies};
        if (!pass->group[i].local && !(self->group[i].carry = carry_open(&job, error)))
            return false;
    }
    return true;
}

/* Whether one thread merges the tiles' states as fast as several would. If all tiles have the same
 * results, several would only take turns, and pull the states from cache to cache. */
static bool merges_on_one_thread(const PassPlan *self)
{
    const Pass *pass = self->code->pass;
    bool take_turns = true;
    for (int i = 0; i < pass->groups; i++) {
        const Group *group = &pass->group[i];
        take_turns &=
            group->local || group->whole ||
            (self->group[i].copies == 1 && shape_depth(&self->walk.tile, ~group->folded) ==
                                               shape_depth(&pass->space, ~group->folded));
    }
    return take_turns ||
           self->base.slot.output_bytes <= self->base.slot.input_bytes / LIGHT_STATES_SHARE;
}

bool pass_arrange(Plan *plan, const Sink *sink, const Budget *budget, Error *error)
{
    PassPlan *self = (PassPlan *)plan;
    const Pass *pass = self->code->pass;
    Tile largest = {.step.launch = allocate((size_t)plan->most_launches * sizeof(Launch), error)};
    bool settled = largest.step.launch && choose_residents(self, budget, error) &&
                   settle_walk(self, &largest, sink, budget, error);
    free(largest.step.launch);
    if (settled && (plan->wants_seekable_sink = wants_spool(self, sink, budget)))
        return true;
    if (!settled || !open_slabs(self, budget, error))
        return false;
    plan->absorbs_fast = !sink && !self->has_device_slab && merges_on_one_thread(self);
    place_residents(self, budget);
    lines_add_work(self, budget);
    if (!pass_open_carries(self, error))
        return false;
    self->bands = tile_walk(&(Box){.size = pass->space}, &self->walk.band);
    self->slabs.done = self->tiles.done = true;
    int64_t tiles = tile_count(&pass->space, &self->walk.tile);
    plan->slot.slots = tiles < 0 || plan->slab_bytes || self->has_device_slab
                           ? INT32_MAX
                           : (int)min64(tiles + self->resident_tiles, INT32_MAX);
    write_notes(self);
    return true;
}
