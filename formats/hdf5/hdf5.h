/* HDF5's entries in the tables of formats. Nothing outside this folder sees the library. */
#ifndef FORMATS_HDF5_HDF5_H
#define FORMATS_HDF5_HDF5_H

#include "formats/dataset/dataset.h"
#include "formats/files/input.h"
#include "formats/names/array_name.h"
#include "formats/names/output_name.h"

extern const DatasetFormat HDF5_FORMAT;

/* That of the library in use, such as 11008 for 1.10.8. */
int hdf5_version(void);

/* Finds the signature at the start, or behind a user block. */
bool hdf5_recognise(const Input *input, const char *head, bool *found, Error *error);

/* Whether the dataset is there, and was made by the job in the options. */
bool hdf5_is_current(const OutputName *name);

/* For a file that another format is to replace. Fails with ERROR_LOCKED if it is HDF5 and marked as
 * being written, as by a SWMR writer, which holds no lock. */
bool hdf5_check_idle(const char *path, Error *error);

/* As output_check_skipped. */
bool hdf5_check_skipped(const OutputName *name, const ArrayName *pattern, Error *error);

/* As sinks_open. Adds the datasets to a new file, or to a copy of the existing one. */
bool hdf5_create(NewSink *wanted, int count, Error *error);

#endif
