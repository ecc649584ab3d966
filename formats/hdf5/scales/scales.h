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

/* The same, and says whether it has a scale that will not open, though a link may still lead to it.
 * Adds its label, or else the name of its scale, unless `name` is NULL. An `index` makes many calls
 * quicker, and may be NULL. */
hid_t h5_examine_axis(hid_t dataset, int axis, ScaleIndex *index, Text *name, bool *is_damaged);

#endif
