/* Reads a dataset: contiguous ones straight from the file, chunked ones by their stored chunks if
 * there are codecs for them, and the rest through HDF5. */
#include "core/io.h"
#include "core/sizes.h"
#include "core/strided.h"
#include "formats/cf/auxiliary_variables.h"
#include "formats/cf/conventions.h"
#include "formats/flat/flat_source.h"
#include "formats/hdf5/dialects/matlab.h"
#include "formats/hdf5/dialects/netcdf_variables.h"
#include "formats/hdf5/dialects/nexus.h"
#include "formats/hdf5/guards/guards.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/read/chunk_store.h"
#include "formats/hdf5/read/library_reader.h"
#include "formats/hdf5/read/lookup.h"
#include "formats/hdf5/scales/scales.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Source base;
    Input *input;
    bool is_plain;         /* the stored type is the memory type */
    int64_t direct_offset; /* of the elements in the input's file, or -1 */
    LibraryReader library; /* holds the dataset, however that is read */
    ChunkReader chunks;
    Shape held;       /* of the dataset; netCDF pads a variable to its unlimited dimensions */
    uint64_t padding; /* the bytes of each element beyond that */
} Hdf5Source;

static bool read_held(Hdf5Source *self, const Box *box, const int64_t *step, void *data,
                      Error *error)
{
    if (self->chunks.cache)
        return chunk_reader_read(&self->chunks, box, step, data, error);
    return library_reader_read(&self->library, box, step, data, error);
}

static bool hdf5_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                            Error *error)
{
    Hdf5Source *self = (Hdf5Source *)source;
    Box part = *box;
    for (int axis = 0; axis < box->size.rank; axis++)
        part.size.dim[axis] =
            min64(box->size.dim[axis], divide_up(max64(self->held.dim[axis] - box->start[axis], 0),
                                                 step ? step[axis] : 1));
    if (shape_equal(&part.size, &box->size))
        return read_held(self, box, step, data, error);
    int size = dtype_size(source->dtype);
    copy_strided(data, 1, &self->padding, 0, shape_elements(&box->size), size);
    if (shape_elements(&part.size) == 0)
        return true;
    char *dense = allocate((size_t)(shape_elements(&part.size) * size), error);
    bool read = dense && read_held(self, &part, step, dense, error);
    int64_t stride[2][MAX_RANK];
    shape_strides(&box->size, stride[0]);
    shape_strides(&part.size, stride[1]);
    if (read)
        strided_copy(&(Strided){data, &part.size, stride[0], size},
                     &(Strided){dense, &part.size, stride[1], size});
    free(dense);
    return read;
}

static bool hdf5_read(Source *source, Box *box, void *data, Error *error)
{
    return hdf5_read_every(source, box, NULL, data, error);
}

static bool hdf5_finish(Source *source, Error *error)
{
    return input_check_unchanged(((Hdf5Source *)source)->input, error);
}

static void hdf5_close(Source *source)
{
    Hdf5Source *self = (Hdf5Source *)source;
    h5_lock(source->label);
    library_reader_close(&self->library);
    h5_unlock();
    chunk_cache_close(self->chunks.cache);
    input_close(self->input);
    free(self);
}

/* An external link may have led into another file. */
static bool lies_in(hid_t dataset, const Input *input)
{
    char path[PATH_MAX];
    Extent extent;
    struct stat holder;
    struct stat opened;
    return H5Fget_name(dataset, path, sizeof path) > 0 && stat(path, &holder) == 0 &&
           input_extent(input, &extent) && fstat(extent.fd, &opened) == 0 &&
           same_file(&holder, &opened);
}

static int64_t find_direct_offset(const Hdf5Source *self, hid_t creation, const Input *input)
{
    hsize_t bytes =
        (hsize_t)shape_elements(&self->base.shape) * (hsize_t)dtype_size(self->base.dtype);
    /* Behind a user block, H5Dget_offset gives a false address for unallocated storage. */
    if (H5Pget_layout(creation) != H5D_CONTIGUOUS || H5Pget_external_count(creation) != 0 ||
        bytes == 0 || H5Dget_storage_size(self->library.dataset) != bytes ||
        !lies_in(self->library.dataset, input))
        return -1;
    haddr_t offset = H5Dget_offset(self->library.dataset);
    return offset > INT64_MAX / 4 ? -1 : (int64_t)offset;
}

/* Newer releases give no shape at all if a numbered source will not open, and do not say which. */
static void explain_missing_shape(Hdf5Source *self, Error *error)
{
    StringList files = {0};
    if (!self->library.is_virtual || h5_check_storage(self->library.dataset, self->base.label,
                                                      &files, &self->library.survey, error))
        error_set(error, ERROR_DATA, "%s: its shape cannot be read", self->base.label);
    string_list_free(&files);
}

static bool extend_shape(Hdf5Source *self, Error *error)
{
    Source *source = &self->base;
    self->held = source->shape;
    ScaleIndex index = {0};
    if (netcdf_default_fill(source->dtype, &(Number){0}))
        netcdf_extend_shape(self->library.dataset, &index, &source->shape);
    scale_index_free(&index);
    return shape_check(&source->shape, source->label, error);
}

static bool describe(Hdf5Source *self, const Input *input, Error *error)
{
    Source *source = &self->base;
    hid_t type = H5Dget_type(self->library.dataset);
    hid_t space = H5Dget_space(self->library.dataset);
    hid_t creation = H5Dget_create_plist(self->library.dataset);
    source->dtype = h5_dtype(type);
    source->reversed = h5_is_reversed(self->library.dataset);
    source->storage = h5_storage(creation);
    self->library.is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    bool readable = false;
    if (source->dtype == DTYPE_NONE)
        error_set(error, ERROR_DATA, "%s: holds %s values%s, not numbers that gpuproc can read",
                  source->label, h5_type_name(type),
                  H5Tget_class(type) == H5T_COMPOUND ? " (a table)" : "");
    else if (h5_is_bare_dimension(self->library.dataset))
        error_set(error, ERROR_DATA, "%s: is a netCDF dimension without values", source->label);
    else if (space < 0)
        explain_missing_shape(self, error);
    else if (!h5_shape(space, &source->shape) ||
             H5Aexists(self->library.dataset, "MATLAB_empty") > 0)
        error_set(error, ERROR_DATA, "%s: is a placeholder without data", source->label);
    else
        readable = matlab_check_plain(self->library.dataset, source->label, error) &&
                   extend_shape(self, error) &&
                   shape_check(&source->storage.chunks, source->label, error);
    if (readable) {
        bool plain = self->is_plain = h5_type_is_plain(type, &source->swapped);
        self->library.memory_type = plain ? H5Tcopy(type) : h5_type(source->dtype);
        self->direct_offset = plain ? find_direct_offset(self, creation, input) : -1;
    }
    h5_release(creation);
    h5_release(space);
    h5_release(type);
    return readable;
}

/* The padding is the variable's _FillValue, or else netCDF's default. */
static void choose_padding(Hdf5Source *self, const Packing *packing, DType stored)
{
    Number fill = packing->marks.value[0];
    if (packing->fill_values == 0)
        netcdf_default_fill(stored, &fill);
    float single = (float)fill.real;
    self->padding = number_bits(fill);
    if (fill.is_float)
        memcpy(&self->padding, stored == DTYPE_FLOAT32 ? (void *)&single : (void *)&fill.real,
               (size_t)dtype_size(stored));
    if (self->base.swapped)
        self->padding = __builtin_bswap64(self->padding) >> (64 - 8 * dtype_size(stored));
}

/* Gives the packing to the source if that is to be decoded, and else to its metadata. */
static bool read_conventions(Hdf5Source *self, const ArrayName *name, Error *error)
{
    Source *source = &self->base;
    Metadata *metadata = source->metadata;
    hid_t dataset = self->library.dataset;
    metadata->masked = name->has_missing || name->masks_invalid;
    metadata->keeps_packing = name->is_copied && !name->stored_values && !metadata->masked &&
                              !nexus_is_scaled(self->library.file, name);
    metadata->decoded = !name->stored_values && !metadata->keeps_packing;
    bool is_padded = !shape_equal(&self->held, &source->shape);
    Packing *packing = metadata->decoded ? &source->packing : &metadata->packing;
    DType dtype;
    /* Stored values need no attribute to make sense. */
    if (!h5_read_packing(dataset, source, is_padded, packing, &dtype, error) && metadata->decoded)
        return false;
    if (is_padded)
        choose_padding(self, packing, source->dtype);
    source->dtype = metadata->decoded ? dtype : source->dtype;
    return (!metadata->decoded || nexus_read_scaling(self->library.file, name, packing, error)) &&
           (!name->masks_invalid || h5_read_valid_range(dataset, source, error));
}

static bool open_dataset(Hdf5Source *self, const ArrayName *name, const Input *input, Error *error)
{
    LibraryReader *library = &self->library;
    if (!(library->path = strdup(name->dataset)))
        return fail_no_memory(error);
    library->dataset = H5Dopen2(library->file, name->dataset, H5P_DEFAULT);
    if (library->dataset < 0)
        return h5_fail(error, ERROR_DATA, name->label, "open");
    if (!describe(self, input, error))
        return false;
    Metadata *metadata = h5_read_metadata(library->dataset, name, &self->base.shape, error);
    if (!(self->base.metadata = metadata) || !read_conventions(self, name, error))
        return false;
    if (!h5_check_storage(library->dataset, name->label, &metadata->holders, &library->survey,
                          error) ||
        !h5_list_linking_files(library->file, name->dataset, &metadata->holders, error))
        return false;
    metadata->has_auxiliaries = h5_names_auxiliaries(library->file, name->dataset);
    stamps_add_all(&metadata->stamps, &metadata->holders, NULL);
    /* Chunks that are decoded here need no cache in the library. */
    if (!library_reader_reopen(library, 0, error))
        return false;
    /* A numbered source may have been locked or missing only while the shape was taken. */
    Shape shape = h5_dataset_shape(library->dataset);
    if (!shape_equal(&shape, &self->held))
        return fail(error, ERROR_DATA, "%s: its sources changed while it was read", name->label);
    if (!library_reader_state_memory(library, error))
        return false;
    self->chunks =
        (ChunkReader){&self->base, library->dataset, .memory_type = library->memory_type};
    if (self->is_plain && !chunk_reader_open(&self->chunks, error))
        return false;
    /* If another operand opens this dataset too, the cache stays as it is made here. */
    return self->chunks.cache || library->survey.largest_chunk == 0 ||
           library_reader_reopen(library,
                                 max64(library->survey.largest_chunk, H5_CHUNK_CACHE_BYTES), error);
}

Source *hdf5_open(const ArrayName *name, Input *input, Error *error)
{
    static const SourceOps OPS = {.read = hdf5_read,
                                  .read_every = hdf5_read_every,
                                  .finish = hdf5_finish,
                                  .close = hdf5_close};
    Hdf5Source *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = (Source){.ops = &OPS, .label = name->label};
    self->library.source = &self->base;
    self->library.dataset = self->library.memory_type = H5I_INVALID_HID;

    ArrayName chosen = *name;
    h5_lock(name->label);
    self->library.file = h5_open_file(name, input, error);
    bool opened = self->library.file >= 0 &&
                  h5_choose_dataset(self->library.file, &chosen, error) &&
                  open_dataset(self, &chosen, input, error);
    opened = h5_finish(opened, "read", error);

    if (opened && self->direct_offset < 0) {
        self->input = input;
        return &self->base;
    }
    Source *direct =
        opened ? flat_source_open(&self->base, input, self->direct_offset, SURPLUS_IGNORED, error)
               : NULL;
    if (direct)
        self->base.metadata = NULL;
    source_close(&self->base);
    return direct;
}
