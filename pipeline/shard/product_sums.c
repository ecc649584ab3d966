#include "pipeline/shard/product_sums.h"

#include "core/sizes.h"
#include "formats/internal/scratch_array.h"
#include "kernels/stored_states.h"
#include "pipeline/plan/part_states.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char DEPTH[] = " over ";

PartArray product_sums_array(DType dtype, Kind kind, int64_t whole_depth, const Box *place,
                             int64_t depth)
{
    PartArray array = {PRODUCT_OPERAND, .word = kind == KIND_f32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64,
                       .words = 1 + dtype_is_complex(dtype), .place = *place,
                       .covered = (uint64_t)shape_elements(&place->size) * (uint64_t)depth};
    if (kind == KIND_Triple) {
        array.word = DTYPE_UINT64;
        array.words = sizeof(Triple) / sizeof(uint64_t);
    }
    snprintf(array.meaning, sizeof array.meaning, "%s as %s%s%" PRId64, dtype_name(dtype),
             stored_kind_name(kind), DEPTH, whole_depth);
    return array;
}

bool product_sums_open(ProductSums *sums, const Parts *parts, const Shape *shape, Error *error)
{
    const char *path = parts->paths.items[0];
    PartArray first = product_sums_array(DTYPE_FLOAT64, KIND_f64, 0, &(Box){.size = *shape}, 0);
    if (!part_find_array(path, &first, error))
        return false;
    DType dtype;
    int64_t depth;
    const char *rest = stored_element_parse(first.meaning, &dtype, &sums->kind);
    if (first.word == DTYPE_NONE || !rest || sums->kind == KIND_i64 || sums->kind == KIND_Wide ||
        (sums->kind == KIND_f32 && dtype_part(dtype) != DTYPE_FLOAT32) ||
        (sums->kind == KIND_Triple && dtype_is_complex(dtype)) ||
        strncmp(rest, DEPTH, strlen(DEPTH)) != 0 || !parse_count(rest + strlen(DEPTH), &depth))
        return part_fail_damaged(path, error);
    sums->whole = product_sums_array(dtype, sums->kind, depth, &(Box){.size = *shape}, depth);
    int size = kind_size(accumulator_kind(sums->kind, dtype));
    sums->source = part_states_open_totals(shape, size, error);
    if (sums->source)
        sums->source->dtype = dtype;
    return sums->source != NULL;
}

typedef struct {
    Kind kind;
    int parts;   /* of each sum: 2 if it is complex */
    void *total; /* Triples, or else float64 */
} Adding;

static void add_sums(void *context, const void *sums, int64_t count)
{
    const Adding *self = context;
    Triple *exact = self->total;
    double *total = self->total;
    for (int64_t i = 0; i < count * self->parts; i++) {
        if (self->kind == KIND_Triple)
            exact[i] = triple_add(exact[i], ((const Triple *)sums)[i]);
        else
            total[i] += self->kind == KIND_f32 ? (double)((const float *)sums)[i]
                                               : ((const double *)sums)[i];
    }
}

static bool add_up_band(const ProductSums *sums, const PartStates *held, const Box *band,
                        Error *error)
{
    int64_t count = shape_elements(&band->size);
    Adding adding = {sums->kind, 1 + dtype_is_complex(sums->source->dtype),
                     allocate((size_t)count * sizeof(Triple), error)};
    bool done = adding.total && part_states_add_up(held, band, add_sums, &adding, error);
    for (int64_t i = 0; done && sums->kind == KIND_f32 && i < count * adding.parts; i++)
        memcpy((float *)adding.total + i, &(float){(float)((double *)adding.total)[i]},
               sizeof(float));
    done = done && scratch_array_write(sums->source, band, adding.total, error);
    free(adding.total);
    return done;
}

bool product_sums_add_up(const ProductSums *sums, const Parts *parts, Error *error)
{
    PartStates held;
    bool done = part_states_open(&held, parts, &sums->whole, error);
    TileWalk bands = part_states_bands(&sums->source->shape);
    for (Box band; done && tile_walk_next(&bands, &band);)
        done = add_up_band(sums, &held, &band, error);
    part_states_close(&held);
    return done;
}
