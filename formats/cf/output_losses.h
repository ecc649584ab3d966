/* Says where and when the values of a netCDF or Zarr output lie, and warns of what is lost of that.
 */
#ifndef FORMATS_CF_OUTPUT_LOSSES_H
#define FORMATS_CF_OUTPUT_LOSSES_H

#include "formats/cf/output_companions.h"

/* Does cf_write_companions, and reports the losses: the grid, the coordinates in `kept`, and those
 * that a part has recorded. The outline of a part records them for its merge, which may be to
 * netCDF. */
bool cf_finish_description(Variable *output, const CompanionWriter *writer,
                           const KeptCoordinates *kept, const OutputOptions *options,
                           const Result *result, Error *error);

#endif
