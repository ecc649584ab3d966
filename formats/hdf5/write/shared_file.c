#include "formats/hdf5/write/shared_file.h"

#include "formats/hdf5/dialects/netcdf_ids.h"
#include "formats/hdf5/write/output_file.h"

#include <stdlib.h>

void shared_file_release(SharedFile *shared)
{
    if (--shared->sinks > 0)
        return;
    staged_file_close(&shared->staged);
    file_plan_free(&shared->plan);
    free(shared);
}

static bool held_file_holds(const HeldOutput *held, const char *path, bool *found, Error *error)
{
    h5_lock(held->file->label);
    hid_t file = h5_open_staged(held->file, false, error);
    *found = file >= 0 && H5Lexists(file, path, H5P_DEFAULT) > 0;
    h5_release(file);
    return h5_finish(file >= 0, "read", error);
}

static bool finish_held_file(HeldOutput *held, Error *error)
{
    if (!((const SharedFile *)held->state)->is_netcdf)
        return true;
    h5_lock(held->file->label);
    H5Output output = {held->file, .dataset = H5I_INVALID_HID};
    output.file = h5_open_staged(held->file, true, error);
    bool done =
        output.file >= 0 &&
        ((h5_order_variables(output.file, &held->paths) && h5_number_dimensions(output.file)) ||
         h5_fail(error, ERROR_IO, held->file->label, "write"));
    done = h5_output_flush(&output, done ? error : &(Error){0}) && done;
    return h5_finish(done, "write", error);
}

static void release_held_file(HeldOutput *held)
{
    shared_file_release(held->state);
}

SharedFile *shared_file_open(HeldOutput *held, Error *error)
{
    static const HeldOutputOps OPS = {held_file_holds, finish_held_file, release_held_file};
    if (held && held->state)
        return held->state;
    SharedFile *shared = allocate(sizeof *shared, error);
    if (shared)
        *shared = (SharedFile){.staged.fd = -1, .sinks = held != NULL};
    if (shared && held)
        *held = (HeldOutput){held->paths, held->starts_afresh, &OPS, shared, &shared->staged};
    return shared;
}
