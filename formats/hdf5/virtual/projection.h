/* Tells where a part of a source shows in a virtual dataset, whether or not the source has it. */
#ifndef FORMATS_HDF5_PROJECTION_H
#define FORMATS_HDF5_PROJECTION_H

#include "formats/hdf5/virtual/hyperslab.h"

typedef struct {
    int rank; /* of the virtual dataset */
    Hyperslab to, from;
    bool is_rough;  /* their elements do not correspond, as where they enclose irregular ones */
    Shape expected; /* the least that the source needs for all of `from` */
} Projection;

/* For a mapping between datasets of those shapes, which have passed shape_check. One without an end
 * goes on as far as the virtual dataset does. False if it is empty or makes no sense. */
bool projection_read(Projection *projection, const MappingEntry *entry, const Shape *shape,
                     const Shape *source_shape);

/* Sets a stretch for each axis of `to`, so that they include all that comes from the rising
 * stretches `from`. False if nothing does. */
bool projection_apply(const Projection *projection, const Stretch *from, Stretch *to);

#endif
