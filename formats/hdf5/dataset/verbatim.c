/* Reads values that are no numbers, as they are stored. */
#include "formats/dataset/verbatim.h"
#include "core/signals.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/library/stated_lengths.h"
#include "formats/hdf5/library/types.h"

#include <stdlib.h>

VerbatimKind h5_verbatim_kind(Variable *variable)
{
    hid_t type = H5Dget_type(h5_id(variable));
    bool is_character = H5Tis_variable_str(type) <= 0 && H5Tget_size(type) == 1;
    /* A reference means something only in its own file. */
    bool is_bound = type < 0 || H5Tdetect_class(type, H5T_REFERENCE) != 0;
    h5_release(type);
    if (variable->is_text)
        return is_character ? VERBATIM_CHARACTERS : VERBATIM_STRINGS;
    return is_bound ? VERBATIM_NONE : VERBATIM_OTHER;
}

void *h5_read_verbatim(Variable *variable, const Selection *run, hid_t type, Error *error)
{
    hid_t id = h5_readable_id(variable);
    const char *label = variable->dataset->label;
    hsize_t count = (hsize_t)shape_elements(&run->box.size);
    hid_t space = h5_select_run(id, run);
    hid_t memory = H5Screate_simple(1, &count, NULL);
    void *values = allocate((size_t)count * H5Tget_size(type), error);
    bool read =
        values && chunk_audit_run(&((H5Variable *)variable)->survey.audit, id, space, label, error);
    int64_t stated = read ? h5_dataset_stated_bytes(id, space) : -1;
    int watch = stated >= 0 ? h5_watch_heap(stated) : -1;
    read = read && ((stated >= 0 && H5Dread(id, type, memory, space, H5P_DEFAULT, values) >= 0) ||
                    h5_fail(error, ERROR_DATA, label, "read"));
    signals_end_watch(watch);
    h5_release(memory);
    h5_release(space);
    if (!read)
        free(values);
    return read ? values : NULL;
}

bool h5_read_text(Variable *variable, const Selection *run, Text *strings, Error *error)
{
    hid_t type = H5Dget_type(h5_id(variable));
    void *values = h5_read_verbatim(variable, run, type, error);
    bool read = values != NULL;
    if (read)
        h5_take_strings(type, values, shape_elements(&run->box.size), strings);
    free(values);
    h5_release(type);
    return read;
}
