/* The shapes of HDF5's dataspaces, datasets and chunks. */
#ifndef FORMATS_HDF5_SHAPES_H
#define FORMATS_HDF5_SHAPES_H

#include "core/shape.h"
#include "formats/hdf5/library/library.h"

/* False for a null dataspace, which has no shape. */
bool h5_shape(hid_t space, Shape *shape);

/* Rank 0 if the dataset with these creation properties is not chunked. */
Shape h5_chunks(hid_t creation);

/* These write the same numbers in HDF5's own type. */
void h5_position(const int64_t *index, int rank, hsize_t *position);
void h5_extents(const Shape *shape, hsize_t *extents);

/* Rank 0 if it has none. */
Shape h5_dataset_shape(hid_t dataset);

/* The shape to which a dataset can grow, with INT64_MAX for no limit. */
Shape h5_largest_shape(hid_t dataset);

bool h5_is_virtual(hid_t dataset);

/* Whether a dataset can grow along that stored axis. */
bool h5_is_unlimited(hid_t dataset, int axis);

/* MATLAB stores its variables' axes in reverse. */
bool h5_is_reversed(hid_t dataset);

#endif
