#include "formats/hdf5/outline/outline.h"

#include "core/io.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/outline/mapping_block.h"
#include "formats/hdf5/outline/patched_file.h"
#include "formats/hdf5/parts/part_file.h"

#include <stdlib.h>

/* The library is quick enough with a shorter block. */
enum { SHORTEST_BLOCK = 4 << 10, LONGEST_BLOCK = 1 << 30 };

/* The file in which a path has got so far. */
typedef struct {
    hid_t file;
    bool has_crossed;
} Holder;

/* NOLINTBEGIN(readability-non-const-parameter) */
static herr_t cross(const char *parent, const char *group, const char *target, const char *object,
                    unsigned *flags, hid_t access, void *context)
{
    (void)group, (void)object, (void)flags, (void)access;
    Holder *holder = context;
    char path[PATH_MAX];
    h5_release(holder->file);
    holder->file =
        h5_find_file(parent, target, path) ? h5_open_referred(path, &(Error){0}) : H5I_INVALID_HID;
    holder->has_crossed = true;
    return holder->file < 0 ? -1 : 0;
}
/* NOLINTEND(readability-non-const-parameter) */

/* False unless the path leads to a dataset, and that lies in the holder's file. */
static bool locate(hid_t location, const char *path, Holder *holder, uint64_t *address)
{
    /* Kept, since making one is slow enough to show on a pattern of small files. */
    static hid_t access = H5I_INVALID_HID;
    if (access < 0)
        access = H5Pcreate(H5P_LINK_ACCESS);
    return H5Pset_elink_cb(access, cross, holder) >= 0 &&
           h5_locate_dataset(location, path, access, &holder->file, address);
}

/* False unless it is an input, with the usual widths. Inputs have the default driver, which is
 * quicker to ask about than h5_descriptor is. */
static bool describe_file(hid_t file, StoredFile *stored)
{
    hid_t creation = H5Fget_create_plist(file);
    unsigned intent = H5F_ACC_RDWR;
    size_t width[2] = {0};
    hsize_t base = 0;
    void *handle;
    struct stat status;
    bool is_usual = H5Fget_intent(file, &intent) >= 0 && !(intent & H5F_ACC_RDWR) &&
                    H5Pget_sizes(creation, &width[0], &width[1]) >= 0 && width[0] == 8 &&
                    width[1] == 8 && H5Pget_userblock(creation, &base) >= 0 &&
                    H5Pget_driver(H5P_FILE_ACCESS_DEFAULT) == H5FD_SEC2 &&
                    H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 &&
                    fstat(*(const int *)handle, &status) == 0;
    h5_release(creation);
    if (is_usual)
        *stored = (StoredFile){*(const int *)handle, base, (uint64_t)status.st_size};
    return is_usual;
}

/* The blocks of a merge are checked against the library's selections. */
static bool is_no_part(void *context, const StatedMapping *mapping)
{
    (void)context;
    return strncmp(mapping->name, PART_LINK, strlen(PART_LINK)) != 0;
}

static hid_t open_without_mappings(hid_t file, uint64_t address)
{
    PatchedFile patched = {.original = file};
    const StoredLayout *layout = &patched.layout;
    if (!describe_file(file, &patched.stored) ||
        !stored_layout_find(&patched.stored, address, &patched.layout) ||
        layout->bytes < SHORTEST_BLOCK || layout->bytes > LONGEST_BLOCK ||
        !(patched.block = note_allocation(malloc(layout->bytes))))
        return H5I_INVALID_HID;
    if (read_at(patched.stored.fd, patched.block, (int64_t)layout->bytes,
                (int64_t)layout->offset) == (int64_t)layout->bytes &&
        mapping_block_has_checksum(patched.block, layout->bytes) &&
        mapping_block_visit(patched.block, layout->bytes, is_no_part, NULL))
        return patched_file_open(&patched);
    free(patched.block);
    return H5I_INVALID_HID;
}

/* Shows that the library goes by the bytes that were patched. */
static bool lacks_mappings(hid_t dataset)
{
    hid_t creation = H5Dget_create_plist(dataset);
    size_t count = 0;
    bool lacks = H5Pget_virtual_count(creation, &count) >= 0 && count == 0;
    h5_release(creation);
    return lacks;
}

static hid_t open_at(hid_t file, hobj_ref_t address)
{
    return H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &address);
}

/* Negative if the object is to have none. */
static hid_t open_outline(hid_t location, const char *path)
{
    Holder holder = {.file = H5Iget_file_id(location)};
    uint64_t address = 0;
    hid_t file = locate(location, path, &holder, &address)
                     ? open_without_mappings(holder.file, address)
                     : H5I_INVALID_HID;
    h5_release(holder.file);
    if (file < 0)
        return file;
    /* An object is known by the path by which it was opened, if there was one. */
    bool has_path = !holder.has_crossed && H5Iget_type(location) == H5I_FILE;
    hid_t outline = has_path ? H5Oopen(file, path, H5P_DEFAULT) : open_at(file, address);
    h5_release(file);
    if (lacks_mappings(outline))
        return outline;
    h5_release(outline);
    return H5I_INVALID_HID;
}

hid_t h5_open_outlined(hid_t location, const char *path)
{
    hid_t outline = open_outline(location, path);
    return outline >= 0 ? outline : H5Oopen(location, path, H5P_DEFAULT);
}

hid_t h5_open_outlined_dataset(hid_t location, const char *path)
{
    hid_t outline = open_outline(location, path);
    return outline >= 0 ? outline : H5Dopen2(location, path, H5P_DEFAULT);
}

const uint8_t *h5_outline_block(hid_t object, uint64_t *bytes)
{
    const PatchedFile *patched = patched_file_of(object);
    *bytes = patched ? patched->layout.bytes : 0;
    return patched ? patched->block : NULL;
}

hid_t h5_open_whole(hid_t dataset)
{
    const PatchedFile *patched = patched_file_of(dataset);
    hobj_ref_t address = 0;
    if (!patched)
        return H5Iinc_ref(dataset) < 0 ? H5I_INVALID_HID : dataset;
    return H5Rcreate(&address, dataset, ".", H5R_OBJECT, -1) < 0
               ? H5I_INVALID_HID
               : open_at(patched->original, address);
}

hid_t h5_file_of(hid_t object)
{
    const PatchedFile *patched = patched_file_of(object);
    return H5Iget_file_id(patched ? patched->original : object);
}
