/* Only a conversion function gets to see such a value as it is stored: a length, the address of a
 * heap, and a number within it. So one is registered that converts it to a type of no meaning. */
#include "formats/hdf5/library/stated_lengths.h"

#include "core/io.h"
#include "core/signals.h"
#include "core/sizes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/outline/outline.h"

#include <stdlib.h>
#include <string.h>

#define PROBE_TAG "gpuproc length"

enum { LENGTH_BYTES = 4, SMALLEST_HEAP = 4096, HEAP_SIZE_AT = 8 };

/* Far longer than sound values take to read. */
enum { PATIENCE_SECONDS = 2, BYTES_PER_SECOND = 1 << 19 };

/* Guarded by the library's lock. */
static struct {
    hid_t object;
    int64_t total;
    bool lies;
} tally;

/* The size of the heap at that address, as far as the object's file has room for it. */
static int64_t heap_bytes(hid_t object, const uint8_t *stored_address)
{
    hid_t file = h5_file_of(object);
    hid_t creation = H5Fget_create_plist(file);
    hsize_t room = 0;
    hsize_t base = 0;
    size_t address_width = 0;
    size_t size_width = 0;
    int fd = h5_descriptor(file);
    H5Fget_filesize(file, &room);
    H5Pget_userblock(creation, &base);
    H5Pget_sizes(creation, &address_width, &size_width);
    uint64_t address = 0;
    uint64_t size = 0;
    memcpy(&address, stored_address, (size_t)min64((int64_t)address_width, sizeof address));
    if (fd < 0)
        size = room;
    else if (address < room)
        read_at(fd, &size, min64((int64_t)size_width, sizeof size),
                (int64_t)(base + address) + HEAP_SIZE_AT);
    h5_release(creation);
    h5_release(file);
    return size <= room ? (int64_t)size : 0;
}

static bool is_probe(hid_t type)
{
    char *tag = H5Tget_tag(type);
    bool matches = tag && strcmp(tag, PROBE_TAG) == 0;
    H5free_memory(tag);
    return matches;
}

static herr_t add_lengths(hid_t from, hid_t to, H5T_cdata_t *step, size_t count, size_t stride,
                          size_t background_stride, void *values, void *background, hid_t transfer)
{
    (void)background_stride, (void)background, (void)transfer;
    if (step->command != H5T_CONV_CONV)
        return step->command != H5T_CONV_INIT || is_probe(to) ? 0 : -1;
    hid_t base = H5Tget_super(from);
    int64_t unit = clamp64((int64_t)H5Tget_size(base), 1, INT32_MAX);
    h5_release(base);
    stride = stride ? stride : H5Tget_size(from);
    for (size_t i = 0; i < count && !tally.lies; i++) {
        const uint8_t *stored = (const uint8_t *)values + i * stride;
        uint32_t length;
        memcpy(&length, stored, LENGTH_BYTES);
        int64_t bytes = length * unit;
        tally.lies =
            bytes > SMALLEST_HEAP && bytes > heap_bytes(tally.object, stored + LENGTH_BYTES);
        tally.total += tally.lies ? 0 : bytes;
    }
    return 0;
}

static hid_t plain_probe(void)
{
    static bool registered;
    hid_t probe = H5Tcreate(H5T_OPAQUE, 1);
    H5Tset_tag(probe, PROBE_TAG);
    if (!registered) {
        hid_t list = H5Tvlen_create(H5T_NATIVE_UCHAR);
        registered = H5Tregister(H5T_PERS_SOFT, PROBE_TAG, list, probe, add_lengths) >= 0;
        h5_release(list);
    }
    return probe;
}

static hid_t probe_for(hid_t type);

static hid_t compound_probe(hid_t type)
{
    hid_t probe = H5I_INVALID_HID;
    size_t size = 0;
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        hid_t member = H5Tget_member_type(type, (unsigned)i);
        hid_t part = probe_for(member);
        if (part >= 0) {
            char *name = H5Tget_member_name(type, (unsigned)i);
            probe = probe < 0 ? H5Tcreate(H5T_COMPOUND, 1) : probe;
            H5Tset_size(probe, size + H5Tget_size(part));
            H5Tinsert(probe, name, size, part);
            size += H5Tget_size(part);
            H5free_memory(name);
        }
        h5_release(part);
        h5_release(member);
    }
    return probe;
}

/* A new type that has a probe wherever `type` has a variable length; negative if it has none. */
static hid_t probe_for(hid_t type)
{
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_VLEN || (class == H5T_STRING && H5Tis_variable_str(type) > 0))
        return plain_probe();
    if (class != H5T_ARRAY)
        return class == H5T_COMPOUND ? compound_probe(type) : H5I_INVALID_HID;
    hsize_t extents[H5S_MAX_RANK];
    int rank = H5Tget_array_dims2(type, extents);
    hid_t base = H5Tget_super(type);
    hid_t part = probe_for(base);
    hid_t probe = part < 0 ? part : H5Tarray_create2(part, (unsigned)rank, extents);
    h5_release(part);
    h5_release(base);
    return probe;
}

static int64_t stated_bytes(hid_t object, hid_t type, hid_t space)
{
    hid_t probe = probe_for(type);
    hsize_t count = (hsize_t)max64(H5Sget_select_npoints(space), 0);
    if (probe < 0 || count == 0) {
        h5_release(probe);
        return 0;
    }
    tally.object = object;
    tally.total = 0;
    tally.lies = false;
    hid_t memory = H5Screate_simple(1, &count, NULL);
    void *unused = note_allocation(calloc(count, H5Tget_size(probe)));
    bool read = unused && (H5Iget_type(object) == H5I_ATTR
                               ? H5Aread(object, probe, unused)
                               : H5Dread(object, probe, memory, space, H5P_DEFAULT, unused)) >= 0;
    free(unused);
    h5_release(memory);
    h5_release(probe);
    return read && !tally.lies ? tally.total : -1;
}

int64_t h5_attribute_stated_bytes(hid_t attribute)
{
    hid_t type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    int64_t bytes = stated_bytes(attribute, type, space);
    h5_release(space);
    h5_release(type);
    return bytes;
}

int64_t h5_dataset_stated_bytes(hid_t dataset, hid_t space)
{
    hid_t type = H5Dget_type(dataset);
    int64_t bytes = stated_bytes(dataset, type, space);
    h5_release(type);
    return bytes;
}

int h5_watch_heap(int64_t bytes)
{
    return signals_watch(PATIENCE_SECONDS + bytes / BYTES_PER_SECOND);
}
