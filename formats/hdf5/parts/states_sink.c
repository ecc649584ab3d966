/* The sink of a part that holds states, and those of the arrays in it. */
#include "formats/hdf5/library/transfer.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/parts/part_file.h"
#include "formats/hdf5/write/attribute_writer.h"
#include "formats/hdf5/write/output_dataset.h"

#include <hdf5_hl.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Sink base;
    StagedFile staged;
    H5Output output;
} StatesSink;

typedef struct {
    Sink base;
    const char *label;
    hid_t dataset, type;
    int words;
} ArraySink;

static bool states_commit(Sink *sink, Error *error)
{
    StatesSink *self = (StatesSink *)sink;
    h5_lock(self->output.staged->label);
    bool closed = h5_seal_part(&self->output, error) && h5_output_flush(&self->output, error);
    return h5_finish(closed, "write", error);
}

static void states_close(Sink *sink)
{
    StatesSink *self = (StatesSink *)sink;
    Error ignored;
    h5_lock(self->output.staged->label);
    h5_output_flush(&self->output, &ignored);
    h5_unlock();
    staged_file_close(self->output.staged);
    free(self);
}

Sink *h5_states_sink_create(const OutputName *name, const Result *result, const Storage *storage,
                            KeptCoordinates *kept, Error *error)
{
    static const SinkOps OPS = {.commit = states_commit, .close = states_close};
    StatesSink *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = (Sink){&OPS, .dtype = result->dtype, .file = &self->staged};
    H5Output *output = &self->output;
    output->staged = &self->staged;
    output->name = name;
    output->kept = kept;
    output->staged->fd = -1;
    output->file = output->dataset = H5I_INVALID_HID;
    h5_lock(name->path);
    bool opened = h5_output_open(output, error) &&
                  h5_describe_part(output, name->options, result, storage, error);
    output->kept = NULL;
    if (h5_finish(opened, H5_DESCRIBING, error))
        return &self->base;
    states_close(&self->base);
    return NULL;
}

static bool array_write(Sink *sink, const WriteRequest *request, Error *error)
{
    const ArraySink *self = (const ArraySink *)sink;
    Box box = part_box_with_words(request->box, self->words);
    H5Transfer transfer = {self->dataset, self->type, &sink->chunks, self->label,
                           .write_from = request->data};
    h5_lock(self->label);
    bool written = h5_transfer(&transfer, &box, error);
    return h5_finish(written, "write", error);
}

/* Closing writes what HDF5 has kept back. */
static bool array_commit(Sink *sink, Error *error)
{
    ArraySink *self = (ArraySink *)sink;
    h5_lock(self->label);
    bool closed = H5Dclose(self->dataset) >= 0 || h5_fail(error, ERROR_IO, self->label, "write");
    self->dataset = H5I_INVALID_HID;
    return h5_finish(closed, "write", error);
}

static void array_close(Sink *sink)
{
    ArraySink *self = (ArraySink *)sink;
    h5_lock(self->label);
    h5_release(self->dataset);
    h5_release(self->type);
    h5_unlock();
    free(self);
}

static bool describe_array(hid_t dataset, const PartArray *array, const Axes *axes)
{
    for (int i = 0; axes && i < axes->rank; i++)
        if (axis_name(&axes->axis[i]) &&
            H5DSset_label(dataset, (unsigned)i, axis_name(&axes->axis[i])) < 0)
            return false;
    return array->words == 0 ||
           (h5_attribute_set_text(dataset, "meaning", array->meaning, false) &&
            h5_attribute_set_integers(dataset, "start", array->place.start,
                                      array->place.size.rank) &&
            h5_attribute_set_number(dataset, "covered", (Number){.magnitude = array->covered},
                                    DTYPE_UINT64));
}

Sink *part_add_array(Sink *part, const PartArray *array, const Axes *axes, Error *error)
{
    static const SinkOps OPS = {NULL, array_write, array_commit, array_close, NULL};
    H5Output output = ((StatesSink *)part)->output;
    if (array->words > 0 && array->place.size.rank == MAX_RANK) {
        error_set(error, ERROR_USAGE, "--shard: partial results have at most %d axes",
                  MAX_RANK - 1);
        return NULL;
    }
    double bytes =
        (double)shape_elements(&array->place.size) * array->words * dtype_size(array->word);
    if (!staged_file_check_room(output.staged, bytes, NULL, error))
        return NULL;
    ArraySink *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = (Sink){&OPS, array->word, array->place.size, .most_writers = 1};
    self->label = ((StatesSink *)part)->output.staged->label;
    self->words = array->words;
    snprintf(output.path, sizeof output.path, PART_GROUP "/%s", array->name);
    h5_lock(self->label);
    self->type = h5_type(array->word);
    NewDataset wanted = {self->type, h5_creation_with(&(Storage){.level = 0}, array->word),
                         part_box_with_words(&array->place, array->words).size, 0, 0};
    bool added = h5_create_dataset(&output, &wanted, error) &&
                 (describe_array(output.dataset, array, axes) ||
                  h5_fail(error, ERROR_IO, self->label, "write"));
    self->dataset = output.dataset;
    h5_release(wanted.creation);
    if (h5_finish(added, "write", error))
        return &self->base;
    array_close(&self->base);
    return NULL;
}
