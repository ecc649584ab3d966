/* OME-Zarr up to 0.4 is Zarr 2, and names an image's axes in the attributes of the group that holds
 * its resolutions. From 0.5 on each array has the names itself. */
#ifndef FORMATS_ZARR_OME_H
#define FORMATS_ZARR_OME_H

#include "formats/zarr/node.h"

/* Gives those names to an array that has none. Its fill value does not come to mean "missing". */
bool zarr_take_ome_axes(ZarrNode *node, Error *error);

#endif
