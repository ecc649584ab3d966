/* Creates the dataset of an output. */
#ifndef FORMATS_HDF5_OUTPUT_DATASET_H
#define FORMATS_HDF5_OUTPUT_DATASET_H

#include "formats/hdf5/output_file.h"

typedef struct {
    hid_t type, creation; /* borrowed */
    Shape shape;
    uint32_t growing; /* a bit for each axis that can grow, if there are chunks */
    int64_t cache_bytes;
} NewDataset;

/* New creation properties with these chunks and filters. */
hid_t h5_creation_with(const Storage *storage);

/* Sets output->dataset, at output->path. Its chunks may be larger than its shape. */
bool h5_create_dataset(H5Output *output, const NewDataset *wanted, Error *error);

/* A bit for each axis whose dimension can grow in its input. */
uint32_t unlimited_axes(const Axes *axes);

#endif
