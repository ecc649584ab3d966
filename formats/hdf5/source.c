/* Reads a dataset: contiguous ones straight from the file, chunked ones by their stored chunks if
 * there are codecs for them, and the rest through HDF5. */
#include "core/io.h"
#include "core/sizes.h"
#include "formats/flat_source.h"
#include "formats/hdf5/chunk_reader.h"
#include "formats/hdf5/conventions.h"
#include "formats/hdf5/files.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/guards.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library_reader.h"
#include "formats/hdf5/lookup.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/shapes.h"
#include "formats/hdf5/types.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Source base;
    Input *input;
    bool is_plain;         /* the stored type is the memory type */
    int64_t direct_offset; /* of the elements in the input's file, or -1 */
    LibraryReader library; /* holds the dataset, however that is read */
    ChunkReader chunks;
} Hdf5Source;

static bool hdf5_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                            Error *error)
{
    Hdf5Source *self = (Hdf5Source *)source;
    if (self->chunks.cache)
        return chunk_reader_read(&self->chunks, box, step, data, error);
    return library_reader_read(&self->library, box, step, data, error);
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
        readable = shape_check(&source->shape, source->label, error) &&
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

static bool open_dataset(Hdf5Source *self, const ArrayName *name, const Input *input, Error *error)
{
    LibraryReader *library = &self->library;
    if (!(library->path = strdup(name->dataset)))
        return fail_no_memory(error);
    library->dataset = H5Dopen2(library->file, name->dataset, H5P_DEFAULT);
    if (library->dataset < 0)
        return h5_fail(error, ERROR_DATA, name->label, "open");
    if (!describe(self, input, error) ||
        !(name->stored_values || h5_apply_conventions(library->dataset, &self->base, error)))
        return false;
    Metadata *metadata = h5_read_metadata(library->dataset, name->path, name->dataset, error);
    if (!(self->base.metadata = metadata))
        return false;
    if (!h5_check_storage(library->dataset, name->label, &metadata->holders, &library->survey,
                          error) ||
        !h5_list_linking_files(library->file, name->dataset, &metadata->holders, error))
        return false;
    stamps_add_all(&metadata->stamps, &metadata->holders, NULL);
    metadata->decoded = !name->stored_values;
    metadata->masked = name->has_missing;
    /* Chunks that are decoded here need no cache in the library. */
    if (!library_reader_reopen(library, 0, error))
        return false;
    /* A numbered source may have been locked or missing only while the shape was taken. */
    Shape shape = h5_dataset_shape(library->dataset);
    if (!shape_equal(&shape, &self->base.shape))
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
