#include "pipeline/top_k/field_source.h"

#include "pipeline/plan/tiling.h"

#include <stdlib.h>

/* They pass through the stack. */
enum { CANDIDATES_PER_READ = 1024 };

static bool read_field(Source *source, Box *box, void *data, Error *error)
{
    const FieldSource *self = (FieldSource *)source;
    size_t size = (size_t)dtype_size(source->dtype);
    Shape piece = choose_tile(
        &box->size, &(TileConstraints){CANDIDATES_PER_READ, CANDIDATES_PER_READ, .in_order = true});
    TileWalk walk = tile_walk(box, &piece);
    Candidate candidate[CANDIDATES_PER_READ];
    char *to = data;
    for (Box own; tile_walk_next(&walk, &own);) {
        if (!source_read(self->candidates, &own, candidate, error))
            return false;
        for (int64_t i = 0, count = shape_elements(&own.size); i < count; i++, to += size) {
            u64 bits = self->field == FIELD_INDEX ? (u64)candidate_position(candidate[i])
                                                  : candidate_bits(candidate[i], self->ranking);
            memcpy(to, &bits, size);
        }
    }
    return true;
}

static void expect(Source *source, const Box *box)
{
    source_expect(((FieldSource *)source)->candidates, box);
}

static void close_field(Source *source)
{
    free(source);
}

static const SourceOps OPS = {.read = read_field, .close = close_field, .expect = expect};

Source *field_source_init(FieldSource *self, Source *candidates, Field field, Ranking ranking,
                          DType dtype, DType nominal)
{
    self->candidates = candidates;
    self->field = field;
    self->ranking = ranking;
    self->base.ops = &OPS;
    self->base.dtype = field == FIELD_INDEX ? DTYPE_INT64 : dtype;
    self->base.nominal = field == FIELD_INDEX ? DTYPE_NONE : nominal;
    return &self->base;
}

const FieldSource *source_as_field(const Source *source)
{
    return source->ops == &OPS ? (const FieldSource *)source : NULL;
}
