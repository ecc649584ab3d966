#include "formats/cf/auxiliary_variables.h"

#include "core/sizes.h"
#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/dataset/variable.h"

#include <stdlib.h>

bool cf_is_measure(const Variable *variable)
{
    return variable_is_real(variable) && !variable->type_details;
}

static uint64_t dimension_key(Variable *variable, int axis)
{
    VariableAxis found;
    variable_axis(variable, axis, NULL, &found);
    variable_close(found.coordinates);
    return found.key;
}

bool cf_place_auxiliary(Variable *data, Variable *variable, Auxiliary *auxiliary)
{
    Shape whole = data->shape;
    Shape own = variable->shape;
    if (own.rank == 0 || own.rank > MOST_AUXILIARY_AXES)
        return false;
    auxiliary->rank = own.rank;
    for (int i = 0; i < own.rank; i++) {
        uint64_t key = dimension_key(variable, i);
        int axis = 0;
        while (key && axis < whole.rank && dimension_key(data, axis) != key)
            axis++;
        /* Without dimensions, only the data's very shape is plain enough. */
        if (key ? axis == whole.rank : !shape_equal(&own, &whole))
            return false;
        auxiliary->axis[i] = key ? axis : i;
        auxiliary->extent[i] = own.dim[i];
    }
    return true;
}

/* The points of a sample, rising along each axis. */
typedef struct {
    int rank;
    int64_t start[MOST_AUXILIARY_AXES], step[MOST_AUXILIARY_AXES], count[MOST_AUXILIARY_AXES];
    int64_t points;
} Lattice;

static Lattice lattice_of(const Stretch *along, int rank)
{
    static const int64_t MOST_ON_A_SIDE[] = {SAMPLE_POINTS, 32, 10};
    Lattice lattice = {rank, .points = 1};
    for (int i = 0; i < rank; i++) {
        int64_t gap = max64(divide_up(along[i].count, MOST_ON_A_SIDE[rank - 1]), 1);
        int64_t count = divide_up(along[i].count, gap);
        int64_t step = along[i].step * gap;
        lattice.start[i] = min64(along[i].first, along[i].first + (count - 1) * step);
        lattice.step[i] = llabs(step);
        lattice.count[i] = count;
        lattice.points *= count;
    }
    return lattice;
}

/* Where a point of the sample lies among those of the lattice. */
static int64_t place_of(const Lattice *lattice, const Stretch *along, int64_t point)
{
    int64_t place = 0;
    int64_t stride = 1;
    for (int i = lattice->rank - 1; i >= 0; i--) {
        int64_t count = lattice->count[i];
        int64_t index = point / stride % count;
        place += stride * (along[i].step < 0 ? count - 1 - index : index);
        stride *= count;
    }
    return place;
}

bool cf_read_sample(Variable *variable, const Stretch *along, const char *label, int64_t memory,
                    Sample *sample, Error *error)
{
    Lattice lattice = lattice_of(along, (int)clamp64(variable->shape.rank, 1, MOST_AUXILIARY_AXES));
    sample->count = lattice.points;
    if (lattice.points == 0)
        return true;
    if (!variable_is_real(variable))
        return fail(error, ERROR_DATA, "%s: its coordinates are no real numbers", label);
    Selection selection = {.box.size.rank = lattice.rank};
    for (int i = 0; i < lattice.rank; i++) {
        selection.box.start[i] = lattice.start[i];
        selection.box.size.dim[i] = lattice.count[i];
        selection.step[i] = lattice.step[i];
    }
    Footprint footprint;
    double elements[SAMPLE_POINTS] = {0};

    if (!variable_footprint(variable, &footprint, error) ||
        !coordinates_check_memory(&(CoordinateTraits){.chunk_bytes = footprint.chunk_bytes}, label,
                                  memory, error) ||
        !variable_read(variable, &selection, elements, error))
        return false;
    int size = dtype_size(variable->dtype);
    Unpacking unpacking = cf_read_unpacking(variable);
    for (int64_t i = 0; i < lattice.points; i++)
        sample->value[i] = (double)unpacked_value(
            &unpacking, (char *)elements + place_of(&lattice, along, i) * size, variable->dtype);
    return true;
}
