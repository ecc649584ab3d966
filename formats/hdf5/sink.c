/* Writes a dataset: a contiguous one straight into the file, a chunked one chunk by chunk. */
#include "core/sizes.h"
#include "formats/hdf5/chunk_writer.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/output_attributes.h"
#include "formats/hdf5/output_dimensions.h"
#include "formats/hdf5/output_storage.h"
#include "formats/region_writer.h"

#include <stdlib.h>
#include <string.h>

static const char DESCRIBING[] = "write it, or read its inputs' metadata";

typedef struct {
    Sink base;
    const OutputOptions *options;
    const Result *result;
    RegionWriter *direct; /* if set, HDF5 has already closed the file */
    ChunkWriter chunks;

    /* Guarded by the library's lock. */
    H5Output output;
    Estate estate;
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
    return H5Dset_extent(self->output.dataset, extents) >= 0;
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
    h5_lock(self->output.staged.label);
    bool written = (grow_to_hold(self, parcel->box) ||
                    h5_fail(error, ERROR_IO, self->output.staged.label, "write")) &&
                   chunk_writer_write(&self->chunks, parcel, error);
    return h5_finish(written, "write", error);
}

static bool hdf5_commit(Sink *sink, Error *error)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    h5_lock(self->output.staged.label);
    bool closed = (shape_elements(&sink->shape) != LENGTH_UNKNOWN ||
                   h5_write_dimensions(&self->output, &self->result->axes, &self->estate, error)) &&
                  h5_output_flush(&self->output, error);
    return h5_finish(closed, DESCRIBING, error) &&
           staged_file_commit(&self->output.staged, self->options->sync, error);
}

static void hdf5_close(Sink *sink)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    Error ignored;
    h5_lock(self->output.staged.label);
    h5_output_flush(&self->output, &ignored);
    h5_release(self->type);
    h5_unlock();
    chunk_cache_close(self->chunks.buffers);
    region_writer_close(self->direct);
    staged_file_close(&self->output.staged);
    free(self->estate.heirs.items);
    free(self);
}

static hid_t creation_properties(const Storage *storage)
{
    hid_t creation = h5_dataset_creation();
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

/* NCO joins and averages along a dimension that can grow, so netCDF keeps that. */
static bool can_grow(const OutputName *name, const Result *result, int number)
{
    const Axis *axis = &result->axes.axis[number];
    return result->shape.dim[number] == LENGTH_UNKNOWN ||
           (name->format == FORMAT_NETCDF && axis_name(axis) && axis->dimension[0]->unlimited);
}

static bool create_dataset(Hdf5Sink *self, const OutputName *name, const Storage *storage,
                           Error *error)
{
    H5Output *output = &self->output;
    hsize_t extents[H5S_MAX_RANK];
    hsize_t limits[H5S_MAX_RANK];
    self->extent = self->base.shape;
    if (shape_elements(&self->extent) == LENGTH_UNKNOWN)
        self->extent.dim[0] = 0;
    h5_extents(&self->extent, extents);
    h5_extents(&self->extent, limits);
    for (int axis = 0; axis < storage->chunks.rank; axis++)
        limits[axis] = can_grow(name, self->result, axis) ? H5S_UNLIMITED : limits[axis];
    hid_t space = H5Screate_simple(self->extent.rank, extents, limits);
    hid_t creation = creation_properties(storage);
    hid_t access = h5_dataset_access(H5_CHUNK_CACHE_BYTES + self->base.standing_bytes);
    output->dataset =
        H5Dcreate2(output->file, output->path, self->type, space, H5P_DEFAULT, creation, access);
    bool created = output->dataset >= 0 ||
                   h5_fail(error, ERROR_CANNOT_CREATE, name->path, "create the dataset");
    h5_release(access);
    h5_release(creation);
    h5_release(space);
    return created;
}

static bool choose_type(Hdf5Sink *self, const OutputName *name, Error *error)
{
    DType dtype = self->base.dtype;
    self->type = name->format == FORMAT_NETCDF ? h5_netcdf_type(dtype) : h5_type(dtype);
    return (self->type >= 0 && H5Tget_size(self->type) == (size_t)dtype_size(dtype)) ||
           fail(error, ERROR_USAGE, "%s: netCDF has no %s; write .h5, or give another --dtype",
                name->path, dtype_name(dtype));
}

/* Everything but the elements. */
static bool describe(Hdf5Sink *self, const OutputName *name, const Storage *storage, Error *error)
{
    H5Output *output = &self->output;
    const Result *result = self->result;
    output->is_contiguous = storage->chunks.rank == 0;
    return choose_type(self, name, error) && h5_output_open(output, name, error) &&
           (!output->replaces || h5_remove_old_dataset(output, result, &self->estate, error)) &&
           create_dataset(self, name, storage, error) &&
           (shape_elements(&result->shape) == LENGTH_UNKNOWN ||
            h5_write_dimensions(output, &result->axes, &self->estate, error)) &&
           h5_write_attributes(output, self->options, result, error);
}

static bool prepare(Hdf5Sink *self, const OutputName *name, const Storage *storage, Error *error)
{
    H5Output *output = &self->output;
    if (storage->zstd && !codec_load(CODEC_ZSTD, NULL))
        return fail(error, ERROR_UNAVAILABLE,
                    "--compress zstd needs libzstd.so.1; install libzstd1");
    if (storage->zstd)
        h5_register_codecs();
    if (!describe(self, name, storage, error))
        return false;
    self->chunks = (ChunkWriter){&self->base, output->staged.label, output->dataset,
                                 .memory_type = self->type};
    if (storage->chunks.rank > 0)
        return chunk_writer_open(&self->chunks, error);
    if (shape_elements(&self->base.shape) == 0)
        return true;
    haddr_t offset = H5Dget_offset(output->dataset);
    if (offset == HADDR_UNDEF)
        return h5_fail(error, ERROR_INTERNAL, name->path, "locate the dataset");
    if (h5_output_flush(output, error))
        self->direct = region_writer_open(&output->staged, (int64_t)offset, self->result,
                                          region_writers(self->options->threads), error);
    return self->direct != NULL;
}

static void state_memory(Sink *sink, const Storage *storage)
{
    int64_t chunk = shape_elements(&storage->chunks) * dtype_size(sink->dtype);
    /* The encoded chunks, and two buffers to encode in. */
    sink->encoded_bytes = 3 * dtype_size(sink->dtype);
    sink->coder_bytes = storage->zstd   ? zstd_coder_bytes(storage->level, chunk)
                        : storage->gzip ? DEFLATE_CODER_BYTES
                                        : 0;
    /* A chunk that is written in parts waits in the library's cache. */
    sink->standing_bytes = max64(chunk - H5_CHUNK_CACHE_BYTES, 0);
}

Sink *hdf5_create(const OutputName *name, const Result *result, Error *error)
{
    static const SinkOps OPS = {hdf5_encode, hdf5_write, hdf5_commit, hdf5_close};
    bool grows = false;
    for (int axis = 0; axis < result->shape.rank; axis++)
        grows |= can_grow(name, result, axis);
    Storage storage;
    Hdf5Sink *self = choose_output_storage(name->options, result, grows, &storage, error)
                         ? allocate(sizeof *self, error)
                         : NULL;
    if (!self)
        return NULL;
    self->base = (Sink){
        .ops = &OPS, .dtype = result->dtype, .shape = result->shape, .chunks = storage.chunks};
    self->base.most_writers = storage.chunks.rank > 0 ? 0 : region_writers(name->options->threads);
    if (storage.chunks.rank > 0)
        state_memory(&self->base, &storage);
    self->options = name->options;
    self->result = result;
    self->output.staged.fd = -1;
    self->output.file = self->output.dataset = self->type = H5I_INVALID_HID;
    h5_lock(name->path);
    bool prepared = prepare(self, name, &storage, error);
    if (!h5_finish(prepared, DESCRIBING, error)) {
        hdf5_close(&self->base);
        return NULL;
    }
    return &self->base;
}
