/* Writes a dataset: a contiguous one straight into the file, a chunked one chunk by chunk. */
#include "core/sizes.h"
#include "formats/flat/region_writer.h"
#include "formats/hdf5/chunk_writer.h"
#include "formats/hdf5/description_memory.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/merged_blocks.h"
#include "formats/hdf5/netcdf_names.h"
#include "formats/hdf5/output_attributes.h"
#include "formats/hdf5/output_dataset.h"
#include "formats/hdf5/output_dimensions.h"
#include "formats/hdf5/output_losses.h"
#include "formats/hdf5/output_storage.h"
#include "formats/hdf5/part_file.h"
#include "formats/hdf5/shapes.h"
#include "formats/hdf5/types.h"
#include "formats/metadata/fill_choice.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Sink base;
    const OutputOptions *options;
    const Result *result;
    RegionWriter *direct; /* if set, HDF5 has already closed the file */
    ChunkWriter chunks;
    bool links; /* the dataset is virtual */

    /* Guarded by the library's lock. */
    H5Output output;
    KeptCoordinates kept[MAX_RANK];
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

static bool hdf5_encode(Sink *sink, WriteRequest *request, Error *error)
{
    return chunk_writer_encode(&((Hdf5Sink *)sink)->chunks, request, error);
}

static bool hdf5_write(Sink *sink, const WriteRequest *request, Error *error)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    if (self->direct)
        return region_writer_put(self->direct, request, error);
    h5_lock(self->output.staged.label);
    bool written = (grow_to_hold(self, request->box) ||
                    h5_fail(error, ERROR_IO, self->output.staged.label, "write")) &&
                   chunk_writer_write(&self->chunks, request, error);
    return h5_finish(written, "write", error);
}

/* Once the dataset has its whole shape. */
static bool write_dimensions(Hdf5Sink *self, Error *error)
{
    return h5_write_dimensions(&self->output, &self->result->axes, &self->estate, error);
}

static bool report_losses(const Hdf5Sink *self, Error *error)
{
    return self->result->part ||
           h5_report_losses(&self->output, self->options, self->result, error);
}

static bool hdf5_commit(Sink *sink, Error *error)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    region_writer_close(self->direct);
    self->direct = NULL;
    h5_lock(self->output.staged.label);
    bool closed = (shape_elements(&sink->shape) != LENGTH_UNKNOWN ||
                   (write_dimensions(self, error) && report_losses(self, error))) &&
                  h5_output_flush(&self->output, error);
    return h5_finish(closed, H5_DESCRIBING, error) &&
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
    buffer_pool_close(self->chunks.buffers);
    region_writer_close(self->direct);
    staged_file_close(&self->output.staged);
    free(self->estate.heirs.items);
    free(self);
}

static int64_t hdf5_take_block(Sink *sink, int number, Error *error)
{
    const Hdf5Sink *self = (const Hdf5Sink *)sink;
    const Parts *parts = self->result->blocks;
    if (self->links)
        return 0;
    h5_lock(parts->paths.items[number]);
    bool copied = h5_copy_block(&self->output, parts, number, error);
    return h5_finish(copied, "be copied", error)
               ? shape_elements(&parts->place[number].size) * dtype_size(sink->dtype)
               : -1;
}

/* NCO joins and averages along a dimension that can grow, so netCDF keeps that. */
static uint32_t growing_axes(const OutputName *name, const Result *result)
{
    return (shape_elements(&result->shape) == LENGTH_UNKNOWN) |
           (name->format == FORMAT_NETCDF ? unlimited_axes(&result->axes) : 0);
}

static bool create_dataset(Hdf5Sink *self, const OutputName *name, const Storage *storage,
                           Error *error)
{
    self->extent = self->base.shape;
    if (shape_elements(&self->extent) == LENGTH_UNKNOWN)
        self->extent.dim[0] = 0;
    NewDataset wanted = {self->type,
                         self->links ? h5_dataset_creation() : h5_creation_with(storage),
                         self->extent, growing_axes(name, self->result), self->base.standing_bytes};
    if (self->output.is_contiguous)
        H5Pset_alloc_time(wanted.creation, H5D_ALLOC_TIME_EARLY);
    Number fill;
    bool has_fill = fill_declared(self->options, self->result, self->output.is_netcdf, &fill);
    if (self->output.is_netcdf)
        h5_set_fill(wanted.creation, self->base.dtype, has_fill ? &fill : NULL);
    bool created =
        (!self->links || h5_link_blocks(wanted.creation, &self->output, self->result, error)) &&
        h5_create_dataset(&self->output, &wanted, error);
    h5_release(wanted.creation);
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
    output->is_contiguous = storage->chunks.rank == 0 && !self->links;
    bool has_shape = shape_elements(&result->shape) != LENGTH_UNKNOWN;
    return choose_type(self, name, error) && h5_output_open(output, name, error) &&
           (self->links ||
            staged_file_check_room(&output->staged, least_stored_bytes(storage, result), error)) &&
           (!output->is_netcdf || output->replaces ||
            netcdf_check_path(output->path, name->path, error)) &&
           (!output->replaces || h5_remove_old_dataset(output, result, &self->estate, error)) &&
           create_dataset(self, name, storage, error) &&
           (!has_shape || write_dimensions(self, error)) &&
           h5_write_attributes(output, self->options, result, error) &&
           (!has_shape || report_losses(self, error)) &&
           (!result->part || h5_describe_part(output, self->options, result, storage, error));
}

static bool prepare(Hdf5Sink *self, const OutputName *name, const Storage *storage, Error *error)
{
    H5Output *output = &self->output;
    if (!describe(self, name, storage, error))
        return false;
    self->chunks = (ChunkWriter){&self->base, output->staged.label, output->dataset,
                                 .memory_type = self->type};
    const Parts *blocks = self->result->blocks;
    self->base.takes_blocks = self->links;
    if (storage->chunks.rank > 0)
        return (!blocks || h5_check_blocks(output, blocks, &self->base.takes_blocks, error)) &&
               chunk_writer_open(&self->chunks, error);
    if (self->links || shape_elements(&self->base.shape) == 0)
        return true;
    haddr_t offset = H5Dget_offset(output->dataset);
    if (offset == HADDR_UNDEF)
        return h5_fail(error, ERROR_INTERNAL, name->path, "locate the dataset");
    if (h5_output_flush(output, error))
        self->direct = region_writer_open(&output->staged, (int64_t)offset, self->result,
                                          region_writers(self->options), error);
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

static bool load_codecs(const Storage *storage, const char *label, Error *error)
{
    if (!storage->zstd)
        return true;
    h5_lock(label);
    h5_register_codecs();
    h5_unlock();
    return codec_load(CODEC_ZSTD, NULL) ||
           fail(error, ERROR_UNAVAILABLE, "--compress zstd needs libzstd.so.1; install libzstd1");
}

bool hdf5_foresee_chunks(const OutputOptions *options, const Result *result, Shape *chunks,
                         Error *error)
{
    Storage storage;
    bool chosen = choose_output_storage(options, result, false, &storage, error);
    *chunks = storage.chunks;
    return chosen;
}

/* Of all parts only the first describes the axes, which are those of the whole result. */
static bool choose_coordinates(const OutputName *name, const Result *result, KeptCoordinates *kept,
                               Error *error)
{
    return name->options->shard.index > 0 ||
           coordinates_choose(result->part ? &result->part->whole->axes : &result->axes, kept,
                              error);
}

static Sink *create_for_states(const OutputName *name, const Result *result, const Storage *storage,
                               Error *error)
{
    Sink foreseen = {.dtype = result->dtype};
    KeptCoordinates kept[MAX_RANK];
    Sink *sink = h5_admit_description(&foreseen, name, result, error) &&
                         choose_coordinates(name, result, kept, error)
                     ? h5_states_sink_create(name, result, storage, kept, error)
                     : NULL;
    if (sink)
        sink->description = foreseen.description;
    return sink;
}

Sink *hdf5_create(const OutputName *name, const Result *result, Error *error)
{
    static const SinkOps OPS = {hdf5_encode, hdf5_write, hdf5_commit, hdf5_close, hdf5_take_block};
    /* A scalar or an empty array leaves nothing worth a link. */
    bool links = name->options->links && result->blocks && result->shape.rank > 0 &&
                 shape_elements(&result->shape) > 0;
    Storage storage = {0};
    if (!links &&
        !(choose_output_storage(name->options, result->part ? result->part->whole : result,
                                growing_axes(name, result), &storage, error) &&
          load_codecs(&storage, name->path, error)))
        return NULL;
    if (result->part && result->part->kind != PART_BLOCK)
        return create_for_states(name, result, &storage, error);
    Hdf5Sink *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = (Sink){
        .ops = &OPS, .dtype = result->dtype, .shape = result->shape, .chunks = storage.chunks};
    self->base.most_writers = storage.chunks.rank > 0 ? 0 : region_writers(name->options);
    if (storage.chunks.rank > 0)
        state_memory(&self->base, &storage);
    if (!h5_admit_description(&self->base, name, result, error) ||
        !choose_coordinates(name, result, self->kept, error)) {
        free(self);
        return NULL;
    }
    self->links = links;
    self->options = name->options;
    self->result = result;
    self->output.kept = self->kept;
    self->output.staged.fd = -1;
    self->output.file = self->output.dataset = self->type = H5I_INVALID_HID;
    h5_lock(name->path);
    bool prepared = prepare(self, name, &storage, error);
    if (!h5_finish(prepared, H5_DESCRIBING, error)) {
        hdf5_close(&self->base);
        return NULL;
    }
    return &self->base;
}
