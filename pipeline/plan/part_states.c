#include "pipeline/plan/part_states.h"

#include "core/sizes.h"
#include "formats/internal/scratch_array.h"

#include <stdlib.h>
#include <string.h>

enum { BAND_ELEMENTS = 1 << 16 };
/* Larger totals go to a file, since they are not counted against --memory. */
#define MOST_HELD_BYTES (4 * MIB)

static bool is_like(const PartArray *array, const PartArray *whole)
{
    return array->word == whole->word && array->words == whole->words &&
           strcmp(array->meaning, whole->meaning) == 0 &&
           array->place.size.rank == whole->place.size.rank &&
           box_lies_within(&array->place, &whole->place.size);
}

bool part_states_open(PartStates *held, const Parts *parts, const PartArray *whole, Error *error)
{
    int count = parts->paths.count;
    *held = (PartStates){parts, allocate((size_t)count * sizeof(PartArray), error)};
    if (!held->array)
        return false;
    uint64_t covered = 0;
    for (int i = 0; i < count; i++) {
        PartArray *array = &held->array[i];
        memcpy(array->name, whole->name, sizeof array->name);
        if (!part_find_array(parts->paths.items[i], array, error))
            return false;
        if (array->word != DTYPE_NONE && !is_like(array, whole))
            return part_fail_damaged(parts->paths.items[i], error);
        covered += array->covered;
    }
    return covered == whole->covered ||
           fail(error, ERROR_DATA,
                "%s and the other parts do not cover their job, so one is damaged; delete them, "
                "and run the shards again",
                parts->paths.items[0]);
}

Source *part_states_open_totals(const Shape *shape, int element_size, Error *error)
{
    bool in_memory = shape_elements(shape) <= MOST_HELD_BYTES / element_size;
    return scratch_array_open(shape, element_size, in_memory, error);
}

TileWalk part_states_bands(const Shape *shape)
{
    Shape band =
        choose_tile(shape, &(TileConstraints){BAND_ELEMENTS, BAND_ELEMENTS, .in_order = true});
    return tile_walk(&(Box){.size = *shape}, &band);
}

bool part_states_add_up(const PartStates *held, const Box *band, StatesAdder *add, void *context,
                        Error *error)
{
    const StringList *paths = &held->parts->paths;
    int64_t count = shape_elements(&band->size);
    bool done = true;
    for (int i = 0; done && i < paths->count; i++) {
        const PartArray *array = &held->array[i];
        Box shared;
        if (array->word == DTYPE_NONE || !box_overlap(band, &array->place, &shared))
            continue;
        void *states = allocate((size_t)(count * array->words * dtype_size(array->word)), error);
        done = states && part_read_array(paths->items[i], array, band, states, error);
        if (done)
            add(context, states, count);
        free(states);
    }
    return done;
}

void part_states_close(PartStates *held)
{
    free(held->array);
}
