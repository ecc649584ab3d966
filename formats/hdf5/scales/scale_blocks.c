#include "formats/hdf5/scales/scale_blocks.h"

#include "core/signals.h"
#include "core/sizes.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/stated_lengths.h"

#include <stdlib.h>
#include <string.h>

/* A new dataspace of the scale with the stretch selected, or a negative number. */
static hid_t select_stretch(hid_t scale, Stretch stretch)
{
    hsize_t lowest =
        (hsize_t)min64(stretch.first, stretch.first + (stretch.count - 1) * stretch.step);
    hid_t space = H5Dget_space(scale);
    if (H5Sselect_hyperslab(space, H5S_SELECT_SET, &lowest,
                            &(hsize_t){(hsize_t)llabs(stretch.step)},
                            &(hsize_t){(hsize_t)stretch.count}, NULL) >= 0)
        return space;
    h5_release(space);
    return H5I_INVALID_HID;
}

/* Reads unless `from` is given. The values are in the scale's order, whatever the step's sign. */
static bool move(hid_t scale, Stretch stretch, hid_t type, void *to, const void *from)
{
    hid_t memory = H5Screate_simple(1, &(hsize_t){(hsize_t)stretch.count}, NULL);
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

static void reverse(char *values, int64_t count, size_t size)
{
    char *high = values + (size_t)(count - 1) * size;
    for (char *low = values; low < high; low += size, high -= size) {
        for (size_t i = 0; i < size; i++) {
            char byte = low[i];
            low[i] = high[i];
            high[i] = byte;
        }
    }
}

bool h5_read_stretch(hid_t scale, Stretch *stretch, hid_t type, void *values)
{
    size_t size = H5Tget_size(type);
    int64_t stated = fit_strings(scale, stretch);
    memset(values, 0, (size_t)stretch->count * size);
    if (stated < 0)
        return h5_note_damage(scale, "the lengths of its coordinates are false or unreadable");
    /* Reading may also mean decoding a chunk as long as the scale. */
    int64_t work = stated + h5_dataset_shape(scale).dim[0] * (int64_t)sizeof(char *);
    int watch = H5Tis_variable_str(type) > 0 ? h5_watch_heap(work) : -1;
    bool read = move(scale, *stretch, type, values, NULL);
    signals_end_watch(watch);
    if (read && stretch->step < 0)
        reverse(values, stretch->count, size);
    return read;
}

bool h5_write_stretch(hid_t scale, Stretch stretch, hid_t type, const void *values)
{
    return move(scale, stretch, type, NULL, values);
}

void h5_free_strings(hid_t type, void *values, int64_t count)
{
    bool are_variable = H5Tis_variable_str(type) > 0;
    for (int64_t i = 0; are_variable && i < count; i++)
        H5free_memory(((char **)values)[i]);
}

bool h5_audit_stretch(hid_t scale, Stretch stretch, Survey *survey, const char *label, Error *error)
{
    hid_t space = select_stretch(scale, stretch);
    bool sound = chunk_audit_run(&survey->audit, scale, space, label, error);
    h5_release(space);
    return sound;
}
