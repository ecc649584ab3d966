#include "formats/cf/auxiliary_variables.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/hdf5/guards/guards.h"
#include "formats/hdf5/library/object_key.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/scales/scales.h"

#include <stdlib.h>

bool h5_names_auxiliaries(hid_t file, const char *path)
{
    char group[PATH_MAX];
    return H5Aexists_by_name(file, path, "coordinates", H5P_DEFAULT) > 0 ||
           (path_beside(group, path, ".") &&
            H5Aexists_by_name(file, group, "axes", H5P_DEFAULT) > 0);
}

hid_t h5_open_beside(hid_t location, const char *path, const char *name)
{
    char own[PATH_MAX];
    hid_t named =
        path_beside(own, path, name) ? H5Dopen2(location, own, H5P_DEFAULT) : H5I_INVALID_HID;
    return named < 0 && path_beside(own, "/", name) ? H5Dopen2(location, own, H5P_DEFAULT) : named;
}

/* 0 if the axis has no scale. */
static uint64_t scale_address(hid_t dataset, int axis)
{
    hid_t scale = h5_open_scale(dataset, axis);
    uint64_t address = scale < 0 ? 0 : h5_object_key(scale).address;
    h5_release(scale);
    return address;
}

bool h5_place_auxiliary(hid_t dataset, hid_t variable, Auxiliary *auxiliary)
{
    Shape whole = h5_dataset_shape(dataset);
    Shape own = h5_dataset_shape(variable);
    if (own.rank == 0 || own.rank > MOST_AUXILIARY_AXES)
        return false;
    auxiliary->rank = own.rank;
    for (int i = 0; i < own.rank; i++) {
        uint64_t address = scale_address(variable, i);
        int axis = 0;
        while (address && axis < whole.rank && scale_address(dataset, axis) != address)
            axis++;
        /* Without scales, only the dataset's very shape is plain enough. */
        if (address ? axis == whole.rank : !shape_equal(&own, &whole))
            return false;
        auxiliary->axis[i] = address ? axis : i;
        auxiliary->extent[i] = own.dim[i];
    }
    return true;
}

/* The points of a sample, rising along each axis. */
typedef struct {
    int rank;
    hsize_t start[MOST_AUXILIARY_AXES], step[MOST_AUXILIARY_AXES], count[MOST_AUXILIARY_AXES];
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
        lattice.start[i] = (hsize_t)min64(along[i].first, along[i].first + (count - 1) * step);
        lattice.step[i] = (hsize_t)llabs(step);
        lattice.count[i] = (hsize_t)count;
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
        int64_t count = (int64_t)lattice->count[i];
        int64_t index = point / stride % count;
        place += stride * (along[i].step < 0 ? count - 1 - index : index);
        stride *= count;
    }
    return place;
}

static bool read_lattice(hid_t variable, const Lattice *lattice, Survey *survey, const char *label,
                         double *values, Error *error)
{
    hid_t space = H5Dget_space(variable);
    hid_t memory = H5Screate_simple(lattice->rank, lattice->count, NULL);
    bool read = (H5Sselect_hyperslab(space, H5S_SELECT_SET, lattice->start, lattice->step,
                                     lattice->count, NULL) >= 0 ||
                 h5_fail(error, ERROR_DATA, label, "read its coordinates")) &&
                chunk_audit_run(&survey->audit, variable, space, label, error) &&
                (H5Dread(variable, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values) >= 0 ||
                 h5_fail(error, ERROR_DATA, label, "read its coordinates"));
    h5_release(memory);
    h5_release(space);
    return read;
}

bool h5_read_sample(hid_t variable, const Stretch *along, const char *label, int64_t memory,
                    Sample *sample, Error *error)
{
    Lattice lattice =
        lattice_of(along, (int)clamp64(h5_dataset_shape(variable).rank, 1, MOST_AUXILIARY_AXES));
    sample->count = lattice.points;
    if (lattice.points == 0)
        return true;
    StringList files = {0};
    Survey survey = {0};
    double stored[SAMPLE_POINTS] = {0};
    bool read = h5_check_storage(variable, label, &files, &survey, error) &&
                coordinates_check_memory(&(CoordinateTraits){.chunk_bytes = survey.largest_chunk},
                                         label, memory, error) &&
                read_lattice(variable, &lattice, &survey, label, stored, error);
    survey_free(&survey);
    string_list_free(&files);
    Conversion unpacking = h5_read_unpacking(variable);
    for (int64_t i = 0; read && i < lattice.points; i++)
        sample->value[i] =
            (double)(stored[place_of(&lattice, along, i)] * unpacking.factor + unpacking.offset);
    return read;
}
