#include "formats/hdf5/outline/patched_file.h"

#include "core/io.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    H5FD_t base;
    PatchedFile patched;
    haddr_t end; /* of the addresses that the library uses */
} DriverFile;

/* Guarded by the library's lock. */
static hid_t driver = H5I_INVALID_HID;
static const PatchedFile *pending; /* what the driver opens next, whatever name it is given */
static int open_files;

static H5FD_t *open_pending(const char *name, unsigned flags, hid_t access, haddr_t most)
{
    (void)name, (void)flags, (void)access, (void)most;
    DriverFile *self = pending ? note_allocation(calloc(1, sizeof *self)) : NULL;
    if (!self)
        return NULL;
    self->patched = *pending;
    pending = NULL;
    H5Iinc_ref(self->patched.original);
    open_files++;
    return &self->base;
}

static herr_t close_file(H5FD_t *file)
{
    DriverFile *self = (DriverFile *)file;
    h5_release(self->patched.original);
    free(self->patched.block);
    free(self);
    open_files--;
    return 0;
}

static haddr_t get_end(const H5FD_t *file, H5FD_mem_t type)
{
    (void)type;
    return ((const DriverFile *)file)->end;
}

static herr_t set_end(H5FD_t *file, H5FD_mem_t type, haddr_t end)
{
    (void)type;
    ((DriverFile *)file)->end = end;
    return 0;
}

static haddr_t get_length(const H5FD_t *file, H5FD_mem_t type)
{
    (void)type;
    return ((const DriverFile *)file)->patched.stored.bytes;
}

static herr_t get_handle(H5FD_t *file, hid_t access, void **handle)
{
    (void)access;
    *handle = &((DriverFile *)file)->patched;
    return 0;
}

static herr_t read_patched(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t offset,
                           size_t bytes, void *data)
{
    (void)type, (void)transfer;
    const PatchedFile *patched = &((DriverFile *)file)->patched;
    uint8_t *out = data;
    int64_t got = read_at(patched->stored.fd, out, (int64_t)bytes, (int64_t)offset);
    if (got < 0)
        return -1;
    memset(out + got, 0, bytes - (size_t)got);
    for (int i = 0; i < LAYOUT_PATCHES; i++) {
        const Patch *patch = &patched->layout.patch[i];
        for (uint64_t at = patch->offset; at < patch->offset + patch->bytes; at++)
            if (at >= offset && at - offset < bytes)
                out[at - offset] = (uint8_t)(patch->value >> 8 * (at - patch->offset));
    }
    return 0;
}

static herr_t refuse_writing(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t offset,
                             size_t bytes, const void *data)
{
    (void)file, (void)type, (void)transfer, (void)offset, (void)bytes, (void)data;
    return -1;
}

static const H5FD_class_t DRIVER = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED,
#endif
    .name = "patched",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .open = open_pending,
    .close = close_file,
    .get_eoa = get_end,
    .set_eoa = set_end,
    .get_eof = get_length,
    .get_handle = get_handle,
    .read = read_patched,
    .write = refuse_writing,
};

hid_t patched_file_open(const PatchedFile *patched)
{
    if (driver < 0)
        driver = H5FDregister(&DRIVER);
    char path[PATH_MAX] = "";
    H5Fget_name(patched->original, path, sizeof path);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    h5_limit_metadata(access, H5_METADATA_BYTES);
    pending = patched;
    hid_t file = H5Pset_driver(access, driver, NULL) < 0 ? H5I_INVALID_HID
                                                         : H5Fopen(path, H5F_ACC_RDONLY, access);
    if (pending)
        free(patched->block);
    pending = NULL;
    h5_release(access);
    return file;
}

const PatchedFile *patched_file_of(hid_t object)
{
    if (open_files == 0)
        return NULL;
    hid_t file = H5Iget_file_id(object);
    hid_t access = H5Fget_access_plist(file);
    void *handle = NULL;
    if (H5Pget_driver(access) == driver)
        H5Fget_vfd_handle(file, access, &handle);
    h5_release(access);
    h5_release(file);
    return handle;
}
