/* The source for a series: its strips or tiles are chunks, unless it lies in one piece. */
#ifndef FORMATS_TIFF_STORE_H
#define FORMATS_TIFF_STORE_H

#include "formats/source.h"
#include "formats/tiff/series.h"

/* Rank 0 if it is read as a raw file is. */
Shape series_chunks(const Series *series);

/* As DatasetFormat.open_source. Shares the input. `fill` is the real value, little-endian, of
 * strips and tiles that were never written. */
Source *series_source_open(const Series *series, Input *input, const Source *layout,
                           const uint8_t *fill, Error *error);

#endif
