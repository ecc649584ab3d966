#include "formats/hdf5/write/verbatim.h"

#include "core/sizes.h"
#include "formats/dataset/verbatim.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/write/output_dataset.h"

#include <stdio.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 64 << 10 };

typedef struct {
    const H5Output *output;
    hid_t type;
    Shape shape;
    int64_t written; /* elements */
} Copy;

static hid_t type_of(Variable *original)
{
    if (h5_id(original) < 0)
        return original->is_text ? h5_string_type() : H5Tcopy(H5T_C_S1);
    /* A copy, since the type may have a name in the input's file. */
    hid_t stored = H5Dget_type(h5_id(original));
    hid_t type = H5Tcopy(stored);
    h5_release(stored);
    return type;
}

/* The slice may have added axes of one element after the run's. */
static bool write_run(Copy *copy, int64_t count, const void *values, Error *error)
{
    Selection run = {.box.size.rank = copy->shape.rank};
    int64_t position = copy->written;
    int64_t left = count;
    for (int axis = copy->shape.rank - 1; axis >= 0; axis--) {
        int64_t extent = copy->shape.dim[axis];
        run.box.start[axis] = position % extent;
        run.box.size.dim[axis] = extent > 1 ? left : 1;
        run.step[axis] = 1;
        left = extent > 1 ? 1 : left;
        position /= extent;
    }
    copy->written += count;
    hid_t dataset = copy->output->dataset;
    hid_t space = h5_select_run(dataset, &run);
    hid_t memory = H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
    bool written = H5Dwrite(dataset, copy->type, memory, space, H5P_DEFAULT, values) >= 0 ||
                   h5_fail(error, ERROR_IO, copy->output->staged->label, "write");
    h5_release(memory);
    h5_release(space);
    return written;
}

/* Whether the copy's type holds all that a file's own may. */
static bool has_room(const Copy *copy, hid_t own)
{
    if (H5Tget_class(copy->type) != H5T_STRING || H5Tget_class(own) != H5T_STRING)
        return H5Tequal(own, copy->type) > 0;
    return H5Tis_variable_str(copy->type) > 0 ||
           (H5Tis_variable_str(own) <= 0 && H5Tget_size(own) <= H5Tget_size(copy->type));
}

static bool copy_run(void *context, Variable *from, const Selection *run, Error *error)
{
    Copy *copy = context;
    int64_t count = shape_elements(&run->box.size);
    hid_t own = type_of(from);
    bool is_raw = h5_id(from) >= 0 && H5Tequal(own, copy->type) > 0;
    bool fits = has_room(copy, own);
    h5_release(own);
    if (!fits)
        return fail(error, ERROR_DATA, "%s: its %s has another type than that of the first file",
                    from->dataset->label, from->path);
    Text strings = {0};
    void *values = NULL;
    if (is_raw)
        values = h5_read_verbatim(from, run, copy->type, error);
    else if (verbatim_read_text(from, run, &strings, error) &&
             !(values = h5_lay_out_strings(copy->type, strings.data, count)))
        (void)fail_no_memory(error);
    bool copied = values && write_run(copy, count, values, error);
    if (values && is_raw)
        h5_reclaim(copy->type, count, values);
    free(values);
    text_free(&strings);
    return copied;
}

/* netCDF sees a type of the user's only if it has a name. */
static bool name_type(const H5Output *output, hid_t type, Error *error)
{
    char path[sizeof output->path + 8];
    snprintf(path, sizeof path, "%s_type", output->path);
    if (!output->is_netcdf || H5Tget_class(type) == H5T_STRING ||
        H5Lexists(output->file, path, H5P_DEFAULT) > 0)
        return true;
    hid_t named = H5Tcopy(type);
    bool done = H5Tcommit2(output->file, path, named, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) >= 0 ||
                h5_fail(error, ERROR_IO, output->staged->label, "write");
    h5_release(named);
    return done;
}

static hid_t creation_for(const Copy *copy, uint32_t growing)
{
    hid_t creation = h5_dataset_creation();
    hsize_t chunks[H5S_MAX_RANK];
    int64_t room = max64(CHUNK_BYTES / max64((int64_t)H5Tget_size(copy->type), 1), 1);
    for (int axis = copy->shape.rank - 1; axis >= 0; axis--) {
        chunks[axis] = (hsize_t)clamp64(copy->shape.dim[axis], 1, room);
        room /= (int64_t)chunks[axis];
    }
    if (growing)
        H5Pset_chunk(creation, copy->shape.rank, chunks);
    return creation;
}

bool h5_create_verbatim(H5Output *output, const Result *result, uint32_t growing, Error *error)
{
    const Metadata *input = result->original;
    Variable *original = variable_revisit(input, metadata_first_file(input), error);
    if (!original)
        return false;
    Copy copy = {output, type_of(original), result->shape, 0};
    int rank = original->shape.rank;
    hid_t creation = creation_for(&copy, growing);
    bool done =
        variable_leave(original, true, "be copied", error) && name_type(output, copy.type, error) &&
        h5_create_dataset(output, &(NewDataset){copy.type, creation, copy.shape, growing, 0},
                          error) &&
        verbatim_walk(input, rank, copy_run, &copy, error);
    h5_release(creation);
    h5_release(copy.type);
    return done;
}
