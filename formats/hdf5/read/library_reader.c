#include "formats/hdf5/read/library_reader.h"

#include "core/sizes.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/transfer.h"
#include "formats/hdf5/virtual/narrowing.h"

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

/* The most that is read at once as long doubles, to be narrowed. */
enum { WIDENED_BYTES = 4 << 20 };
/* HDF5 spends some hundred bytes on each run of a strided selection in a virtual dataset. */
enum { MOST_VIRTUAL_RUNS = 1 << 14 };

bool library_reader_reopen(LibraryReader *self, int64_t cache_bytes, Error *error)
{
    h5_release(self->dataset);
    hid_t access = h5_dataset_access(cache_bytes);
    self->dataset = H5Dopen2(self->file, self->path, access);
    bool opened = self->dataset >= 0 || h5_fail(error, ERROR_DATA, self->source->label, "open");
    h5_release(access);
    self->cache_bytes = cache_bytes;
    self->bytes_since_opening = 0;
    open_sources_note_closed(&self->survey.sources);
    return opened;
}

static int64_t fewest_virtual_bytes(const LibraryReader *self)
{
    return max64(FEWEST_VIRTUAL_BYTES, FEWEST_VIRTUAL_CHUNKS * self->survey.largest_chunk);
}

/* Before the library reads so many bytes. A virtual dataset keeps a cache for each of its sources
 * until it is closed. */
static bool fit_cache(LibraryReader *self, int64_t bytes, Error *error)
{
    int64_t room = self->source->cache_bytes / (self->is_virtual ? 2 : 1);
    int64_t cache = clamp64(self->survey.largest_chunk + room, self->survey.largest_chunk,
                            H5_CHUNK_CACHE_BYTES);
    bool is_full =
        self->is_virtual && self->bytes_since_opening >= fewest_virtual_bytes(self) + room;
    bool fits = self->survey.largest_chunk == 0 || (cache == self->cache_bytes && !is_full) ||
                library_reader_reopen(self, cache, error);
    self->bytes_since_opening += bytes;
    return fits;
}

static int64_t most_open_sources(const LibraryReader *self)
{
    int64_t sources = FEWEST_OPEN_SOURCES + self->source->cache_bytes / 4 / OPEN_DATASET_BYTES;
    return max64(min64(sources, MOST_OPEN_SOURCES), self->crowd);
}

/* Reads a few sources at a time, and lets go of them in between. */
static bool read_by_sources(LibraryReader *self, H5Transfer *transfer, const Box *box, Error *error)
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
            !library_reader_reopen(self, self->cache_bytes, error))
            return false;
        open_sources_note_read(sources, rows, step);
        transfer->dataset = self->dataset;
        if (!h5_transfer_part(transfer, box, &part, error))
            return false;
    }
    return true;
}

/* HDF5 counts overlapping mappings twice, and may then leave the gaps between them unfilled. */
static bool fill_ahead(const LibraryReader *self, hid_t type, const Box *box, void *data,
                       Error *error)
{
    static const uint8_t ZEROS[sizeof self->fill];
    if (memcmp(self->fill, ZEROS, sizeof ZEROS) == 0)
        return true;
    hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)shape_elements(&box->size)}, NULL);
    bool filled = H5Dfill(self->fill, self->memory_type, data, type, space) >= 0 ||
                  h5_fail(error, ERROR_DATA, self->source->label, "read");
    h5_release(space);
    return filled;
}

static bool read_as(LibraryReader *self, hid_t type, const Box *box, const int64_t *step,
                    void *data, Error *error)
{
    const Source *source = self->source;
    if (!fit_cache(self, shape_elements(&box->size) * dtype_size(source->dtype), error) ||
        !fill_ahead(self, type, box, data, error))
        return false;
    H5Transfer transfer = {self->dataset,
                           type,
                           &source->storage.chunks,
                           source->label,
                           .step = step,
                           .read_into = data,
                           .audit = &self->survey.audit};
    bool read = self->crowd > 0 ? read_by_sources(self, &transfer, box, error)
                                : h5_transfer(&transfer, box, error);
    if (!read)
        h5_blame_missing_filter(self->dataset, &self->survey.without_library, source->label, error);
    return read;
}

static size_t widened_bytes(DType dtype, int64_t count)
{
    return (size_t)count * sizeof(long double) * (dtype_is_complex(dtype) ? 2 : 1);
}

static bool read_narrowing(LibraryReader *self, const Box *box, const int64_t *step, char *data,
                           Error *error)
{
    int64_t count = shape_elements(&box->size);
    long double *wide = allocate(widened_bytes(self->source->dtype, count), error);
    hid_t type = h5_widened_type(self->memory_type);
    bool read =
        wide && read_as(self, type, box, step, wide, error) &&
        narrow_elements(self->source, self->survey.rounds_integers, wide, count, data, error);
    h5_release(type);
    free(wide);
    return read;
}

static bool is_too_large(const LibraryReader *self, const Box *box, const int64_t *step)
{
    const Source *source = self->source;
    return (self->survey.narrows &&
            widened_bytes(source->dtype, shape_elements(&box->size)) > WIDENED_BYTES) ||
           (self->is_virtual && step &&
            box_runs_every(box, step, &source->shape).count > MOST_VIRTUAL_RUNS);
}

/* Halves the box along its first axis that is longer than 1, until it is small enough. */
static bool read_in_halves(LibraryReader *self, const Box *box, const int64_t *step, char *data,
                           Error *error)
{
    if (!is_too_large(self, box, step))
        return self->survey.narrows ? read_narrowing(self, box, step, data, error)
                                    : read_as(self, self->memory_type, box, step, data, error);
    int axis = 0;
    while (box->size.dim[axis] == 1)
        axis++;
    Box first = *box;
    Box second = *box;
    first.size.dim[axis] /= 2;
    second.size.dim[axis] -= first.size.dim[axis];
    second.start[axis] += first.size.dim[axis] * (step ? step[axis] : 1);
    return read_in_halves(self, &first, step, data, error) &&
           read_in_halves(self, &second, step,
                          data + shape_elements(&first.size) * dtype_size(self->source->dtype),
                          error);
}

bool library_reader_read(LibraryReader *self, const Box *box, const int64_t *step, void *data,
                         Error *error)
{
    /* HDF5 leaves unwritten parts alone if the dataset has no fill value. */
    memset(data, 0, (size_t)(shape_elements(&box->size) * dtype_size(self->source->dtype)));
    h5_lock(self->source->label);
    h5_register_codecs();
    bool read = read_in_halves(self, box, step, data, error);
    return h5_finish(read, "read", error);
}

/* Returns the memory that the index of chunks may take. Large chunks are located by a walk over all
 * of it, so it may then be cached as far as it is no larger than one of them. */
static int64_t allow_index(const LibraryReader *self)
{
    const Source *source = self->source;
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

bool library_reader_state_memory(LibraryReader *self, Error *error)
{
    Source *source = self->source;
    if (self->is_virtual && self->survey.sources.weight > FEWEST_OPEN_SOURCES &&
        source->shape.rank > 0)
        self->crowd = open_sources_crowd(&self->survey.sources);
    if (self->crowd < 0)
        return fail_no_memory(error);
    if (self->survey.largest_chunk > 0) {
        int64_t chunk = codec_bound(self->survey.largest_chunk);
        source->decoding_bytes = 2 * chunk;
        source->standing_bytes =
            chunk + allow_index(self) + (self->is_virtual ? fewest_virtual_bytes(self) : 0);
    }
    source->standing_bytes += max64(self->crowd - FEWEST_OPEN_SOURCES, 0) * OPEN_DATASET_BYTES +
                              mappings_memory(self->survey.mappings) +
                              (self->survey.narrows ? WIDENED_BYTES : 0);
    return true;
}

void library_reader_close(LibraryReader *self)
{
    h5_release(self->memory_type);
    h5_release(self->dataset);
    h5_release(self->file);
    survey_free(&self->survey);
    free(self->path);
}
