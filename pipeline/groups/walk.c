#include "pipeline/groups/walk.h"

#include "core/io.h"
#include "core/sizes.h"
#include "pipeline/pass/shapes.h"
#include "pipeline/plan/tiling.h"

#include <stdlib.h>

/* Folding downloads little, so its tiles can be this much longer than a transfer. */
enum { FOLDING_TILE_FACTOR = 2 };
/* A tile reads each label once for up to so many frames. */
enum { FRAMES_PER_TILE = 4 };
/* A device sorts the labels once for each tile, and keeps what does not change from one to the
 * next. */
enum { SLAB_ELEMENTS = 1 << 27 };
/* A schedule finishes each row by itself, which pays if it has so many states. */
enum { SHORTEST_SCHEDULED_ROW = 256 };
/* Blocks of fewer bytes in all are not worth a schedule, or one that sorts. */
#define MODEST_BYTES (16 * MIB)
#define PLENTY_OF_BYTES (64 * MIB)
/* What a block needs for its turns, and at least for its results. */
enum { BLOCK_OVERHEAD = 4096 };

int64_t group_states_offset(const GroupPrograms *code, int fold, int64_t rows, int64_t length)
{
    return program_output_offset(&code->folding, fold, rows * length);
}

int64_t group_states_bytes(const GroupPrograms *code, const GroupJob *job, int64_t rows,
                           int64_t length)
{
    return group_states_offset(code, code->folding.outputs, rows, length) +
           (code->needs_members && !job->known ? rows * (int64_t)sizeof(int64_t) : 0);
}

static int64_t known_bytes(const GroupJob *job)
{
    return job->known ? job->groups * KNOWN_GROUP_BYTES : 0;
}

/* For each result on its way out. A stored sum of integers has twice the words. */
static int64_t finished_bytes(const GroupPrograms *code, const GroupJob *job)
{
    return job->exports ? 2 * program_output_bytes(&code->folding) : dtype_size(code->result);
}

double group_walk_bytes(const GroupPrograms *code, const GroupJob *job, int64_t elements)
{
    int64_t each = program_output_bytes(&code->folding) + finished_bytes(code, job) +
                   (code->needs_members && !job->known ? (int64_t)sizeof(int64_t) : 0);
    return (double)job->groups * (double)elements * (double)each + (double)known_bytes(job) +
           2 * BLOCK_OVERHEAD;
}

static IndexMap map_of(const GroupJob *job, const Source *source)
{
    return index_map_broadcast(&source->shape, source->reversed, job->shape.rank);
}

/* The last seam between chunks up to `end`. Those of a slice, or of several files, are uneven. */
static int64_t seam_before(const GroupJob *job, int axis, int64_t end)
{
    for (int i = 0; i < job->values.sources; i++) {
        const Source *source = job->values.source[i];
        int stored = map_of(job, source).axis[axis];
        if (stored == NO_AXIS || source->storage.chunks.rank == 0 ||
            source->shape.dim[stored] != job->shape.dim[axis])
            continue;
        for (int64_t back = 0; back <= end; back = 2 * back + 1) {
            int64_t seam = source_seam(source, stored, end - back, 0);
            if (seam <= end)
                return seam;
        }
    }
    return end;
}

static int64_t step_length(const GroupWalk *self, int axis, int64_t start)
{
    int64_t left = self->job->shape.dim[axis] - start;
    if (left <= self->tile.dim[axis])
        return left;
    int64_t seam = seam_before(self->job, axis, start + self->tile.dim[axis]);
    return seam > start ? seam - start : self->tile.dim[axis];
}

static Shape column_counts(const GroupWalk *self)
{
    Shape counts = shape_collapsed(&self->job->shape, self->job->reduced);
    for (int axis = 0; axis < counts.rank; axis++)
        counts.dim[axis] = divide_up(counts.dim[axis], self->tile.dim[axis]);
    return counts;
}

static bool is_last_step(const GroupWalk *self)
{
    if (self->schedule.step)
        return self->step == self->schedule.steps - 1;
    const Shape *shape = &self->job->shape;
    bool is_last = true;
    FOR_EACH_BIT (axis, self->job->reduced)
        is_last &= self->at.start[axis] + self->at.size.dim[axis] == shape->dim[axis];
    return is_last || shape_elements(shape) == 0;
}

/* Sets `at` for the walk's `step`, which is the first or the one after that in `at`. */
static void enter_step(GroupWalk *self)
{
    const GroupJob *job = self->job;
    Box *at = &self->at;
    bool carries = true;
    for (int axis = job->shape.rank - 1; carries && axis >= 0; axis--) {
        if (!(job->reduced >> axis & 1))
            continue;
        if (self->schedule.step) {
            at->start[axis] = self->schedule.step[self->step].start;
            at->size.dim[axis] = self->schedule.step[self->step].length;
            return;
        }
        at->start[axis] += at->size.dim[axis];
        carries = self->step == 0 || at->start[axis] == job->shape.dim[axis];
        at->start[axis] = carries ? 0 : at->start[axis];
        at->size.dim[axis] = step_length(self, axis, at->start[axis]);
    }
}

bool group_walk_next(GroupWalk *walk, Box *tile, GroupVisit *visit)
{
    if (walk->band_start >= walk->columns)
        return false;
    const Shape *shape = &walk->job->shape;
    if (walk->column == walk->band_start)
        enter_step(walk);
    Box place = box_element(&(Box){.size = column_counts(walk)}, walk->column);
    *tile = walk->at;
    tile->size.rank = shape->rank;
    FOR_EACH_BIT (axis, ~walk->job->reduced & (uint32_t)((UINT64_C(1) << shape->rank) - 1)) {
        tile->start[axis] = place.start[axis] * walk->tile.dim[axis];
        tile->size.dim[axis] = min64(walk->tile.dim[axis], shape->dim[axis] - tile->start[axis]);
    }
    *visit = (GroupVisit){walk->column % walk->blocks, walk->step, is_last_step(walk)};
    if (++walk->column < min64(walk->band_start + walk->band, walk->columns))
        return true;
    walk->step = visit->is_last ? 0 : walk->step + 1;
    walk->column = walk->band_start += visit->is_last ? walk->band : 0;
    return true;
}

static int count_streams(const Edge *edge)
{
    int streams = 0;
    for (int i = 0; i < edge->sources; i++)
        streams += edge->source[i]->sequential;
    return streams;
}

/* For each element: what is read; what is stored of it, and a tile's states; and the labels, with a
 * device's tables of them. */
static int64_t element_bytes(const GroupJob *job, const GroupPrograms *code)
{
    int64_t bytes = 2 * program_output_bytes(&code->folding) + 4 * (int64_t)sizeof(int32_t);
    for (int i = 0; i < job->values.sources; i++)
        bytes += source_element_size(job->values.source[i]);
    for (int i = 0; i < job->labels.sources; i++)
        bytes += source_element_size(job->labels.source[i]);
    return bytes;
}

static TileConstraints constraints_of(const GroupJob *job, const GroupPrograms *code,
                                      const Budget *budget)
{
    TileConstraints constraints = {.in_order = count_streams(&job->labels) > 0};
    int64_t widest = sizeof(float);
    for (int i = 0; i < job->values.sources; i++) {
        const Source *source = job->values.source[i];
        IndexMap map = map_of(job, source);
        constrain_to_source(&constraints, source, &map);
        widest = max64(widest, source_element_size(source));
    }
    int64_t bytes = FOLDING_TILE_FACTOR * budget->chunk_bytes;
    /* Streams may have one writer, which stalls once the pipe that is not being read is full. */
    if (count_streams(&job->values) + count_streams(&job->labels) > 1)
        bytes = min64(bytes, PIPE_BYTES / 4);
    constraints.limit =
        clamp64(3 * budget->largest_tile / element_bytes(job, code), 1, MAX_LAUNCH_ELEMENTS);
    constraints.target = clamp64(bytes / widest, 1, constraints.limit / 3);
    for (int i = 0; i < job->values.sources; i++)
        constraints.target = target_for_source(job->values.source[i], constraints.target);
    return constraints;
}

static Shape choose_shape(const GroupJob *job, TileConstraints constraints)
{
    Shape space = job->shape;
    for (int axis = 0; axis < space.rank; axis++)
        space.dim[axis] = max64(space.dim[axis], 1);
    if (group_extents(job, &space).inner > 1) {
        constraints.deep = job->reduced;
    } else if (!constraints.in_order) {
        Shape frames = smallest_tile(&space, &constraints);
        int axis = space.rank - 1;
        while (axis >= 0 && (job->reduced >> axis & 1 || space.dim[axis] == 1))
            axis--;
        if (axis >= 0 && frames.dim[axis] == 1 &&
            shape_elements(&frames) <= constraints.target / FRAMES_PER_TILE) {
            frames.dim[axis] = min64(FRAMES_PER_TILE, space.dim[axis]);
            constrain_to_chunks(&constraints, frames);
        }
    }
    return choose_tile(&space, &constraints);
}

static bool can_fold(const GroupJob *job, const Shape *tile, const Budget *budget)
{
    return shape_depth(tile, job->reduced) / LEAST_ELEMENTS_PER_STATE >= job->groups &&
           (!budget->on_device || job->groups <= MOST_DEVICE_GROUPS);
}

/* Gives the walk a tile of many coded frames, if the device can fold that into few states. */
static void choose_device_slab(GroupWalk *self, const GroupPrograms *code,
                               TileConstraints constraints, const Budget *budget, int64_t room)
{
    const GroupJob *job = self->job;
    if (room == 0 || shape_elements(&job->shape) == 0 || group_extents(job, &job->shape).inner > 1)
        return;
    int64_t states = min64(budget->chunk_bytes, budget->largest_tile) / 2;
    int64_t frames = states / group_states_bytes(code, job, job->groups, 1);
    int64_t limit = constraints.limit = clamp64(room / element_bytes(job, code), 1, SLAB_ELEMENTS);
    int64_t frame = min64(shape_depth(&job->shape, job->reduced), limit);
    constraints.target = clamp64(frames, 1, limit / frame) * frame;
    Shape tile = choose_tile(&job->shape, &constraints);
    self->has_device_slab = can_fold(job, &tile, budget) &&
                            shape_depth(&tile, ~job->reduced) <= frames &&
                            shape_elements(&tile) >= shape_elements(&self->tile) &&
                            !shape_equal(&self->tile, &job->shape);
    self->tile = self->has_device_slab ? tile : self->tile;
}

static void size_block(GroupWalk *self, const GroupPrograms *code)
{
    const GroupJob *job = self->job;
    int64_t length = shape_depth(&self->tile, ~job->reduced);
    int64_t results =
        max64(shape_elements(&self->tile), BLOCK_OVERHEAD / finished_bytes(code, job));
    self->rows = self->schedule.step ? self->schedule.rows : job->groups;
    self->finished_rows = self->schedule.step ? 1 : clamp64(results / length, 1, self->rows);
    self->block_bytes = group_states_bytes(code, job, self->rows, length);
}

/* With what finishing it takes. */
static int64_t block_cost(const GroupWalk *self, const GroupPrograms *code)
{
    return self->block_bytes + BLOCK_OVERHEAD +
           self->finished_rows * shape_depth(&self->tile, ~self->job->reduced) *
               finished_bytes(code, self->job);
}

static bool try_schedule(GroupWalk *self, const GroupPrograms *code, bool sorts, Error *error)
{
    int axis = __builtin_ctz(self->job->reduced);
    int64_t extent = self->job->shape.dim[axis];
    int64_t steps = 0;
    for (int64_t start = 0; start < extent; steps++)
        start += step_length(self, axis, start);
    ScheduledStep *step = allocate((size_t)max64(steps, 1) * sizeof *step, error);
    for (int64_t i = 0, start = 0; step && i < steps; start += step[i++].length)
        step[i] = (ScheduledStep){start, .length = step_length(self, axis, start)};
    group_schedule_close(&self->schedule);
    if (!step || !group_schedule_open(&self->schedule, self->job, step, steps, sorts, error))
        return false;
    size_block(self, code);
    return true;
}

/* The columns that the array's own order keeps open. */
static int64_t columns_in_order(const GroupWalk *self)
{
    Shape counts = column_counts(self);
    return shape_depth(&counts, UINT32_MAX << __builtin_ctz(self->job->reduced));
}

/* Gives the tile the smallest blocks that its order allows, or else those that sorting does. */
static bool plan_blocks(GroupWalk *self, const GroupPrograms *code, const Budget *budget,
                        int64_t room, bool in_order, Error *error)
{
    const GroupJob *job = self->job;
    self->folds_tiles = can_fold(job, &self->tile, budget);
    group_schedule_close(&self->schedule);
    size_block(self, code);
    bool may_schedule = job->known && __builtin_popcount(job->reduced) == 1 && !self->folds_tiles &&
                        shape_elements(&job->shape) > 0 &&
                        shape_depth(&self->tile, ~job->reduced) >= SHORTEST_SCHEDULED_ROW;
    if (!may_schedule ||
        block_cost(self, code) <= min64(room, MODEST_BYTES) / columns_in_order(self))
        return true;
    if (!try_schedule(self, code, false, error))
        return false;
    /* Sorting goes back and forth among files, which costs little only if nothing is decoded. */
    bool is_plain = true;
    for (int i = 0; i < job->values.sources; i++)
        is_plain &=
            job->values.source[i]->decoding_bytes == 0 && job->values.source[i]->least_read == 0;
    int64_t most = is_plain ? min64(room, PLENTY_OF_BYTES) / columns_in_order(self) : room;
    return in_order || block_cost(self, code) <= most || try_schedule(self, code, true, error);
}

static bool narrow_column(GroupWalk *self)
{
    for (int axis = 0; axis < self->tile.rank; axis++) {
        if (!(self->job->reduced >> axis & 1) && self->tile.dim[axis] > 1) {
            self->tile.dim[axis] = divide_up(self->tile.dim[axis], 2);
            return true;
        }
    }
    return false;
}

bool group_walk_choose(GroupWalk *walk, const GroupJob *job, const GroupPrograms *code,
                       const Budget *budget, int64_t room, int64_t slab_room, Error *error)
{
    TileConstraints constraints = constraints_of(job, code, budget);
    group_schedule_close(&walk->schedule);
    *walk = (GroupWalk){job, .tile = choose_shape(job, constraints)};
    choose_device_slab(walk, code, constraints, budget, slab_room);
    int64_t for_blocks = room - known_bytes(job);
    do {
        if (!plan_blocks(walk, code, budget, for_blocks, constraints.in_order, error))
            return false;
    } while (!constraints.in_order && block_cost(walk, code) > for_blocks && narrow_column(walk));
    int64_t fitting = for_blocks / block_cost(walk, code);
    int64_t band = columns_in_order(walk);
    if (constraints.in_order && fitting < band)
        return edge_spool(&job->values, error) && edge_spool(&job->labels, error) &&
               group_walk_choose(walk, job, code, budget, room, slab_room, error);
    Shape counts = column_counts(walk);
    walk->columns = shape_elements(&counts);
    /* Threads add to different blocks at once. That changes no block's order, and so no bits. */
    int64_t shared = min64(budget->threads, MODEST_BYTES * budget->threads / walk->block_bytes);
    walk->blocks = clamp64(max64(band, 2 * shared), 1, min64(fitting, walk->columns));
    walk->band =
        min64(walk->folds_tiles || constraints.in_order ? band : max64(band, shared), walk->blocks);
    return true;
}
