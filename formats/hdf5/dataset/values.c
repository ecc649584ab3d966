/* Reads and writes the values of coordinates, which are numbers or strings. */
#include "core/signals.h"
#include "core/sizes.h"
#include "formats/dataset/labels.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/library/object_key.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/stated_lengths.h"
#include "formats/hdf5/library/types.h"

#include <stdlib.h>
#include <string.h>

enum { SCALE_BLOCK_BYTES = 1 << 20 };

/* A new dataspace of the dataset with a stretch of its rows selected, or a negative number. A
 * scalar is one row. */
static hid_t select_stretch(hid_t dataset, Stretch stretch)
{
    Selection rows = selection_of(&(Box){.size = h5_dataset_shape(dataset)}, NULL);
    rows.box.start[0] = (stretch.step < 0 ? stretch_reversed(stretch) : stretch).first;
    rows.box.size.dim[0] = stretch.count;
    rows.step[0] = llabs(stretch.step);
    return h5_select_run(dataset, &rows);
}

/* Reads unless `from` is given. The values are in the scale's order, whatever the step's sign. */
static bool move(hid_t scale, Stretch stretch, hid_t type, void *to, const void *from)
{
    Shape shape = h5_dataset_shape(scale);
    hsize_t extents[H5S_MAX_RANK];
    h5_extents(&shape, extents);
    extents[0] = (hsize_t)stretch.count;
    hid_t memory = H5Screate_simple(shape.rank, extents, NULL);
    hid_t space = select_stretch(scale, stretch);
    bool moved = space >= 0 && (from ? H5Dwrite(scale, type, memory, space, H5P_DEFAULT, from)
                                     : H5Dread(scale, type, memory, space, H5P_DEFAULT, to)) >= 0;
    h5_release(space);
    h5_release(memory);
    return moved;
}

/* Returns the bytes of the strings, or -1 for damage. */
static int64_t fit_strings(hid_t scale, Stretch *stretch)
{
    for (;; stretch->count /= 2) {
        hid_t space = select_stretch(scale, *stretch);
        int64_t bytes = h5_dataset_stated_bytes(scale, space);
        h5_release(space);
        if (bytes <= SCALE_BLOCK_BYTES || stretch->count == 1)
            return bytes;
    }
}

bool h5_footprint(Variable *variable, Footprint *footprint, Error *error)
{
    H5Variable *self = (H5Variable *)variable;
    StringList files = {0};
    h5_register_codecs();
    if (!self->is_surveyed) {
        survey_free(&self->survey);
        self->survey = (Survey){0};
        self->is_surveyed = h5_check_storage(h5_readable_id(variable), variable->dataset->label,
                                             &files, &self->survey, error);
    }
    string_list_free(&files);
    footprint->chunk_bytes = self->survey.largest_chunk;
    footprint->chunk_length =
        footprint->chunk_bytes / max64((int64_t)h5_stored_element_size(self->id), 1);
    ObjectKey key = h5_object_key(self->id);
    digest_add(&footprint->identity, &key, sizeof key);
    return self->is_surveyed;
}

/* Checks the chunks behind a selection, which this releases. */
static bool audit(Variable *variable, hid_t space, Error *error)
{
    H5Variable *self = (H5Variable *)variable;
    h5_register_codecs();
    bool sound = !self->is_surveyed || chunk_audit_run(&self->survey.audit, self->id, space,
                                                       variable->dataset->label, error);
    h5_release(space);
    return sound;
}

static bool fail_reading(const Variable *variable, Error *error)
{
    return h5_fail(error, ERROR_DATA, variable->dataset->label, "read its coordinates");
}

hid_t h5_select_run(hid_t dataset, const Selection *run)
{
    hsize_t start[H5S_MAX_RANK];
    hsize_t step[H5S_MAX_RANK];
    hsize_t count[H5S_MAX_RANK];
    const Shape *size = &run->box.size;
    h5_position(run->box.start, size->rank, start);
    h5_position(run->step, size->rank, step);
    h5_extents(size, count);
    hid_t space = H5Dget_space(dataset);
    if (size->rank == 0 ||
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, step, count, NULL) >= 0)
        return space;
    h5_release(space);
    return H5I_INVALID_HID;
}

bool h5_read_numbers(Variable *variable, const Selection *selection, void *elements, Error *error)
{
    hsize_t count[H5S_MAX_RANK];
    const Shape *size = &selection->box.size;
    h5_extents(size, count);
    hid_t id = h5_readable_id(variable);
    hid_t memory = H5Screate_simple(size->rank, count, NULL);
    hid_t type = h5_type(variable->dtype);
    /* HDF5 leaves unwritten parts alone if the dataset has no fill value. */
    memset(elements, 0, (size_t)(shape_elements(size) * dtype_size(variable->dtype)));
    hid_t space = h5_select_run(id, selection);
    bool read = (space >= 0 || fail_reading(variable, error)) &&
                audit(variable, H5Scopy(space), error) &&
                (H5Dread(id, type, memory, space, H5P_DEFAULT, elements) >= 0 ||
                 fail_reading(variable, error));
    h5_release(type);
    h5_release(memory);
    h5_release(space);
    return read;
}

static bool read_strings_as(Variable *variable, hid_t type, Stretch *stretch, Text *strings,
                            Error *error)
{
    hid_t id = h5_readable_id(variable);
    size_t size = H5Tget_size(type);
    stretch->count = clamp64(SCALE_BLOCK_BYTES / max64((int64_t)size, 1), 1, stretch->count);
    if (!audit(variable, select_stretch(id, *stretch), error))
        return false;
    int64_t stated = fit_strings(id, stretch);
    if (stated < 0) {
        h5_note_damage(id, "the lengths of its coordinates are false or unreadable");
        return fail_reading(variable, error);
    }
    int64_t count = stretch->count;
    char *values = allocate((size_t)count * size, error);
    if (!values)
        return false;
    /* Reading may also mean decoding a chunk as long as the scale. */
    int64_t work = stated + variable->shape.dim[0] * (int64_t)sizeof(char *);
    int watch = H5Tis_variable_str(type) > 0 ? h5_watch_heap(work) : -1;
    bool read = move(id, *stretch, type, values, NULL) || fail_reading(variable, error);
    signals_end_watch(watch);
    if (stretch->step > 0)
        h5_take_strings(type, values, count, strings);
    for (int64_t i = count - 1; stretch->step < 0 && i >= 0; i--)
        h5_take_strings(type, values + (size_t)i * size, 1, strings);
    free(values);
    return read;
}

static bool read_labels(Variable *variable, hid_t type, Stretch *stretch, Text *strings,
                        Error *error)
{
    hid_t id = h5_readable_id(variable);
    int64_t width = variable->label_width;
    int64_t count = stretch->count = min64(stretch->count, SCALE_BLOCK_BYTES / (width + 1));
    char *rows = allocate((size_t)(count * width), error);
    bool read = rows && audit(variable, select_stretch(id, *stretch), error) &&
                (move(id, *stretch, type, rows, NULL) || fail_reading(variable, error));
    for (int64_t i = 0; read && i < count; i++)
        label_add(strings, rows + (stretch->step < 0 ? count - 1 - i : i) * width, width);
    free(rows);
    return read;
}

bool h5_read_strings(Variable *variable, Stretch *stretch, Text *strings, Error *error)
{
    hid_t type = H5Dget_type(h5_id(variable));
    bool read = (variable->label_width > 0 ? read_labels : read_strings_as)(variable, type, stretch,
                                                                            strings, error);
    h5_release(type);
    return read;
}

static bool write_as(Variable *variable, hid_t type, Stretch stretch, const void *values,
                     Error *error)
{
    return move(h5_id(variable), stretch, type, NULL, values) ||
           h5_fail(error, ERROR_IO, variable->dataset->label, "write");
}

bool h5_write_numbers(Variable *variable, int64_t first, int64_t count, const void *elements,
                      Error *error)
{
    /* HDF5 turns no integers into an enum, or into characters. */
    hid_t stored = H5Dget_type(h5_id(variable));
    hid_t type = H5Tget_class(stored) == H5T_ENUM || variable->is_text
                     ? H5Tget_native_type(stored, H5T_DIR_ASCEND)
                     : h5_type(variable->dtype);
    bool written = write_as(variable, type, (Stretch){first, 1, count}, elements, error);
    h5_release(type);
    h5_release(stored);
    return written;
}

bool h5_write_strings(Variable *variable, int64_t first, int64_t count, const char *strings,
                      Error *error)
{
    hid_t type = H5Dget_type(h5_id(variable));
    void *values = h5_lay_out_strings(type, strings, count);
    bool written = values ? write_as(variable, type, (Stretch){first, 1, count}, values, error)
                          : fail_no_memory(error);
    free(values);
    h5_release(type);
    return written;
}
