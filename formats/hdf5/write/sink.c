/* Writes the datasets of a file: a contiguous one straight into it, a chunked one chunk by chunk.
 */
#include "core/sizes.h"
#include "formats/cf/description_memory.h"
#include "formats/cf/fill_choice.h"
#include "formats/cf/netcdf_names.h"
#include "formats/chunks/output_storage.h"
#include "formats/flat/region_writer.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/parts/merged_blocks.h"
#include "formats/hdf5/parts/part_file.h"
#include "formats/hdf5/write/chunk_output.h"
#include "formats/hdf5/write/companions.h"
#include "formats/hdf5/write/edits.h"
#include "formats/hdf5/write/output_dataset.h"
#include "formats/hdf5/write/output_dimensions.h"
#include "formats/hdf5/write/shared_file.h"
#include "formats/hdf5/write/verbatim.h"

#include <stdlib.h>
#include <string.h>

typedef struct Hdf5Sink {
    Sink base;
    SharedFile *shared;
    struct Hdf5Sink *next; /* in that file */
    Storage storage;
    bool is_late; /* it may take a scale's place, so the others are described first */
    const OutputOptions *options;
    const Result *result;
    RegionWriter *direct; /* if set, HDF5 has already closed the dataset */
    H5ChunkOutput chunks;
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
    return chunk_writer_encode(&((Hdf5Sink *)sink)->chunks.writer, request, error);
}

static bool hdf5_write(Sink *sink, const WriteRequest *request, Error *error)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    if (self->direct)
        return region_writer_put(self->direct, request, error);
    h5_lock(self->output.staged->label);
    bool written = (grow_to_hold(self, request->box) ||
                    h5_fail(error, ERROR_IO, self->output.staged->label, "write")) &&
                   chunk_writer_write(&self->chunks.writer, request, error);
    return h5_finish(written, "write", error);
}

/* Once the dataset has its whole shape. */
static bool write_dimensions(Hdf5Sink *self, Error *error)
{
    return h5_write_dimensions(&self->output, &self->result->axes, &self->estate, error);
}

static bool write_companions(const Hdf5Sink *self, Error *error)
{
    return self->result->part ||
           h5_write_companions(&self->output, self->options, self->result, error);
}

static bool keeps_checksum(const Hdf5Sink *self)
{
    return self->options->update && !self->options->is_verbatim && !self->links &&
           !self->result->part;
}

static bool hdf5_commit(Sink *sink, Error *error)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    region_writer_close(self->direct);
    self->direct = NULL;
    h5_lock(self->output.staged->label);
    bool closed = (shape_elements(&sink->shape) != LENGTH_UNKNOWN ||
                   (write_dimensions(self, error) && write_companions(self, error))) &&
                  h5_output_flush(&self->output, error) &&
                  (!keeps_checksum(self) || h5_store_checksum(&self->output, error));
    return h5_finish(closed, H5_DESCRIBING, error);
}

static void hdf5_close(Sink *sink)
{
    Hdf5Sink *self = (Hdf5Sink *)sink;
    Error ignored;
    h5_lock(self->output.name->path);
    h5_output_flush(&self->output, &ignored);
    h5_release(self->type);
    h5_unlock();
    chunk_writer_close(&self->chunks.writer);
    region_writer_close(self->direct);
    shared_file_release(self->shared);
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
           (format_has(name->format, FOLLOWS_CF) ? unlimited_axes(&result->axes) : 0);
}

/* Those that leave their names to other results' coordinates. They are not to grow, since CDO takes
 * the first dimension that can for the time. */
static uint32_t yielding_axes(const Hdf5Sink *self)
{
    const Axes *axes = &self->result->axes;
    uint32_t yielding = 0;
    for (int axis = 0; axis < axes->rank; axis++) {
        const char *name = axis_name(&axes->axis[axis]);
        if (name && !self->kept[axis].carrier &&
            self->storage.chunks.dim[axis] <= self->base.shape.dim[axis] &&
            file_plan_reserves(self->output.plan, self->output.path, name))
            yielding |= 1U << axis;
    }
    return yielding;
}

static bool create_dataset(Hdf5Sink *self, Error *error)
{
    const OutputName *name = self->output.name;
    self->extent = self->base.shape;
    if (self->options->is_verbatim)
        return h5_create_verbatim(&self->output, self->result, growing_axes(name, self->result),
                                  error);
    if (shape_elements(&self->extent) == LENGTH_UNKNOWN)
        self->extent.dim[0] = 0;
    NewDataset wanted = {self->type,
                         self->links ? h5_dataset_creation()
                                     : h5_creation_with(&self->storage, self->base.dtype),
                         self->extent, growing_axes(name, self->result) & ~yielding_axes(self),
                         self->base.standing_bytes};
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

static bool choose_type(Hdf5Sink *self, Error *error)
{
    const OutputName *name = self->output.name;
    DType dtype = self->base.dtype;
    self->type = format_has(name->format, FOLLOWS_CF) ? h5_netcdf_type(dtype) : h5_type(dtype);
    return (self->type >= 0 && H5Tget_size(self->type) == (size_t)dtype_size(dtype)) ||
           fail(error, ERROR_USAGE, "%s: netCDF has no %s; write .h5, or give another --dtype",
                name->path, dtype_name(dtype));
}

static bool open_file(Hdf5Sink *first, Error *error)
{
    const StagedFile *earlier = first->options->earlier;
    double bytes = 0;
    for (Hdf5Sink *self = first; self; self = self->next) {
        if (!choose_type(self, error))
            return false;
        bytes += self->links ? 0 : least_stored_bytes(&self->storage, self->result);
    }
    return h5_output_open(&first->output, error) &&
           staged_file_check_room(first->output.staged, bytes, earlier, error);
}

static bool is_named_as_an_axis(const Hdf5Sink *self, const Hdf5Sink *first)
{
    bool found = false;
    for (const Hdf5Sink *other = first; other; other = other->next) {
        for (int axis = 0; axis < other->result->axes.rank; axis++) {
            const char *name = axis_name(&other->result->axes.axis[axis]);
            found |= name && strcmp(name, basename(self->output.path)) == 0;
        }
    }
    return found && self->base.shape.rank == 1;
}

/* All old datasets go before a new one comes, or they would hold on to the names of their
 * dimensions. A scale stays for now, so that it can pass on the users that it has in the end. */
static bool remove_old(Hdf5Sink *self, const Hdf5Sink *first, Error *error)
{
    const H5Output *output = &self->output;
    bool is_scale = output->replaces && h5_holds_scale(output);
    self->is_late = is_scale || is_named_as_an_axis(self, first);
    if (!output->replaces)
        return !output->is_netcdf || netcdf_check_path(output->path, output->name->path, error);
    return is_scale || h5_remove_old_dataset(output, self->result, &self->estate, error);
}

/* Links among the groups may give two paths one meaning. */
static bool holds_a_result(const H5Output *output, const Hdf5Sink *first)
{
    hobj_ref_t held = 0;
    bool found = H5Rcreate(&held, output->file, output->path, H5R_OBJECT, -1) < 0;
    for (const Hdf5Sink *other = first; other && !found; other = other->next) {
        hobj_ref_t made = 0;
        found = other->output.dataset >= 0 &&
                (H5Rcreate(&made, other->output.dataset, ".", H5R_OBJECT, -1) < 0 || made == held);
    }
    return found;
}

static bool remove_scale(Hdf5Sink *self, const Hdf5Sink *first, Error *error)
{
    const H5Output *output = &self->output;
    if (H5Lexists(output->file, output->path, H5P_DEFAULT) <= 0)
        return true;
    if (h5_holds_scale(output) && !holds_a_result(output, first))
        return h5_remove_old_dataset(output, self->result, &self->estate, error);
    return fail(error, ERROR_CANNOT_CREATE,
                "%s: cannot create %s, since that place is taken; choose another name",
                output->staged->label, output->path);
}

/* Everything but the elements. */
static bool describe(Hdf5Sink *self, Error *error)
{
    H5Output *output = &self->output;
    const Result *result = self->result;
    bool has_shape = shape_elements(&result->shape) != LENGTH_UNKNOWN;
    return create_dataset(self, error) && (!has_shape || write_dimensions(self, error)) &&
           h5_write_attributes(output, self->options, result, error) &&
           (!has_shape || write_companions(self, error)) &&
           (!result->part ||
            h5_describe_part(output, self->options, result, &self->storage, error));
}

static bool open_writer(Hdf5Sink *self, Error *error)
{
    H5Output *output = &self->output;
    if (self->options->is_verbatim)
        return true;
    self->chunks = (H5ChunkOutput){
        .label = output->staged->label, .dataset = output->dataset, .memory_type = self->type};
    const Parts *blocks = self->result->blocks;
    self->base.takes_blocks = self->links;
    if (self->storage.chunks.rank > 0)
        return (!blocks || h5_check_blocks(output, blocks, &self->base.takes_blocks, error)) &&
               h5_chunk_output_open(&self->chunks, &self->base, error);
    if (self->links || shape_elements(&self->base.shape) == 0)
        return true;
    haddr_t offset = H5Dget_offset(output->dataset);
    if (offset == HADDR_UNDEF)
        return h5_fail(error, ERROR_INTERNAL, output->name->path, "locate the dataset");
    if (h5_output_flush(output, error))
        self->direct = region_writer_open(output->staged, (int64_t)offset, self->result,
                                          region_writers(self->options), error);
    self->base.only_copies = self->direct && region_writer_only_copies(self->direct, self->options);
    return self->direct != NULL;
}

static bool make_way(const Hdf5Sink *first, Error *error)
{
    const HeldOutput *held = first->options->held;
    /* A result that is written back into its own file takes over the old dataset's scales. */
    return h5_remove_orphans(&first->output, error) &&
           (!held || first->output.plan->is_an_input ||
            h5_remove_later_datasets(&first->output, &held->paths, error));
}

static bool prepare(Hdf5Sink *first, Error *error)
{
    const H5Output *output = &first->output;
    bool is_begun = output->staged->fd >= 0;
    bool done = open_file(first, error) && (is_begun || output->is_new || !output->is_netcdf ||
                                            !first->options->force || make_way(first, error));
    done = done && (output->is_new || !output->is_netcdf || h5_free_dimension_names(output, error));
    first->shared->is_netcdf = output->is_netcdf;
    for (Hdf5Sink *self = first; done && self; self = self->next)
        done = remove_old(self, first, error);
    for (int late = 0; late < 2; late++)
        for (Hdf5Sink *self = first; done && self; self = self->next)
            done = self->is_late != late ||
                   (remove_scale(self, first, error) && describe(self, error));
    /* The file may stay open for one dataset while another is written past the library, which must
     * by then hold nothing back for space that it has freed. */
    done = done && (!first->next || H5Fflush(first->output.file, H5F_SCOPE_LOCAL) >= 0 ||
                    h5_fail(error, ERROR_IO, first->output.staged->label, "write"));
    for (Hdf5Sink *self = first; done && self; self = self->next)
        done = open_writer(self, error);
    return done;
}

static bool load_codecs(const Storage *storage, const char *label, Error *error)
{
    if (!storage->zstd && !storage->bitshuffle)
        return true;
    h5_lock(label);
    h5_register_codecs();
    h5_unlock();
    const Library *missing = codec_missing_library(storage->zstd ? CODEC_ZSTD : CODEC_LZ4, NULL);
    return !missing || fail(error, ERROR_UNAVAILABLE, "--compress %s needs %s; install %s",
                            storage->zstd ? "zstd" : "bitshuffle", missing->file, missing->package);
}

/* Of all parts only the first describes the axes, which are those of the whole result. */
static bool choose_coordinates(const OutputName *name, const Result *result, KeptCoordinates *kept,
                               Error *error)
{
    return name->options->shard.index > 0 ||
           coordinates_choose(result->part ? &result->part->whole->axes : &result->axes, kept,
                              error);
}

static bool choose_storage(const NewSink *wanted, Storage *storage, Error *error)
{
    const Result *result = wanted->result;
    return choose_output_storage(wanted->name->options, result->part ? result->part->whole : result,
                                 growing_axes(wanted->name, result), storage, error) &&
           load_codecs(storage, wanted->name->path, error);
}

static bool create_for_states(NewSink *wanted, Error *error)
{
    Sink foreseen = {.dtype = wanted->result->dtype};
    KeptCoordinates kept[MAX_RANK];
    Storage storage;
    if (choose_storage(wanted, &storage, error) &&
        cf_admit_description(&foreseen, wanted->name, wanted->result, error) &&
        choose_coordinates(wanted->name, wanted->result, kept, error))
        wanted->sink = h5_states_sink_create(wanted->name, wanted->result, &storage, kept, error);
    if (wanted->sink)
        wanted->sink->description = foreseen.description;
    return wanted->sink != NULL;
}

/* `before` is the previous sink of the file, or NULL. */
static bool create_sink(NewSink *wanted, Hdf5Sink *before, Error *error)
{
    static const SinkOps OPS = {hdf5_encode, hdf5_write, hdf5_commit, hdf5_close, hdf5_take_block};
    const OutputName *name = wanted->name;
    const Result *result = wanted->result;
    Hdf5Sink *self = allocate(sizeof *self, error);
    if (!self ||
        !(self->shared = before ? before->shared : shared_file_open(name->options->held, error))) {
        free(self);
        return false;
    }
    StagedFile *staged = &self->shared->staged;
    self->shared->sinks++;
    self->base =
        (Sink){.ops = &OPS, .dtype = result->dtype, .shape = result->shape, .file = staged};
    wanted->sink = &self->base;
    self->options = name->options;
    self->result = result;
    self->output = (H5Output){staged, name, .kept = self->kept, &self->shared->plan};
    self->output.file = self->output.dataset = self->type = H5I_INVALID_HID;
    self->estate.first = before ? before->estate.first : &self->estate;
    if (before) {
        before->next = self;
        before->output.next = &self->output;
        before->estate.next = &self->estate;
    }
    /* A scalar or an empty array leaves nothing worth a link. */
    self->links = name->options->links && result->blocks && result->shape.rank > 0 &&
                  shape_elements(&result->shape) > 0;
    if (!self->links && !choose_storage(wanted, &self->storage, error))
        return false;
    bool is_chunked = self->storage.chunks.rank > 0;
    self->output.is_contiguous = !is_chunked && !self->links;
    self->base.chunks = self->storage.chunks;
    self->base.most_writers = is_chunked ? 0 : region_writers(name->options);
    if (is_chunked)
        chunk_writer_state_memory(&self->base, &self->storage);
    return cf_admit_description(&self->base, name, result, error) &&
           choose_coordinates(name, result, self->kept, error);
}

bool hdf5_create(NewSink *wanted, int count, Error *error)
{
    const Part *part = wanted->result->part;
    if (part && part->kind != PART_BLOCK)
        return create_for_states(wanted, error);
    for (int i = 0; i < count; i++)
        if (!create_sink(&wanted[i], i > 0 ? (Hdf5Sink *)wanted[i - 1].sink : NULL, error))
            return false;
    if (!file_plan_make(&((Hdf5Sink *)wanted->sink)->shared->plan, wanted, count, error))
        return false;
    h5_lock(wanted->name->path);
    bool prepared = prepare((Hdf5Sink *)wanted->sink, error);
    return h5_finish(prepared, H5_DESCRIBING, error);
}
