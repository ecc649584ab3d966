/* The file of an HDF5 or netCDF output: a new one, or a copy of the existing one. */
#ifndef FORMATS_HDF5_OUTPUT_FILE_H
#define FORMATS_HDF5_OUTPUT_FILE_H

#include "formats/cf/file_plan.h"
#include "formats/files/staged_file.h"
#include "formats/hdf5/library/library.h"
#include "formats/metadata/kept_coordinates.h"
#include "formats/names/output_name.h"

/* One dataset of the file. */
typedef struct H5Output {
    StagedFile *staged; /* set by the caller, as are the next two */
    const OutputName *name;
    struct H5Output *next;   /* in the same file, or NULL */
    char path[PATH_MAX + 1]; /* of the dataset, from the root, with single slashes */
    bool is_contiguous;      /* the dataset will be; set by the caller */
    bool is_netcdf;          /* by its name, or by what it holds */
    bool is_new;             /* the file is, and this is its first dataset */
    bool replaces;           /* the path is in use in the old file */
    KeptCoordinates *kept;   /* for each axis that will be described; set by the caller */
    const FilePlan *plan;    /* set by the caller, unless it writes a part of states */
    hid_t file;
    hid_t dataset;
} H5Output;

/* Opens the file for `first` and those after it, and makes their groups. The staged file is
 * open already if it is held from an earlier job. Fails with
 * ERROR_CANNOT_CREATE if a dataset exists and may not be replaced. Whatever the result, call
 * h5_output_flush for each, and staged_file_close. */
bool h5_output_open(H5Output *first, Error *error);

/* Opens a file that earlier results have been written to. Negative if it fails. */
hid_t h5_open_staged(const StagedFile *staged, bool for_writing, Error *error);

/* Closes the dataset. The last to do so closes the file, which writes what HDF5 has cached. May be
 * repeated. */
bool h5_output_flush(H5Output *output, Error *error);

/* A dataset in the output's file, which stays the caller's, for formats/cf/ to work on. */
Variable *h5_output_variable(const H5Output *output, hid_t id, Error *error);

/* cf_write_attributes, for the output's dataset. */
bool h5_write_attributes(const H5Output *output, const OutputOptions *options, const Result *result,
                         Error *error);

/* Negative if it fails. */
hid_t h5_create_group(const H5Output *output, const char *path);

/* New creation properties for any dataset of an output. */
hid_t h5_dataset_creation(void);

/* Marks a companion, which no job asked for, so that one may take its name without --force. */
bool h5_mark_unasked(hid_t dataset);
bool h5_is_unasked(hid_t object);

#endif
