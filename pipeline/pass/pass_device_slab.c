/* A reduction along coded frames would download, and merge, more states than it uploads bytes. So
 * the device decodes a deep slab of frames, and each tile folds some columns of all those. */
#include "core/sizes.h"
#include "pipeline/pass/pass_plan.h"

/* The slab's depth, and by how much that must exceed an ordinary tile's. */
enum { SLAB_DEPTH = 256, LEAST_DEEPENING = 4 };

static bool only_carries(const Pass *pass)
{
    bool carries = pass->root == NO_TERM && !pass->spanned;
    for (int i = 0; i < pass->groups; i++)
        carries &= !pass->group[i].local;
    return carries;
}

static int64_t states_room(const Budget *budget)
{
    return min64(budget->chunk_bytes, budget->largest_tile) / 2;
}

/* The most elements of the space in a slab; 0 if there can be none. */
static int64_t slab_limit(const PassPlan *self, const Budget *budget)
{
    int64_t resident = 0;
    int64_t together = 0;
    bool is_coded = false;
    for (const InputPlace *place = self->input; place < self->input + self->code->inputs; place++) {
        const Source *source = place->source;
        int size = source_element_size(source);
        if (place->resident) {
            resident += round_up(shape_elements(&source->shape) * size, READ_ALIGNMENT);
            continue;
        }
        /* A slot must hold a chunk beside the states. */
        if (shape_elements(&source->storage.chunks) * size >
            budget->largest_tile - states_room(budget))
            return 0;
        together += size;
        is_coded |= source_is_coded(source);
    }
    return is_coded ? device_slab_room(&self->base, budget, resident) / together : 0;
}

/* Whole chunks, as deep as `limit` elements allow. It exceeds those if even one chunk does. */
static Shape deep_slab(const Shape *space, TileConstraints constraints, int64_t limit)
{
    constraints.limit = shape_elements(space);
    Shape slab = smallest_tile(space, &constraints);
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        int64_t factor =
            min64(SLAB_DEPTH / tile_depth(&slab, &constraints), limit / shape_elements(&slab));
        if (constraints.deep >> axis & 1 && factor > 1)
            slab.dim[axis] = min64(slab.dim[axis] * factor, space->dim[axis]);
    }
    return slab;
}

/* As deep as the slab, with the states of about half a transfer. */
static Shape deep_tile(const PassPlan *self, const Shape *slab, uint32_t deep, const Budget *budget)
{
    int64_t state_bytes = 0;
    for (int i = 0; i < self->code->pass->groups; i++)
        state_bytes += program_output_bytes(&self->code->program[self->code->group[i].folding]);
    int64_t results = max64(states_room(budget) / max64(state_bytes, 1), 1);
    TileConstraints constraints = {min64(results * shape_depth(slab, deep), MAX_LAUNCH_ELEMENTS),
                                   .limit = MAX_LAUNCH_ELEMENTS};
    constrain_to_chunks(&constraints, shape_collapsed(slab, ~deep));
    return choose_tile(slab, &constraints);
}

bool pass_choose_device_slab(const PassPlan *self, const TileConstraints *constraints,
                             const Budget *budget, Walk *walk)
{
    const Pass *pass = self->code->pass;
    int64_t limit = constraints->deep && only_carries(pass) ? slab_limit(self, budget) : 0;
    if (limit == 0)
        return false;
    Shape slab = deep_slab(&pass->space, *constraints, limit);
    if (shape_elements(&slab) > limit ||
        tile_depth(&slab, constraints) < LEAST_DEEPENING * tile_depth(&walk->tile, constraints))
        return false;
    walk->slab = slab;
    walk->tile = deep_tile(self, &slab, constraints->deep, budget);
    return true;
}
