/* Reads a dataset: contiguous ones straight from the file, chunked ones by their stored chunks if
 * there are codecs for them, and the rest through HDF5. */
#include "core/io.h"
#include "core/sizes.h"
#include "formats/flat_source.h"
#include "formats/hdf5/chunk_reader.h"
#include "formats/hdf5/conventions.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/guards.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/transfer.h"
#include "formats/hdf5/tree.h"

#include <stdlib.h>
#include <string.h>

/* An entry of a chunk index: as it is stored, and at most how many times larger it is in memory. */
enum { INDEX_ENTRY_BYTES = 40, INDEX_GROWTH = 9 };
/* Opening a virtual dataset is slow, so it is done only after so many bytes, and chunks, at least.
 */
enum { FEWEST_VIRTUAL_BYTES = 4 << 20, FEWEST_VIRTUAL_CHUNKS = 2 };

/* The library keeps each source that it has read open until then. These are weights. */
enum {
    FEWEST_OPEN_SOURCES = 16 * (OPEN_FILE_WEIGHT + 1),
    MOST_OPEN_SOURCES = 256 * (OPEN_FILE_WEIGHT + 1)
};
/* A mapping's selections, in the library and in the audit. The fixed overhead has room for a few.
 */
enum { MAPPING_BYTES = 32 << 10, FREE_MAPPINGS = 256 };

typedef struct {
    Source base;
    Input *input;
    hid_t file, dataset;
    char *path; /* of the dataset */
    hid_t memory_type;
    bool is_plain; /* the stored type is the memory type */
    ChunkReader chunks;
    int64_t direct_offset; /* of the elements in the input's file, or -1 */
    bool is_virtual;
    int64_t crowd; /* the most weight of sources that one row needs; 0 if there are few in all */

    /* Guarded by the library's lock. */
    Survey survey;
    int64_t library_cache;
    int64_t bytes_since_opening;
} Hdf5Source;

/* The size of the library's chunk cache is fixed when a dataset is opened. */
static bool reopen(Hdf5Source *self, int64_t cache_bytes, Error *error)
{
    h5_release(self->dataset);
    hid_t access = h5_dataset_access(cache_bytes);
    self->dataset = H5Dopen2(self->file, self->path, access);
    bool opened = self->dataset >= 0 || h5_fail(error, ERROR_DATA, self->base.label, "open");
    h5_release(access);
    self->library_cache = cache_bytes;
    self->bytes_since_opening = 0;
    open_sources_note_closed(&self->survey.sources);
    return opened;
}

static int64_t fewest_virtual_bytes(const Hdf5Source *self)
{
    return max64(FEWEST_VIRTUAL_BYTES, FEWEST_VIRTUAL_CHUNKS * self->survey.largest_chunk);
}

/* Before the library reads so many bytes. A virtual dataset keeps a cache for each of its sources
 * until it is closed. */
static bool fit_library_cache(Hdf5Source *self, int64_t bytes, Error *error)
{
    int64_t room = self->base.cache_bytes / (self->is_virtual ? 2 : 1);
    int64_t cache = clamp64(self->survey.largest_chunk + room, self->survey.largest_chunk,
                            H5_CHUNK_CACHE_BYTES);
    bool is_full =
        self->is_virtual && self->bytes_since_opening >= fewest_virtual_bytes(self) + room;
    bool fits = self->survey.largest_chunk == 0 || (cache == self->library_cache && !is_full) ||
                reopen(self, cache, error);
    self->bytes_since_opening += bytes;
    return fits;
}

static int64_t most_open_sources(const Hdf5Source *self)
{
    int64_t sources = FEWEST_OPEN_SOURCES + self->base.cache_bytes / 4 / OPEN_DATASET_BYTES;
    return max64(min64(sources, MOST_OPEN_SOURCES), self->crowd);
}

/* Reads a few sources at a time, and lets go of them in between. */
static bool read_by_sources(Hdf5Source *self, H5Transfer *transfer, const Box *box, Error *error)
{
    OpenSources *sources = &self->survey.sources;
    int64_t step = transfer->step ? transfer->step[0] : 1;
    int64_t most = most_open_sources(self);
    Box part = {.size = box->size};
    for (int64_t *count = &part.size.dim[0]; part.start[0] < box->size.dim[0];
         part.start[0] += *count) {
        Rows rows = {.first = box->start[0] + part.start[0] * step};
        for (*count = min64(2 * *count, box->size.dim[0] - part.start[0]);; *count /= 2) {
            rows.last = rows.first + (*count - 1) * step;
            if (*count == 1 || open_sources_needed(sources, rows, step, false) <= most)
                break;
        }
        if (open_sources_needed(sources, rows, step, true) > most &&
            !reopen(self, self->library_cache, error))
            return false;
        open_sources_note_read(sources, rows, step);
        transfer->dataset = self->dataset;
        if (!h5_transfer_part(transfer, box, &part, error))
            return false;
    }
    return true;
}

static bool hdf5_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                            Error *error)
{
    Hdf5Source *self = (Hdf5Source *)source;
    if (self->chunks.cache)
        return chunk_reader_read(&self->chunks, box, step, data, error);
    /* HDF5 leaves unwritten parts alone if the dataset has no fill value. */
    int64_t bytes = shape_elements(&box->size) * dtype_size(source->dtype);
    memset(data, 0, (size_t)bytes);
    h5_lock(source->label);
    h5_register_codecs();
    bool ready = fit_library_cache(self, bytes, error);
    H5Transfer transfer = {
        self->dataset, self->memory_type, &source->storage.chunks,     source->label,
        .step = step,  .read_into = data, .audit = &self->survey.audit};
    bool read = ready && (self->crowd > 0 ? read_by_sources(self, &transfer, box, error)
                                          : h5_transfer(&transfer, box, error));
    if (ready && !read)
        h5_blame_missing_filter(self->dataset, &self->survey.without_library, source->label, error);
    return h5_finish(read, "read", error);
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
    h5_release(self->memory_type);
    h5_release(self->dataset);
    h5_release(self->file);
    survey_free(&self->survey);
    h5_unlock();
    free(self->path);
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
        bytes == 0 || H5Dget_storage_size(self->dataset) != bytes || !lies_in(self->dataset, input))
        return -1;
    haddr_t offset = H5Dget_offset(self->dataset);
    return offset > INT64_MAX / 4 ? -1 : (int64_t)offset;
}

/* Newer releases give no shape at all if a numbered source will not open, and do not say which. */
static void explain_missing_shape(Hdf5Source *self, Error *error)
{
    StringList files = {0};
    if (!self->is_virtual ||
        h5_check_storage(self->dataset, self->base.label, &files, &self->survey, error))
        error_set(error, ERROR_DATA, "%s: its shape cannot be read", self->base.label);
    string_list_free(&files);
}

static bool describe(Hdf5Source *self, const Input *input, Error *error)
{
    Source *source = &self->base;
    hid_t type = H5Dget_type(self->dataset);
    hid_t space = H5Dget_space(self->dataset);
    hid_t creation = H5Dget_create_plist(self->dataset);
    source->dtype = h5_dtype(type);
    source->reversed = h5_is_reversed(self->dataset);
    source->storage = h5_storage(creation);
    self->is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    bool readable = false;
    if (source->dtype == DTYPE_NONE)
        error_set(error, ERROR_DATA, "%s: holds %s values%s, not numbers that gpuproc can read",
                  source->label, h5_type_name(type),
                  H5Tget_class(type) == H5T_COMPOUND ? " (a table)" : "");
    else if (h5_is_bare_dimension(self->dataset))
        error_set(error, ERROR_DATA, "%s: is a netCDF dimension without values", source->label);
    else if (space < 0)
        explain_missing_shape(self, error);
    else if (!h5_shape(space, &source->shape) || H5Aexists(self->dataset, "MATLAB_empty") > 0)
        error_set(error, ERROR_DATA, "%s: is a placeholder without data", source->label);
    else
        readable = shape_check(&source->shape, source->label, error) &&
                   shape_check(&source->storage.chunks, source->label, error);
    if (readable) {
        bool plain = self->is_plain = h5_type_is_plain(type, &source->swapped);
        self->memory_type = plain ? H5Tcopy(type) : h5_type(source->dtype);
        self->direct_offset = plain ? find_direct_offset(self, creation, input) : -1;
    }
    h5_release(creation);
    h5_release(space);
    h5_release(type);
    return readable;
}

/* Returns the memory that the index of chunks may take. Large chunks are located by a walk over all
 * of it, so it may then be cached as far as it is no larger than one of them. */
static int64_t allow_index(const Hdf5Source *self)
{
    const Source *source = &self->base;
    Selection all = selection_of(&(Box){.size = source->shape}, NULL);
    int64_t entries = self->is_virtual || shape_elements(&source->shape) == 0
                          ? 0
                          : chunks_touched(&all, &source->storage.chunks);
    int64_t stored = min64(entries, INT32_MAX) * INDEX_ENTRY_BYTES;
    int64_t cached =
        clamp64(2 * stored, H5_METADATA_BYTES, self->survey.largest_chunk / INDEX_GROWTH);
    if (cached > H5_METADATA_BYTES) {
        hid_t holder = H5Iget_file_id(self->dataset);
        h5_limit_metadata(holder, cached);
        h5_release(holder);
    }
    return min64(stored, cached) * INDEX_GROWTH;
}

static void state_memory(Hdf5Source *self)
{
    Source *source = &self->base;
    int64_t chunk = codec_bound(self->survey.largest_chunk);
    source->decoding_bytes = 2 * chunk;
    source->standing_bytes =
        chunk + allow_index(self) + (self->is_virtual ? fewest_virtual_bytes(self) : 0);
}

static bool open_dataset(Hdf5Source *self, const ArrayName *name, const Input *input, Error *error)
{
    if (!(self->path = strdup(name->dataset)))
        return fail_no_memory(error);
    self->dataset = H5Dopen2(self->file, name->dataset, H5P_DEFAULT);
    if (self->dataset < 0)
        return h5_fail(error, ERROR_DATA, name->label, "open");
    if (!describe(self, input, error) ||
        !(name->stored_values || h5_apply_conventions(self->dataset, &self->base, error)))
        return false;
    Metadata *metadata = h5_read_metadata(self->dataset, name->path, name->dataset, error);
    if (!(self->base.metadata = metadata))
        return false;
    if (!h5_check_storage(self->dataset, name->label, &metadata->holders, &self->survey, error))
        return false;
    stamps_add_all(&metadata->stamps, &metadata->holders, NULL);
    if (self->is_virtual && self->survey.sources.weight > FEWEST_OPEN_SOURCES &&
        self->base.shape.rank > 0)
        self->crowd = open_sources_crowd(&self->survey.sources);
    if (self->crowd < 0)
        return fail_no_memory(error);
    metadata->decoded = !name->stored_values;
    metadata->masked = name->has_missing;
    /* Chunks that are decoded here need no cache in the library. */
    if (!reopen(self, 0, error))
        return false;
    /* A numbered source may have been locked or missing only while the shape was taken. */
    Shape shape = h5_dataset_shape(self->dataset);
    if (!shape_equal(&shape, &self->base.shape))
        return fail(error, ERROR_DATA, "%s: its sources changed while it was read", name->label);
    if (self->survey.largest_chunk > 0)
        state_memory(self);
    self->base.standing_bytes += max64(self->crowd - FEWEST_OPEN_SOURCES, 0) * OPEN_DATASET_BYTES +
                                 max64(self->survey.mappings - FREE_MAPPINGS, 0) * MAPPING_BYTES;
    self->chunks = (ChunkReader){&self->base, self->dataset, .memory_type = self->memory_type};
    if (self->is_plain && !chunk_reader_open(&self->chunks, error))
        return false;
    /* If another operand opens this dataset too, the cache stays as it is made here. */
    return self->chunks.cache || self->survey.largest_chunk == 0 ||
           reopen(self, max64(self->survey.largest_chunk, H5_CHUNK_CACHE_BYTES), error);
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
    self->dataset = self->memory_type = H5I_INVALID_HID;

    ArrayName chosen = *name;
    h5_lock(name->label);
    self->file = h5_open_file(name, input, error);
    bool opened = self->file >= 0 && h5_choose_dataset(self->file, &chosen, error) &&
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
