/* Attributes as the members of a JSON object. */
#ifndef FORMATS_ZARR_ATTRIBUTES_H
#define FORMATS_ZARR_ATTRIBUTES_H

#include "formats/zarr/node.h"

/* Gives them to a node that has its type. Numbers become int64, uint64 or float64, and the books
 * that xarray and NCZarr keep are left out. */
bool zarr_read_attributes(ZarrNode *node, Json *object, Error *error);

/* Adds the members of an object for an output's attributes, each after a comma unless the text ends
 * in a brace. They are strict JSON, and spelt as xarray wants them. */
void zarr_add_attributes(const ZarrNode *node, Text *json);

/* Adds a real number, so that a float stays one. What is not finite becomes one of Zarr's words. */
void zarr_add_number(const void *element, DType dtype, Text *json);

/* Begins such a member. */
void zarr_add_name(const char *name, Text *json);

#endif
