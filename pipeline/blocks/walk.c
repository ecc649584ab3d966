#include "pipeline/blocks/walk.h"

#include "core/sizes.h"

Shape block_band(const Shape *shape, const Shape *block, int axis, int64_t most, int64_t enough)
{
    Shape band = *block;
    int64_t width = 1;
    for (int own = shape->rank - 1; own >= 0; own--) {
        int64_t blocks = divide_up(shape->dim[own], block->dim[own]);
        if (own != axis) {
            blocks = clamp64((own < axis ? min64(most, enough) : most) / width, 1, blocks);
            width *= blocks;
        }
        band.dim[own] = min64(blocks * block->dim[own], shape->dim[own]);
    }
    return band;
}

int64_t block_band_width(const Shape *band, const Shape *block, int axis)
{
    return tile_count(band, block) / divide_up(band->dim[axis], block->dim[axis]);
}

BlockWalk block_walk(const Box *region, const Shape *band, const Shape *block, int axis)
{
    return (BlockWalk){*block, axis, tile_walk(region, band), .layers.done = true,
                       .blocks.done = true};
}

static bool begin_layer(BlockWalk *walk)
{
    Box box;
    if (walk->layers.done) {
        if (!tile_walk_next(&walk->bands, &box))
            return false;
        Shape layer = box.size;
        if (walk->axis != NO_AXIS)
            layer.dim[walk->axis] = walk->block.dim[walk->axis];
        walk->layers = tile_walk(&box, &layer);
        walk->band_start = walk->done;
    }
    tile_walk_next(&walk->layers, &box);
    walk->blocks = tile_walk(&box, &walk->block);
    walk->place = -1;
    return true;
}

bool block_walk_next(BlockWalk *walk, Box *box)
{
    if (walk->blocks.done && !begin_layer(walk))
        return false;
    walk->place++;
    walk->done++;
    int64_t width = tile_count(&walk->blocks.region.size, &walk->block);
    walk->after = max64(walk->done - width, walk->band_start);
    return tile_walk_next(&walk->blocks, box);
}
