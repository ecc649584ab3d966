/* Warns of what a netCDF output cannot keep of where and when its values lie. */
#ifndef FORMATS_CF_OUTPUT_LOSSES_H
#define FORMATS_CF_OUTPUT_LOSSES_H

#include "formats/dataset/dataset.h"
#include "formats/metadata/kept_coordinates.h"
#include "formats/sink.h"

/* Once the dimensions and attributes are written. The losses are the coordinates in `kept`, the
 * inputs' grids, and those that a part has recorded. The outline of a part records them for its
 * merge, which may be to netCDF. Other output promises none of this. */
bool cf_report_losses(Variable *output, const KeptCoordinates *kept, const OutputOptions *options,
                      const Result *result, Error *error);

#endif
