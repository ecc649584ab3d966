/* The source that is made of the blocks in a job's parts. */
#include "core/sizes.h"
#include "core/strided.h"
#include "formats/parts/parts.h"
#include "formats/views/member_pool.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Source base;
    const Parts *parts;
    MemberPool *pool;
} BlockSource;

static bool read_block(const BlockSource *self, int number, const Box *shared, const Box *box,
                       char *data, Error *error)
{
    Box own = box_counted_from(shared, &self->parts->place[number]);
    Box within = box_counted_from(shared, box);
    int size = dtype_size(self->base.dtype);
    char *first = data + box_offset(&within, &box->size) * size;
    bool is_dense = box_runs(&within, &box->size).count == 1;
    char *room = is_dense ? first : allocate((size_t)(shape_elements(&own.size) * size), error);
    Source *source = room ? member_pool_hold(self->pool, number, NULL, error) : NULL;
    bool read = source && source_read(source, &own, room, error);
    if (source)
        member_pool_release(self->pool, number);
    if (is_dense)
        return read;
    int64_t stride[2][MAX_RANK];
    shape_strides(&box->size, stride[0]);
    shape_strides(&own.size, stride[1]);
    if (read)
        strided_copy(&(Strided){first, &own.size, stride[0], size},
                     &(Strided){room, &own.size, stride[1], size});
    free(room);
    return read;
}

static bool blocks_read(Source *source, Box *box, void *data, Error *error)
{
    const BlockSource *self = (const BlockSource *)source;
    Box shared;
    for (int i = 0; i < self->parts->paths.count; i++)
        if (box_overlap(box, &self->parts->place[i], &shared) &&
            !read_block(self, i, &shared, box, data, error))
            return false;
    return true;
}

static void blocks_close(Source *source)
{
    member_pool_close(((BlockSource *)source)->pool);
    free(source);
}

static bool check_blocks(BlockSource *self, int most_idle, Error *error)
{
    Source *whole = &self->base;
    const Parts *parts = self->parts;
    int64_t elements = 0;
    for (int i = 0; i < parts->paths.count; i++) {
        Source *block = member_pool_inspect(self->pool, i, error);
        if (!block)
            return false;
        bool fits = block->dtype == whole->dtype && !block->swapped && !block->reversed &&
                    shape_equal(&block->shape, &parts->place[i].size) &&
                    block->shape.rank == whole->shape.rank &&
                    box_lies_within(&parts->place[i], &whole->shape);
        elements += fits ? shape_elements(&block->shape) : 0;
        whole->decoding_bytes = max64(whole->decoding_bytes, block->decoding_bytes);
        whole->standing_bytes =
            max64(whole->standing_bytes,
                  block->standing_bytes * min64(parts->paths.count, most_idle + 1));
        source_close(block);
        if (!fits)
            return part_fail_damaged(parts->paths.items[i], error);
    }
    return elements == shape_elements(&whole->shape) ||
           part_fail_damaged(parts->paths.items[0], error);
}

/* Reading in order goes to and fro among the blocks that start in the first row. */
static int idle_blocks(const Parts *parts)
{
    int side_by_side = 0;
    for (int i = 0; i < parts->paths.count; i++)
        side_by_side += parts->place[i].start[0] == 0;
    return (int)clamp64(side_by_side, 1, MOST_IDLE_MEMBERS);
}

static Source *open_block(const ArrayName *name, Error *error)
{
    return source_open(name, NULL, NULL, error);
}

Source *parts_open_blocks(const Parts *parts, bool unpacks, Error *error)
{
    static const SourceOps OPS = {blocks_read, .close = blocks_close};
    Source *outline = parts_open_outline(parts, unpacks, error);
    BlockSource *self = outline ? allocate(sizeof *self, error) : NULL;
    if (self) {
        self->base = (Source){&OPS,
                              "the parts",
                              outline->dtype,
                              outline->shape,
                              .metadata = outline->metadata,
                              .storage = outline->storage};
        self->parts = parts;
        outline->metadata = NULL;
    }
    source_close(outline);
    if (!self)
        return NULL;
    ArrayName name = {.stored_values = !unpacks};
    snprintf(name.dataset, sizeof name.dataset, "%s", text_string(&parts->dataset));
    Members members = {&self->base, &name,      &parts->paths,
                       parts->seen, open_block, .most_idle = idle_blocks(parts)};
    self->pool = member_pool_open(&members, error);
    if (self->pool && check_blocks(self, members.most_idle, error))
        return &self->base;
    source_close(&self->base);
    return NULL;
}
