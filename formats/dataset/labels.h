/* Without a type for strings, netCDF stores a dimension's labels as char station(station, length).
 * As one row of strings they can be its coordinates. */
#ifndef FORMATS_DATASET_LABELS_H
#define FORMATS_DATASET_LABELS_H

#include "formats/dataset/dataset.h"

enum { WIDEST_LABEL = 1 << 10 };

/* For a format, of a variable that is named as its first dimension: shows it as such a row and sets
 * its `label_width`, if it has such characters in an _Encoding that is understood. */
void variable_take_as_labels(Variable *variable);

/* Adds one stored label as UTF-8 with a zero byte. What is not UTF-8 is read as Latin-1. */
void label_add(Text *strings, const char *stored, int64_t width);

#endif
