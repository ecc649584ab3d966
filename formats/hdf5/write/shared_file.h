/* The file that several sinks write to, and that may be held open from one job to the next. */
#ifndef FORMATS_HDF5_WRITE_SHARED_FILE_H
#define FORMATS_HDF5_WRITE_SHARED_FILE_H

#include "formats/cf/file_plan.h"
#include "formats/held_output.h"

typedef struct {
    StagedFile staged;
    FilePlan plan;
    bool is_netcdf;
    int sinks; /* that are still to be closed, and one for a HeldOutput */
} SharedFile;

/* The one that `held` has, or else a new one, which it then has. `held` may be NULL. The caller
 * counts each sink in. */
SharedFile *shared_file_open(HeldOutput *held, Error *error);

/* Counts one out. The last frees it, and discards the file unless it was published. */
void shared_file_release(SharedFile *shared);

#endif
