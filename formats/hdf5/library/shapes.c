#include "formats/hdf5/library/shapes.h"

#include "core/sizes.h"

static Shape shape_from(int rank, const hsize_t *extents)
{
    Shape shape = {.rank = (int)max64(rank, 0)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = extents[axis] > INT64_MAX ? INT64_MAX : (int64_t)extents[axis];
    return shape;
}

bool h5_shape(hid_t space, Shape *shape)
{
    hsize_t extents[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, extents, NULL);
    *shape = shape_from(rank, extents);
    return rank >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL;
}

Shape h5_chunks(hid_t creation)
{
    hsize_t extents[H5S_MAX_RANK];
    bool chunked = H5Pget_layout(creation) == H5D_CHUNKED;
    return shape_from(chunked ? H5Pget_chunk(creation, H5S_MAX_RANK, extents) : 0, extents);
}

void h5_position(const int64_t *index, int rank, hsize_t *position)
{
    for (int axis = 0; axis < rank; axis++)
        position[axis] = (hsize_t)index[axis];
}

void h5_extents(const Shape *shape, hsize_t *extents)
{
    h5_position(shape->dim, shape->rank, extents);
}

Shape h5_dataset_shape(hid_t dataset)
{
    Shape shape;
    hid_t space = H5Dget_space(dataset);
    h5_shape(space, &shape);
    h5_release(space);
    return shape;
}

Shape h5_largest_shape(hid_t dataset)
{
    hsize_t limits[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, NULL, limits);
    h5_release(space);
    return shape_from(rank, limits);
}

bool h5_is_virtual(hid_t dataset)
{
    hid_t creation = H5Dget_create_plist(dataset);
    bool is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    h5_release(creation);
    return is_virtual;
}

bool h5_is_unlimited(hid_t dataset, int axis)
{
    hsize_t limits[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    bool unlimited =
        H5Sget_simple_extent_dims(space, NULL, limits) > axis && limits[axis] == H5S_UNLIMITED;
    h5_release(space);
    return unlimited;
}

bool h5_is_reversed(hid_t dataset)
{
    return H5Aexists(dataset, "MATLAB_class") > 0;
}
