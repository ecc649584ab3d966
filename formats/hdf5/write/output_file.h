/* The file of an HDF5 or netCDF output: a new one, or a copy of the existing one. */
#ifndef FORMATS_HDF5_OUTPUT_FILE_H
#define FORMATS_HDF5_OUTPUT_FILE_H

#include "formats/files/staged_file.h"
#include "formats/hdf5/library/library.h"
#include "formats/metadata/kept_coordinates.h"
#include "formats/names/output_name.h"

/* What h5_finish is told when an output's description has been written. */
#define H5_DESCRIBING "write it, or read its inputs' metadata"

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
    hid_t file;
    hid_t dataset;
} H5Output;

/* Opens the file for `first` and those after it, and makes their groups. Fails with
 * ERROR_CANNOT_CREATE if a dataset exists and may not be replaced. Whatever the result, call
 * h5_output_flush for each, and staged_file_close. */
bool h5_output_open(H5Output *first, Error *error);

/* Closes the dataset. The last to do so closes the file, which writes what HDF5 has cached. May be
 * repeated. */
bool h5_output_flush(H5Output *output, Error *error);

/* The path of an output's dataset as H5Output has it, from the one that was typed. */
void h5_tidy_path(char path[PATH_MAX + 1], const char *typed);

/* Negative if it fails. */
hid_t h5_create_group(const H5Output *output, const char *path);

/* New creation properties for any dataset of an output. */
hid_t h5_dataset_creation(void);

#endif
