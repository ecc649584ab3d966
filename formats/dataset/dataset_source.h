/* Opens a variable of any dataset as a source, with its dimensions and its packing. */
#ifndef FORMATS_DATASET_DATASET_SOURCE_H
#define FORMATS_DATASET_DATASET_SOURCE_H

#include "formats/dataset/dataset.h"
#include "formats/names/array_name.h"

/* Adds the variable's file and dimensions. False if memory ran out. */
bool variable_read_dimensions(Variable *variable, const char *path, const char *dataset,
                              Metadata *metadata);

/* Shares `input`, which is the named file, or NULL for a folder. */
Source *dataset_source_open(const DatasetFormat *format, const ArrayName *name, Input *input,
                            Error *error);

#endif
