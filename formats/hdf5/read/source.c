/* Reads a dataset: contiguous ones straight from the file, chunked ones by their stored chunks if
 * there are codecs for them, regular virtual ones from their sources, and the rest through HDF5. */
#include "core/digest.h"
#include "core/io.h"
#include "core/sizes.h"
#include "core/strided.h"
#include "formats/chunks/chunk_reader.h"
#include "formats/flat/flat_source.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/guards/guards.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/read/chunk_store.h"
#include "formats/hdf5/read/library_reader.h"
#include "formats/hdf5/virtual/resolved_source.h"
#include "formats/hdf5/virtual/short_sources.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Source base;
    Input *input;
    int64_t direct_offset; /* of the elements in the input's file, or -1 */
    LibraryReader library; /* holds the dataset, however that is read */
    H5ChunkStore store;
    ChunkReader chunks;    /* without a cache if the dataset must go through HDF5 itself */
    Shape held;            /* of the dataset; netCDF pads a variable to its unlimited dimensions */
    uint64_t padding;      /* the bytes of each element beyond that */
    Resolution resolution; /* of a virtual dataset, while it is opened; empty if it is irregular */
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

static int64_t hdf5_get_coded(Source *source, const Box *box, uint8_t *buffer, int64_t capacity)
{
    Hdf5Source *self = (Hdf5Source *)source;
    for (int axis = 0; axis < box->size.rank; axis++)
        if (box->start[axis] + box->size.dim[axis] > self->held.dim[axis])
            return 0;
    return chunk_reader_get_coded(&self->chunks, box, buffer, capacity);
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
    chunk_reader_close(&self->chunks);
    resolution_free(&self->resolution);
    shortfalls_free(&source->shortfalls);
    input_close(self->input);
    free(self);
}

/* An external link may have led into another file, or a new file may have taken the name. */
static bool lies_in(hid_t dataset, const Input *input)
{
    int fd = h5_descriptor(dataset);
    Extent extent;
    struct stat holder;
    struct stat opened;
    return fd >= 0 && fstat(fd, &holder) == 0 && input_extent(input, &extent) &&
           fstat(extent.fd, &opened) == 0 && same_file(&holder, &opened);
}

/* Changes the input to the file that holds the dataset, if that can be had. */
static bool reach_holder(Hdf5Source *self)
{
    hid_t dataset = self->library.dataset;
    char path[PATH_MAX];
    if (lies_in(dataset, self->input))
        return true;
    Input *holder = H5Fget_name(dataset, path, sizeof path) > 0
                        ? input_open(path, self->base.label, &(Error){0})
                        : NULL;
    bool is_reached = holder && lies_in(dataset, holder);
    input_close(is_reached ? self->input : holder);
    self->input = is_reached ? holder : self->input;
    return is_reached;
}

static int64_t find_direct_offset(Hdf5Source *self, hid_t creation)
{
    hsize_t bytes =
        (hsize_t)shape_elements(&self->base.shape) * (hsize_t)dtype_size(self->base.dtype);
    /* Behind a user block, H5Dget_offset gives a false address for unallocated storage. */
    if (H5Pget_layout(creation) != H5D_CONTIGUOUS || H5Pget_external_count(creation) != 0 ||
        bytes == 0 || H5Dget_storage_size(self->library.dataset) != bytes || !reach_holder(self))
        return -1;
    haddr_t offset = H5Dget_offset(self->library.dataset);
    return offset > INT64_MAX / 4 ? -1 : (int64_t)offset;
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

static void add_identity(Metadata *metadata, ObjectKey key)
{
    Digest identity = {0};
    digest_add(&identity, &key, sizeof key);
    text_add_bytes(&metadata->identities, &identity, sizeof identity);
}

static void identify(const Hdf5Source *self)
{
    Metadata *metadata = self->base.metadata;
    ObjectKey own = metadata ? h5_object_key(self->library.dataset) : (ObjectKey){0};
    if (own.address == 0 || own.inode == 0)
        return;
    add_identity(metadata, own);
    for (int i = 1; i < self->resolution.count; i++)
        add_identity(metadata, self->resolution.dataset[i]->key);
}

/* Returns whether the stored type is the memory type. */
static bool describe(Hdf5Source *self, const Variable *variable, StringList *holders)
{
    Source *source = &self->base;
    LibraryReader *library = &self->library;
    hid_t type = H5Dget_type(library->dataset);
    hid_t creation = H5Dget_create_plist(library->dataset);
    source->storage = h5_storage(creation);
    library->is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    bool is_plain = h5_type_is_plain(type, &source->swapped);
    library->memory_type = is_plain ? H5Tcopy(type) : h5_type(variable->dtype);
    self->direct_offset = is_plain ? find_direct_offset(self, creation) : -1;
    if (library->is_virtual && h5_read_fill(creation, library->memory_type, library->fill) &&
        !variable->is_padded &&
        !h5_resolve(&self->resolution, library->dataset, creation, library->memory_type, holders))
        resolution_free(&self->resolution);
    h5_release(creation);
    h5_release(type);
    identify(self);
    if (variable->is_padded)
        choose_padding(self,
                       source->metadata->decoded ? &source->packing : &source->metadata->packing,
                       variable->dtype);
    return is_plain;
}

static bool find_shortfalls(Hdf5Source *self, Error *error)
{
    const Resolution *all = &self->resolution;
    bool by_library = all->count == 0;
    bool may_have_any = by_library ? self->library.is_virtual
                                   : all->overhangs || (all->grows && !all->dataset[0]->is_covered);
    return !may_have_any || h5_find_short_sources(self->library.dataset, self->base.label,
                                                  by_library, &self->base.shortfalls, error);
}

static bool open_readers(Hdf5Source *self, const Variable *variable, StringList *holders,
                         Error *error)
{
    Source *source = &self->base;
    LibraryReader *library = &self->library;
    if (!(library->path = strdup(variable->path)))
        return fail_no_memory(error);
    bool is_plain = describe(self, variable, holders);
    bool is_resolved = self->resolution.count > 0;
    /* Chunks that are decoded here need no cache in the library. */
    if (!shape_check(&source->storage.chunks, source->label, error) ||
        !(is_resolved ||
          h5_check_storage(library->dataset, source->label, holders, &library->survey, error)) ||
        !h5_list_linking_files(library->file, library->path, holders, error))
        return false;
    if (is_resolved && !self->resolution.grows)
        return find_shortfalls(self, error);
    if (!library_reader_reopen(library, 0, error))
        return false;
    /* A numbered source may have been locked or missing only while the shape was taken. */
    Shape shape = h5_dataset_shape(library->dataset);
    if (!shape_equal(&shape, &self->held))
        return fail(error, ERROR_DATA, "%s: its sources changed while it was read", source->label);
    if (!library_reader_state_memory(library, error) || !find_shortfalls(self, error))
        return false;
    if (is_plain && chunk_reader_suits(source) &&
        h5_chunk_store_init(&self->store, source, library->dataset, library->memory_type)) {
        source->is_coded =
            chain_suits_coded_box(&self->store.base.chain, dtype_size(source->dtype));
        return chunk_reader_open(&self->chunks, source, &self->store.base, error);
    }
    /* If another operand opens this dataset too, the cache stays as it is made here. */
    return library->survey.largest_chunk == 0 ||
           library_reader_reopen(library,
                                 max64(library->survey.largest_chunk, H5_CHUNK_CACHE_BYTES), error);
}

Source *h5_open_source(Variable *variable, const Source *layout, StringList *holders, Error *error)
{
    static const SourceOps OPS = {.read = hdf5_read,
                                  .read_every = hdf5_read_every,
                                  .finish = hdf5_finish,
                                  .close = hdf5_close,
                                  .get_coded = hdf5_get_coded};
    Hdf5Source *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    H5Variable *own = (H5Variable *)variable;
    self->base = *layout;
    self->base.ops = &OPS;
    self->input = input_share(variable->dataset->input);
    self->held = own->held;
    self->library = (LibraryReader){&self->base, h5_file(variable->dataset), own->id,
                                    .memory_type = H5I_INVALID_HID};
    H5Iinc_ref(self->library.file);
    /* The dataset is taken over, since its cache can only change once it has been closed. */
    own->id = H5I_INVALID_HID;
    bool opened = open_readers(self, variable, holders, error);
    bool is_resolved = self->resolution.count > 0;
    if (opened && self->direct_offset < 0 && !is_resolved)
        return &self->base;
    Source *direct =
        !opened ? NULL
        : is_resolved
            ? resolved_source_open(&self->base, &self->resolution, self->input, error)
            : flat_source_take(&self->base, input_share(self->input), self->direct_offset, error);
    hdf5_close(&self->base);
    return direct;
}
