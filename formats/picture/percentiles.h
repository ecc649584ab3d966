/* The range over which a heat map spreads its colours unless it is given one. */
#ifndef FORMATS_PICTURE_PERCENTILES_H
#define FORMATS_PICTURE_PERCENTILES_H

#include "formats/picture/legend.h"

/* The 1st and 99th percentile of the finite values below `ceiling`, each rounded outwards to one of
 * them; or the least and greatest if those two are equal. False if there are none. */
bool percentile_range(const double *values, int count, double ceiling, ValueRange *range);

#endif
