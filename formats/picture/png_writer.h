/* Writes a chart as a PNG file, through a libpng that is loaded when first needed. */
#ifndef FORMATS_PICTURE_PNG_WRITER_H
#define FORMATS_PICTURE_PNG_WRITER_H

#include "formats/files/staged_file.h"
#include "formats/picture/chart.h"

/* Fails with ERROR_UNAVAILABLE, naming `label` and the package to install. */
bool png_writer_load(const char *label, Error *error);

/* Writes a finished chart as 8-bit RGBA, with its legend, and `job` unless that is NULL, as text
 * chunks. Needs png_writer_load. */
bool png_writer_put(const StagedFile *file, const Chart *chart, const Legend *legend,
                    const char *job, Error *error);

#endif
