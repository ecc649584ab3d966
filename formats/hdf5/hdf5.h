/* HDF5's entries in the tables of formats. Nothing outside this folder sees the library. */
#ifndef FORMATS_HDF5_HDF5_H
#define FORMATS_HDF5_HDF5_H

#include "formats/dataset/catalog.h"
#include "formats/files/input.h"
#include "formats/metadata/coordinates.h"
#include "formats/names/array_name.h"
#include "formats/names/output_name.h"
#include "formats/source.h"

/* That of the library in use, such as 11008 for 1.10.8. */
int hdf5_version(void);

/* Finds the signature at the start, or behind a user block. */
bool hdf5_recognise(const Input *input, const char *head, bool *found, Error *error);

/* On success the source owns `input`. */
Source *hdf5_open(const ArrayName *name, Input *input, Error *error);

/* The coordinates along a stored axis, in one of the files of an input. It may have none. */
CoordinateFile *hdf5_open_coordinates(const Metadata *metadata, int file, int stored_axis,
                                      CoordinateTraits *traits, Error *error);

/* Numbers are unpacked, and each text becomes a number that stands for it. */
bool hdf5_read_coordinates(CoordinateFile *file, Stretch stretch, long double *values,
                           Error *error);

/* Accepts NULL. */
void hdf5_close_coordinates(CoordinateFile *file);

/* As catalog_list. */
bool hdf5_list(const ArrayName *name, Input *input, const CatalogVisitor *visitor, Error *error);

/* Whether the dataset is there, and was made by the job in the options. */
bool hdf5_is_current(const OutputName *name);

/* For a file that another format is to replace. Fails with ERROR_LOCKED if it is HDF5 and marked as
 * being written, as by a SWMR writer, which holds no lock. */
bool hdf5_check_idle(const char *path, Error *error);

/* As output_check_skipped. */
bool hdf5_check_skipped(const OutputName *name, const ArrayName *pattern, Error *error);

/* The chunks that an output of this result would have; rank 0 for none. */
bool hdf5_foresee_chunks(const OutputOptions *options, const Result *result, Shape *chunks,
                         Error *error);

/* For two outputs in one file. Fails with ERROR_USAGE if one's dataset is in the other's way. */
bool hdf5_check_apart(const OutputName *a, const OutputName *b, Error *error);

/* As sinks_open. Adds the datasets to a new file, or to a copy of the existing one. */
bool hdf5_create(NewSink *wanted, int count, Error *error);

#endif
