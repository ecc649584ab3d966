/* Describes the variables of any dataset for the catalog. */
#ifndef FORMATS_DATASET_LISTING_H
#define FORMATS_DATASET_LISTING_H

#include "formats/dataset/dataset.h"
#include "formats/names/array_name.h"

/* As catalog_list. `input` is the named file, or NULL for a folder. */
bool dataset_list(const DatasetFormat *format, const ArrayName *name, Input *input,
                  const CatalogVisitor *visitor, Error *error);

#endif
