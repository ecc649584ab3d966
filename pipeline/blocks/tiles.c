#include "pipeline/blocks/tiles.h"

#include "core/number.h"
#include "core/sizes.h"
#include "pipeline/plan/tiling.h"

#include <inttypes.h>

/* A block may take so many transfers' bytes to get long runs or little halo. */
enum { LARGE_BLOCK_CHUNKS = 16 };
/* In elements: runs that are cheap to read, and what starting a run costs. */
enum { LONG_RUN = 8192, RUN_COST = 256 };
/* The same for a source that lies in another order. Its runs may be read together, gaps and all. */
enum { TRANSPOSED_RUN_COST = 32 };
/* Halos, as a share of the block, that are not worth a large block, and the largest. */
#define SLIGHT_HALO 0.125
#define BEARABLE_HALO 0.5
/* Thicker ones are worth a ring of fewer slots, which ALL_ROOM asks for in the place of a size. */
#define HEAVY_HALO 4.0
enum { ALL_ROOM = -1 };
/* A whole granule is worth runs that waste so much. */
enum { SHORT_RUN_WASTE = 4 };
/* Blocks that cost so many times more to suit the sink go through a spool instead. */
enum { SPOOLING_COST = 3 };
/* So do those that read a source so many times, unless it is small enough for the caches. */
enum { SPOOLING_READINGS = 8, CACHED_TILES = 4 };

/* A "tile" here is a block with 1 along the axes that are always whole. */
typedef struct {
    BlockTiles *tiles;
    const BlockJob *job;
    const Sink *sink;
    const Budget *budget;
    uint32_t whole;
    Shape space;
    double halo[MAX_RANK];     /* in elements of the result */
    double run_cost[MAX_RANK]; /* of cutting an axis, in elements too */
    bool in_order;
    Shape grain; /* whole chunks, once the halos are weighed against them; until then rank 0 */
    bool spares_chunks;
} Sizing;

static Shape block_of(const Sizing *self, Shape tile)
{
    for (int axis = 0; axis < tile.rank; axis++)
        if (self->whole >> axis & 1)
            tile.dim[axis] = self->job->region.size.dim[axis];
    return tile;
}

static int64_t place(int64_t *end, int64_t bytes)
{
    int64_t start = round_up(*end, READ_ALIGNMENT);
    *end = start + bytes;
    return start;
}

static void place_reads(int64_t *end, const Edge *edge, const Shape *size)
{
    for (int i = 0; i < edge->sources; i++) {
        const Source *source = edge->source[i];
        IndexMap map = index_map_broadcast(&source->shape, source->reversed, size->rank);
        Box stored = index_map_box(&map, &(Box){.size = *size});
        place(end, shape_elements(&stored.size) * source_element_size(source));
    }
}

static int64_t carry_bytes(const BlockJob *job, const Shape *block)
{
    int axis = block_line_axis(job);
    if (axis == NO_AXIS || block->dim[axis] >= job->shape.dim[axis])
        return 0;
    return round_up(shape_elements(block) / block->dim[axis] * job->kernel.carry_bytes,
                    READ_ALIGNMENT);
}

/* Lays a tile out, and returns all its bytes; or INT64_MAX if it is too large for a launch. */
static int64_t lay_out(const Sizing *self, const Shape *tile)
{
    const BlockJob *job = self->job;
    const BlockKernel *kernel = &job->kernel;
    BlockTiles *tiles = self->tiles;
    tiles->block = block_of(self, *tile);
    tiles->scratch_bytes = 0;
    int64_t results = shape_elements(&tiles->block);
    if (results > MAX_LAUNCH_ELEMENTS)
        return INT64_MAX;
    tiles->slot = (RingSize){.output_bytes = results * dtype_size(self->sink->dtype)};
    for (int i = 0; i < job->inputs; i++) {
        Shape size = block_input_size(job, i, &tiles->block);
        if (shape_elements(&size) > MAX_LAUNCH_ELEMENTS)
            return INT64_MAX;
        place_reads(&tiles->slot.input_bytes, &job->load[i], &size);
        if (tiles->loads[i])
            tiles->input[i] = place(&tiles->scratch_bytes,
                                    shape_elements(&size) * dtype_size(kernel->input[i].dtype));
    }
    place_reads(&tiles->slot.input_bytes, &job->store, &tiles->block);
    if (tiles->stores)
        tiles->output = place(&tiles->scratch_bytes, results * dtype_size(kernel->output));
    Shape first = block_input_size(job, 0, &tiles->block);
    int64_t workspace = kernel->workspace ? kernel->workspace(kernel->routine, &tiles->block,
                                                              &first, self->budget->on_device)
                                          : 0;
    tiles->workspace = place(&tiles->scratch_bytes, max64(workspace, 1));
    tiles->carry_bytes = carry_bytes(job, &tiles->block);
    return tiles->slot.input_bytes + tiles->slot.output_bytes + tiles->scratch_bytes +
           tiles->carry_bytes + results * self->sink->encoded_bytes;
}

/* For the tile that was laid out last. The ring can do with one slot of its three. */
static bool has_room(const Sizing *self, int64_t bytes)
{
    const Budget *budget = self->budget;
    int64_t scratch = self->tiles->scratch_bytes;
    return bytes - scratch <= 3 * budget->largest_tile &&
           scratch <= min64(budget->resident, budget->largest_buffer);
}

static bool fits(const Sizing *self, const Shape *tile, int64_t most)
{
    int64_t bytes = lay_out(self, tile);
    return most == ALL_ROOM ? has_room(self, bytes) : bytes <= most;
}

static void measure_halos(Sizing *self)
{
    for (int i = 0; i < self->job->inputs; i++) {
        for (int axis = 0; axis < self->job->input_shape[i].rank; axis++) {
            const Reach *reach = &self->job->kernel.input[i].reach[axis];
            if (reach->axis == NO_AXIS)
                continue;
            double halo = (double)(reach->before + reach->after) / (double)reach->step;
            self->halo[reach->axis] = fmax(self->halo[reach->axis], halo);
        }
    }
}

static void measure_runs(Sizing *self)
{
    const BlockJob *job = self->job;
    for (int k = 0; k < job->load[0].sources; k++) {
        TileConstraints own = {0};
        IndexMap map = block_source_map(job, 0, job->load[0].source[k]);
        constrain_to_source(&own, job->load[0].source[k], &map);
        if (own.fast_axes > 0 && own.grains == 0)
            self->run_cost[own.fast_axis[0]] = TRANSPOSED_RUN_COST;
    }
    if (self->space.rank > 0)
        self->run_cost[self->space.rank - 1] = RUN_COST;
}

/* What is read again, or spent on short runs, if blocks have this extent; as a share of them. */
static double waste(const Sizing *self, int axis, int64_t extent)
{
    if (extent >= self->space.dim[axis])
        return 0;
    return (self->halo[axis] + self->run_cost[axis]) / (double)extent;
}

/* Half the extent, in whole chunks while there are several. Adds to `cost` what is then decoded
 * again, as a share. */
static int64_t halved(const Sizing *self, int axis, int64_t extent, double *cost)
{
    int64_t grain = self->grain.rank ? self->grain.dim[axis] : 1;
    if (extent > grain)
        return divide_up(divide_up(extent, grain), 2) * grain;
    extent = divide_up(extent, 2);
    *cost += self->spares_chunks ? HUGE_VAL : (double)grain / (double)extent - 1;
    return extent;
}

/* Halves the axis, other than `spared`, along which that wastes least, if that is under `most`. */
static bool halve(const Sizing *self, Shape *tile, int spared, double most)
{
    int chosen = NO_AXIS;
    int64_t extent = 0;
    for (int axis = 0; axis < tile->rank; axis++) {
        if (tile->dim[axis] == 1)
            continue;
        double own = 0;
        int64_t half = halved(self, axis, tile->dim[axis], &own);
        own += waste(self, axis, half);
        if (axis != spared && own < most) {
            chosen = axis;
            extent = half;
            most = own;
        }
        /* A contiguous tile can be cut only along its first long axis. */
        if (self->in_order)
            break;
    }
    if (chosen != NO_AXIS)
        tile->dim[chosen] = extent;
    return chosen != NO_AXIS;
}

/* Gives the tile that extent, if it then has at most `most` bytes. The other axes are halved for
 * that, as long as they waste less than `worst`. */
static bool lengthen(const Sizing *self, Shape *tile, int chosen, int64_t extent, int64_t most,
                     double worst)
{
    Shape larger = *tile;
    larger.dim[chosen] = min64(extent, self->space.dim[chosen]);
    for (int axis = chosen + 1; self->in_order && axis < larger.rank; axis++)
        larger.dim[axis] = self->space.dim[axis];
    while (!fits(self, &larger, most))
        if (!halve(self, &larger, chosen, worst))
            return false;
    *tile = larger;
    return true;
}

/* Doubles the axis with most halo until all are `tolerated`, at the cost of the others once the
 * tile has `most` bytes. */
static void thicken(const Sizing *self, Shape *tile, int64_t most, double tolerated)
{
    for (;;) {
        int chosen = NO_AXIS;
        double worst = tolerated;
        for (int axis = 0; axis < tile->rank; axis++) {
            if (self->halo[axis] > 0 && waste(self, axis, tile->dim[axis]) > worst) {
                chosen = axis;
                worst = waste(self, axis, tile->dim[axis]);
            }
        }
        if (chosen == NO_AXIS || !lengthen(self, tile, chosen, 2 * tile->dim[chosen], most, worst))
            return;
    }
}

/* Chunks come first, unless the tile is not even one granule. */
static void fit_granules(const Sizing *self, Shape *tile, int64_t large, bool has_chunks)
{
    for (int axis = 0; axis < tile->rank; axis++) {
        int64_t granule = self->job->kernel.granule[axis];
        if (granule <= 1 || tile->dim[axis] == self->space.dim[axis])
            continue;
        if (tile->dim[axis] >= granule)
            tile->dim[axis] -= has_chunks ? 0 : tile->dim[axis] % granule;
        else if (!lengthen(self, tile, axis, granule, large, SHORT_RUN_WASTE))
            lengthen(self, tile, axis, granule, self->budget->largest_tile, SHORT_RUN_WASTE);
    }
}

/* Whether a block comes in many runs, since it holds an axis whole but cuts a faster one. */
static bool lies_across(const Sizing *self)
{
    const BlockJob *job = self->job;
    bool found = false;
    bool is_whole = false;
    for (int axis = 0; axis < job->input_shape[0].rank; axis++) {
        if (job->input_shape[0].dim[axis] < 2)
            continue;
        bool follows = job->kernel.input[0].reach[axis].axis != NO_AXIS;
        found |= is_whole && follows;
        is_whole |= !follows;
    }
    return found;
}

static TileConstraints constraints_of(const Sizing *self, int64_t large)
{
    const BlockJob *job = self->job;
    Shape point = self->space;
    for (int axis = 0; axis < point.rank; axis++)
        point.dim[axis] = 1;
    /* For each element of a tile, apart from the halos. */
    Shape block = block_of(self, point);
    int64_t moved = shape_elements(&block) * dtype_size(self->sink->dtype);
    int64_t taken = dtype_size(job->kernel.input[0].dtype);
    for (int axis = 0; axis < job->input_shape[0].rank; axis++) {
        const Reach *reach = &job->kernel.input[0].reach[axis];
        taken *= reach->axis == NO_AXIS ? job->input_shape[0].dim[axis]
                                        : min64(reach->step, job->input_shape[0].dim[axis]);
    }
    TileConstraints constraints = {.target =
                                       max64(self->budget->chunk_bytes / max64(moved, taken), 1),
                                   .limit = max64(self->budget->largest_tile / (moved + taken), 1),
                                   .in_order = self->in_order};
    /* A carry is loaded and stored once for each block. */
    constraints.deep = job->kernel.carry_bytes > 0 ? job->kernel.line_axis : 0;
    if (lies_across(self))
        constraints.target = clamp64(large / (moved + taken), constraints.target,
                                     max64(LONG_RUN, constraints.target));
    constraints.target = min64(constraints.target, constraints.limit);
    constrain_to_chunks(&constraints, self->sink->chunks);
    for (int i = 0; i < job->inputs; i++) {
        for (int k = 0; k < job->load[i].sources; k++) {
            IndexMap map = block_source_map(job, i, job->load[i].source[k]);
            constrain_to_source(&constraints, job->load[i].source[k], &map);
        }
    }
    for (int i = 0; i < constraints.grains; i++)
        for (int axis = 0; axis < point.rank; axis++)
            constraints.grain[i].dim[axis] =
                min64(constraints.grain[i].dim[axis], self->space.dim[axis]);
    return constraints;
}

static Shape choose(const Sizing *self)
{
    Shape fixed = self->job->kernel.block;
    for (int axis = 0; axis < fixed.rank; axis++)
        fixed.dim[axis] = min64(fixed.dim[axis], self->space.dim[axis]);
    if (fixed.rank > 0)
        return fixed;
    const Budget *budget = self->budget;
    int64_t large = min64(LARGE_BLOCK_CHUNKS * budget->chunk_bytes, budget->largest_tile);
    TileConstraints constraints = constraints_of(self, large);
    Shape tile = choose_tile(&self->space, &constraints);
    while (lay_out(self, &tile) > budget->largest_tile && halve(self, &tile, NO_AXIS, HUGE_VAL)) {
    }
    /* Thick halos are worth more memory, and only after that the cutting of chunks. */
    Sizing chunked = *self;
    chunked.grain = smallest_tile(&self->space, &constraints);
    chunked.spares_chunks = true;
    thicken(&chunked, &tile, large, SLIGHT_HALO);
    thicken(&chunked, &tile, budget->largest_tile, BEARABLE_HALO);
    chunked.spares_chunks = false;
    thicken(&chunked, &tile, budget->largest_tile, BEARABLE_HALO);
    thicken(&chunked, &tile, ALL_ROOM, HEAVY_HALO);
    fit_granules(&chunked, &tile, large, constraints.grains > 0);
    return tile;
}

/* How many times each element is read. */
static double rereading(const Sizing *self, const Shape *tile)
{
    double times = 1;
    for (int axis = 0; axis < tile->rank; axis++)
        if (tile->dim[axis] < self->space.dim[axis])
            times *= 1 + self->halo[axis] / (double)tile->dim[axis];
    return times;
}

/* Whether a sink's order or chunks make the tile cut some source's grain finely. If so, gives that.
 */
static bool cuts_grain(const Sizing *self, const Shape *tile, Shape *grain)
{
    const BlockJob *job = self->job;
    if (self->sink->is_temporary || (!self->sink->sequential && self->sink->chunks.rank == 0))
        return false;
    Sink any = {.dtype = self->sink->dtype};
    Sizing unbound = *self;
    unbound.sink = &any;
    unbound.in_order = false;
    Shape other = choose(&unbound);
    for (int k = 0; k < job->load[0].sources; k++) {
        const Source *source = job->load[0].source[k];
        if (source->sequential)
            continue;
        IndexMap map = block_source_map(job, 0, source);
        Shape stored = source_grain(source);
        Shape own = index_map_chunks(&map, &stored);
        double readings = tiles_per_chunk(&self->space, tile, &own);
        Shape block = block_of(self, *tile);
        double band = readings * (double)shape_elements(&block) * source_element_size(source);
        if (readings > SPOOLING_READINGS * tiles_per_chunk(&self->space, &other, &own) &&
            band > CACHED_TILES * (double)self->budget->largest_tile) {
            *grain = block_of(self, other);
            return true;
        }
    }
    return false;
}

static bool suits_sink(Sizing *self, const Shape *tile)
{
    const Sink *sink = self->sink;
    const Shape *shape = &self->job->region.size;
    Shape block = block_of(self, *tile);
    if (sink->is_temporary || shape_equal(&block, shape))
        return true;
    if (!sink->sequential)
        return tiles_per_chunk(shape, &block, &sink->chunks) < SPOOLING_COST ||
               shape_elements(&sink->chunks) >= shape_elements(&block);
    if (box_runs(&(Box){.size = block}, shape).count > 1 ||
        lay_out(self, tile) > self->budget->largest_tile)
        return false;
    Sizing unordered = *self;
    unordered.in_order = false;
    Shape other = choose(&unordered);
    return rereading(self, tile) < SPOOLING_COST * rereading(self, &other);
}

static bool check_room(const Sizing *self, int64_t bytes, Error *error)
{
    const Budget *budget = self->budget;
    if (bytes == INT64_MAX)
        return fail(error, ERROR_UNAVAILABLE, "%s: one result needs more than %" PRId64 " elements",
                    self->job->name, MAX_LAUNCH_ELEMENTS);
    if (has_room(self, bytes))
        return true;
    return fail(error, ERROR_UNAVAILABLE,
                "%s: one result needs %s at once; give %s %" PRId64 "M if there is so much",
                self->job->name, size_text(bytes).text,
                budget->in_host_memory ? "--memory" : "--memory and any --device-memory as",
                divide_up(8 * bytes, MIB));
}

bool block_choose_tiles(BlockTiles *tiles, const BlockJob *job, Plan *plan, const Sink *sink,
                        const Budget *budget, Error *error)
{
    Sizing self = {tiles,
                   job,
                   sink,
                   budget,
                   block_whole_axes(job),
                   job->region.size,
                   .in_order = sink->sequential};
    for (int axis = 0; axis < self.space.rank; axis++)
        if (self.whole >> axis & 1)
            self.space.dim[axis] = 1;
    for (int i = 0; i < plan->sources; i++)
        self.in_order |= plan->source[i]->sequential;
    measure_halos(&self);
    measure_runs(&self);
    Shape tile = choose(&self);
    plan->wants_seekable_sink =
        cuts_grain(&self, &tile, &plan->input_grain) || !suits_sink(&self, &tile);
    return plan->wants_seekable_sink || check_room(&self, lay_out(&self, &tile), error);
}
