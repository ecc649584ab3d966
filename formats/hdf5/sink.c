/* Writes a dataset: a contiguous one straight into the file, a chunked one chunk by chunk. */
#include "core/sizes.h"
#include "formats/hdf5/attributes.h"
#include "formats/hdf5/chunk_writer.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/output_storage.h"
#include "formats/region_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Sink base;
    StagedFile staged;
    bool sync;
    RegionWriter *direct; /* if set, HDF5 has already closed the file */
    ChunkWriter chunks;

    /* Guarded by the library's lock. */
    hid_t file;
    hid_t dataset;
    hid_t type;
    Shape extent; /* grows if the length is unknown */
} Hdf5Sink;

static bool grow_to_hold(Hdf5Sink *self, const Box *box)
{
    if (box->size.rank == 0 || box->start[0] + box->size.dim[0] <= self->extent.dim[0])
        return true;
    hsize_t extents[H5S_MAX_RANK];
    self->extent.dim[0] = box->start[0] + box->size.dim[0];
    h5_extents(&self->extent, extents);
    return H5Dset_extent(self->dataset, extents) >= 0;
}

static bool hdf5_encode(Sink *sink, Parcel *parcel, Error *error)
{
    return chunk_writer_encode(&((Hdf5Sink *)sink)->chunks, parcel, error);
}

static bool hdf5_write(Sink *sink, const Parcel *parcel, Error *error)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    if (self->direct)
        return region_writer_put(self->direct, parcel, error);
    h5_lock();
    bool written = (grow_to_hold(self, parcel->box) ||
                    h5_fail(error, ERROR_IO, self->staged.label, "write")) &&
                   chunk_writer_write(&self->chunks, parcel, error);
    h5_unlock();
    return written;
}

/* Closing writes the cached chunks and the metadata, so it can fail like any write. */
static bool close_file(Hdf5Sink *self, Error *error)
{
    bool closed = self->dataset < 0 || H5Dclose(self->dataset) >= 0 ||
                  h5_fail(error, ERROR_IO, self->staged.label, "write");
    if (self->file >= 0 && H5Fclose(self->file) < 0 && closed)
        closed = h5_fail(error, ERROR_IO, self->staged.label, "write");
    self->dataset = self->file = H5I_INVALID_HID;
    return closed;
}

static bool hdf5_commit(Sink *sink, Error *error)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    h5_lock();
    bool closed = close_file(self, error);
    h5_unlock();
    return closed && staged_file_commit(&self->staged, self->sync, error);
}

static void hdf5_close(Sink *sink)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    Error ignored;
    h5_lock();
    close_file(self, &ignored);
    h5_release(self->type);
    h5_unlock();
    chunk_cache_close(self->chunks.buffers);
    region_writer_close(self->direct);
    staged_file_close(&self->staged);
    free(self);
}

static bool is_hdf5_file(const char *path)
{
    Error ignored;
    char head[INPUT_MAX_PEEK] = {0};
    Input *input = input_open(path, -1, path, &ignored);
    bool found =
        input && input_peek(input, head, sizeof head, &ignored) >= 0 && hdf5_recognise(input, head);
    input_close(input);
    return found;
}

/* Following an external link would change another file, and not all at once. */
static herr_t refuse_external_link(const char *parent_file, const char *parent_group,
                                   const char *file, const char *object, unsigned *flags,
                                   hid_t access, void *context)
{
    (void)parent_file, (void)parent_group, (void)file, (void)object, (void)access, (void)context;
    *flags = H5F_ACC_RDONLY;
    return -1;
}

/* Looks at the existing file before the cost of copying it. Sets `present` if `path` is in use. */
static bool check_existing(const OutputName *name, const char *path, hid_t access, bool *present,
                           Error *error)
{
    hid_t file = H5Fopen(name->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0) {
        h5_fail(error, ERROR_CANNOT_CREATE, name->path, "add to it");
        return error->kind == ERROR_CANNOT_CREATE &&
               fail(error, error->kind,
                    "%s: is a damaged HDF5 file, so nothing can be added; move or delete it",
                    name->path);
    }
    *present = H5Lexists(file, path, access) > 0;
    hid_t object = *present ? H5Oopen(file, path, access) : H5I_INVALID_HID;
    bool allowed = true;
    if (object >= 0 && H5Iget_type(object) != H5I_DATASET)
        allowed = fail(error, ERROR_CANNOT_CREATE, "%s: %s is a group; name a dataset inside it",
                       name->path, path);
    else if (*present && !name->options->force)
        allowed = fail(error, ERROR_CANNOT_CREATE,
                       "%s: dataset %s exists; give --force to replace it", name->path, path);
    h5_release(object);
    h5_release(file);
    return allowed;
}

static bool open_file(Hdf5Sink *self, const OutputName *name, const char *path, hid_t link_access,
                      Error *error)
{
    bool adds = is_hdf5_file(name->path);
    bool present = false;
    if (!staged_file_open(&self->staged, name->path, adds || name->options->force, error) ||
        (adds && !(check_existing(name, path, link_access, &present, error) &&
                   staged_file_copy_target(&self->staged, error))))
        return false;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The default driver resolves the file's real path, which a nameless file lacks. */
    H5Pset_fapl_stdio(access);
#if H5_HAS_LOCKING_CHOICE
    H5Pset_file_locking(access, false, true);
#endif
    if (self->base.chunks.rank == 0)
        H5Pset_alignment(access, MIB, 4 * KIB);
    errno = 0;
    const char *staged_path = self->staged.access_path;
    self->file = adds ? H5Fopen(staged_path, H5F_ACC_RDWR, access)
                      : H5Fcreate(staged_path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    bool opened =
        (self->file >= 0 && (!present || H5Ldelete(self->file, path, link_access) >= 0)) ||
        h5_fail(error, ERROR_CANNOT_CREATE, name->path, "prepare the file");
    h5_release(access);
    return opened;
}

static hid_t creation_properties(const Storage *storage)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    if (storage->chunks.rank == 0) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
        return creation;
    }
    hsize_t chunks[H5S_MAX_RANK];
    h5_extents(&storage->chunks, chunks);
    H5Pset_chunk(creation, storage->chunks.rank, chunks);
    if (storage->shuffle)
        H5Pset_shuffle(creation);
    if (storage->gzip)
        H5Pset_deflate(creation, (unsigned)storage->level);
    if (storage->zstd)
        H5Pset_filter(creation, CODEC_ZSTD, H5Z_FLAG_MANDATORY, 1,
                      &(unsigned){(unsigned)storage->level});
    if (storage->fletcher32)
        H5Pset_fletcher32(creation);
    return creation;
}

static bool create_dataset(Hdf5Sink *self, const char *path, const Storage *storage, hid_t access,
                           Error *error)
{
    hsize_t extents[H5S_MAX_RANK];
    hsize_t limits[H5S_MAX_RANK];
    self->extent = self->base.shape;
    h5_extents(&self->extent, limits);
    if (shape_elements(&self->extent) == LENGTH_UNKNOWN) {
        self->extent.dim[0] = 0;
        limits[0] = H5S_UNLIMITED;
    }
    h5_extents(&self->extent, extents);
    hid_t space = H5Screate_simple(self->extent.rank, extents, limits);
    hid_t creation = creation_properties(storage);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    self->type = h5_type(self->base.dtype);
    self->dataset = H5Dcreate2(self->file, path, self->type, space, links, creation, access);
    bool created = self->dataset >= 0 ||
                   h5_fail(error, ERROR_CANNOT_CREATE, self->staged.label, "create the dataset");
    if (!created && error->kind == ERROR_CANNOT_CREATE)
        error_set(error, error->kind,
                  "%s: cannot create %s; each part of its path must be a group of this file",
                  self->staged.label, path);
    h5_release(links);
    h5_release(creation);
    h5_release(space);
    return created;
}

static bool prepare(Hdf5Sink *self, const OutputName *name, const Result *result,
                    const Storage *storage, Error *error)
{
    const char *path = name->dataset[0] ? name->dataset : "/data";
    if (storage->zstd && !codec_load(CODEC_ZSTD, NULL))
        return fail(error, ERROR_UNAVAILABLE,
                    "--compress zstd needs libzstd.so.1; install libzstd1");
    if (storage->zstd)
        h5_register_codecs();
    hid_t access = h5_dataset_access(shape_elements(&storage->chunks) * dtype_size(result->dtype));
    H5Pset_elink_cb(access, refuse_external_link, NULL);
    bool created = open_file(self, name, path, access, error) &&
                   create_dataset(self, path, storage, access, error);
    h5_release(access);
    if (!created)
        return false;
    const StringList *attributes = &name->options->attributes;
    for (int i = 0; i < attributes->count; i++)
        if (!h5_attribute_assign(self->dataset, attributes->items[i]))
            return fail(error, ERROR_CANNOT_CREATE, "%s: cannot store --attr %s", name->path,
                        attributes->items[i]);
    self->chunks =
        (ChunkWriter){&self->base, self->staged.label, self->dataset, .memory_type = self->type};
    if (storage->chunks.rank > 0)
        return chunk_writer_open(&self->chunks, error);
    if (shape_elements(&result->shape) == 0)
        return true;
    haddr_t offset = H5Dget_offset(self->dataset);
    if (offset == HADDR_UNDEF)
        return h5_fail(error, ERROR_INTERNAL, name->path, "locate the dataset");
    if (close_file(self, error))
        self->direct = region_writer_open(&self->staged, (int64_t)offset, result,
                                          region_writers(name->options->threads), error);
    return self->direct != NULL;
}

Sink *hdf5_create(const OutputName *name, const Result *result, Error *error)
{
    static const SinkOps OPS = {hdf5_encode, hdf5_write, hdf5_commit, hdf5_close};
    Storage storage;
    Hdf5Sink *self = choose_output_storage(name->options, result, &storage, error)
                         ? allocate(sizeof *self, error)
                         : NULL;
    if (!self)
        return NULL;
    self->base = (Sink){
        .ops = &OPS, .dtype = result->dtype, .shape = result->shape, .chunks = storage.chunks};
    self->base.most_writers = storage.chunks.rank > 0 ? 0 : region_writers(name->options->threads);
    /* The encoded chunks, and two buffers to encode in. */
    self->base.encoded_bytes = storage.chunks.rank > 0 ? 3 * dtype_size(result->dtype) : 0;
    self->staged.fd = -1;
    self->sync = name->options->sync;
    self->file = self->dataset = self->type = H5I_INVALID_HID;
    h5_lock();
    bool prepared = prepare(self, name, result, &storage, error);
    h5_unlock();
    if (!prepared) {
        hdf5_close(&self->base);
        return NULL;
    }
    return &self->base;
}
