/* Attributes as the members of a JSON object. */
#ifndef FORMATS_ZARR_ATTRIBUTES_H
#define FORMATS_ZARR_ATTRIBUTES_H

#include "formats/zarr/node.h"

/* Gives them to a node that has its type. Numbers become int64, uint64 or float64, and the books
 * that xarray and NCZarr keep are left out. */
bool zarr_read_attributes(ZarrNode *node, Json *object, Error *error);

#endif
