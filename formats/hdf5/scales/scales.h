/* Reads the dimension scales and labels of datasets. */
#ifndef FORMATS_HDF5_SCALES_H
#define FORMATS_HDF5_SCALES_H

#include "core/text.h"
#include "formats/hdf5/library/library.h"
#include "formats/hdf5/scales/scale_index.h"
#include "formats/names/array_name.h"

/* How netCDF begins the NAME of a scale that has a length but no coordinates. */
#define H5_BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable."

bool h5_is_dimension_scale(hid_t dataset);

bool h5_is_bare_dimension(hid_t scale);

/* Calls `visit` for each scale that is attached to the dataset. */
typedef void ScaleVisitor(void *context, int axis, const hobj_ref_t *scale);
void h5_visit_scales(hid_t dataset, ScaleVisitor *visit, void *context);

/* Opens the first scale of a stored axis, which for a scale is itself; negative if there is none,
 * or it is damaged. Scales that were deleted are passed over. */
hid_t h5_open_scale(hid_t dataset, int axis);

/* Whether a stored axis has a scale that will not open, though a link may still lead to it. */
bool h5_scale_is_damaged(hid_t dataset, int axis);

/* How many coordinates a scale holds; 0 unless they are one row of numbers or strings. */
int64_t h5_coordinates_length(hid_t scale);

/* Adds a stored axis's label, or else the name of its scale, if it has either. An `index` makes
 * many calls quicker, and may be NULL. */
void h5_add_dimension_name(hid_t dataset, int axis, ScaleIndex *index, Text *name);

/* Of the named dataset, which is read in that stored shape. */
Metadata *h5_read_metadata(hid_t dataset, const ArrayName *name, const Shape *shape, Error *error);

#endif
