#include "formats/tiff/store.h"

#include "core/sizes.h"
#include "formats/chunks/chunked_source.h"
#include "formats/flat/flat_source.h"
#include "formats/tiff/compressions.h"
#include "formats/tiff/samples.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A page that lies plainly is cut into bands of about this size, whatever its strips. */
#define BAND_BYTES (256 * KIB)

/* What libtiff keeps for an open file, and for each strile of its page. */
enum { LIBTIFF_BYTES = 128 << 10, LIBTIFF_STRILE_BYTES = 16 };

/* Each thread borrows one, so that none waits for another's directory or decoder. */
typedef struct Reader {
    struct Reader *next;
    TiffFile *file;
    Text stored;
} Reader;

typedef struct {
    ChunkStore base;
    Input *input;
    const char *label;
    Samples samples; /* its striles are the bands, if the pages are plain */
    bool are_pages_plain;
    Shape shape;
    int page_axis[PAGE_RANK];

    pthread_mutex_t lock; /* guards `idle` */
    Reader *idle;
    Page page[];
} TiffStore;

static PageLayout chunk_layout(const Series *series)
{
    PageLayout layout = series->layout;
    if (series->are_pages_plain) {
        int64_t height = layout.extent[PAGE_ROW];
        int64_t bands = divide_up(height, max64(BAND_BYTES / page_row_bytes(&layout), 1));
        layout.strile[PAGE_ROW] = divide_up(height, bands);
    }
    return layout;
}

Shape series_chunks(const Series *series)
{
    PageLayout layout = chunk_layout(series);
    Shape chunks = {series->is_one_piece ? 0 : series->shape.rank, {0}};
    for (int axis = 0; axis < chunks.rank; axis++)
        chunks.dim[axis] = 1;
    for (int own = 0; own < PAGE_RANK && chunks.rank > 0; own++)
        if (series->page_axis[own] >= 0)
            chunks.dim[series->page_axis[own]] = layout.strile[own];
    return chunks;
}

/* Returns the page, and sets the strile within it. */
static const Page *locate(const TiffStore *self, const int64_t *origin, int64_t *strile)
{
    const PageLayout *layout = &self->samples.layout;
    int64_t element = 0;
    for (int axis = 0; axis < self->shape.rank; axis++)
        element = element * self->shape.dim[axis] + origin[axis];
    *strile = 0;
    for (int own = 0; own < PAGE_RANK; own++) {
        int axis = self->page_axis[own];
        *strile = *strile * divide_up(layout->extent[own], layout->strile[own]) +
                  (axis < 0 ? 0 : origin[axis] / layout->strile[own]);
    }
    return &self->page[element / page_elements(layout)];
}

static void close_reader(Reader *reader)
{
    tiff_file_close(reader->file);
    text_free(&reader->stored);
    free(reader);
}

/* Prefers one that has this directory loaded. */
static Reader *borrow_reader(TiffStore *self, int64_t directory, Error *error)
{
    pthread_mutex_lock(&self->lock);
    Reader **link = &self->idle;
    while (*link && (*link)->next && (*link)->file->directory != directory)
        link = &(*link)->next;
    Reader *reader = *link;
    if (reader)
        *link = reader->next;
    pthread_mutex_unlock(&self->lock);
    if (reader || !(reader = allocate(sizeof *reader, error)) ||
        (reader->file = tiff_file_open(self->input, self->label, error)))
        return reader;
    free(reader);
    return NULL;
}

static void return_reader(TiffStore *self, Reader *reader)
{
    pthread_mutex_lock(&self->lock);
    reader->next = self->idle;
    self->idle = reader;
    pthread_mutex_unlock(&self->lock);
}

static bool read_place(TiffFile *file, Place place, void *data, Error *error)
{
    return tiff_file_read(file, data, place.bytes, place.offset) || tiff_file_check(file, error);
}

static bool find_place(const TiffStore *self, TiffFile *file, const Page *page, int64_t strile,
                       Place *place, Error *error)
{
    const PageLayout *layout = &self->samples.layout;
    if (!self->are_pages_plain)
        return tiff_file_load(file, page->directory, error) &&
               page_find_strile(file, layout, strile, place, error);
    int64_t height = layout->extent[PAGE_ROW];
    int64_t bands = divide_up(height, layout->strile[PAGE_ROW]);
    int64_t row = strile / bands * height + strile % bands * layout->strile[PAGE_ROW];
    *place = (Place){page->plain + row * page_row_bytes(layout), page_strile_bytes(layout, strile)};
    return true;
}

static int64_t get_with(const TiffStore *self, Reader *reader, const Page *page, int64_t strile,
                        uint8_t *buffer, int64_t capacity, Error *error)
{
    const PageLayout *layout = &self->samples.layout;
    Place place;
    if (!find_place(self, reader->file, page, strile, &place, error))
        return CHUNK_FAILED;
    if (place.bytes == 0)
        return CHUNK_ABSENT;
    if (compression_find(layout->compression).undoing == UNDONE_BY_CHAIN)
        return place.bytes > capacity || read_place(reader->file, place, buffer, error)
                   ? place.bytes
                   : CHUNK_FAILED;
    /* libtiff's codecs need the page's tags and the strile's number, which no chain knows. */
    int64_t bytes = page_strile_bytes(layout, strile);
    if (bytes > capacity)
        return bytes;
    uint8_t *stored = (uint8_t *)text_reserve(&reader->stored, (size_t)place.bytes);
    return (stored || fail_no_memory(error)) && read_place(reader->file, place, stored, error) &&
                   compression_undo(reader->file, layout, strile, stored, place.bytes, buffer,
                                    error)
               ? bytes
               : CHUNK_FAILED;
}

static int64_t get(ChunkStore *store, const int64_t *origin, uint8_t *buffer, int64_t capacity,
                   uint32_t *skipped, Error *error)
{
    TiffStore *self = (TiffStore *)store;
    *skipped = 0;
    int64_t strile;
    const Page *page = locate(self, origin, &strile);
    Reader *reader = borrow_reader(self, page->directory, error);
    if (!reader)
        return CHUNK_FAILED;
    int64_t bytes = get_with(self, reader, page, strile, buffer, capacity, error);
    if (bytes == CHUNK_FAILED)
        close_reader(reader);
    else
        return_reader(self, reader);
    return bytes;
}

static bool finish(ChunkStore *store, Error *error)
{
    return input_check_unchanged(((TiffStore *)store)->input, error);
}

static void close_store(ChunkStore *store)
{
    TiffStore *self = (TiffStore *)store;
    for (Reader *next; self->idle; self->idle = next) {
        next = self->idle->next;
        close_reader(self->idle);
    }
    pthread_mutex_destroy(&self->lock);
    input_close(self->input);
    free(self);
}

/* Beside the buffers of any chunked source. */
static int64_t reader_bytes(const Series *series)
{
    if (series->are_pages_plain)
        return 0;
    /* A strile that did not shrink takes two more buffers, as does one that libtiff is given. */
    bool has_buffers =
        series->largest_strile > codec_bound(page_strile_bytes(&series->layout, 0)) ||
        compression_find(series->layout.compression).undoing != UNDONE_BY_CHAIN;
    return LIBTIFF_BYTES + 2 * series->largest_tags +
           LIBTIFF_STRILE_BYTES * page_striles(&series->layout) +
           (has_buffers ? 2 * series->largest_strile : 0);
}

static Source *open_chunks(const Series *series, Input *input, Source *layout, const uint8_t *fill,
                           Error *error)
{
    static const ChunkStoreOps OPS = {.get = get, .finish = finish, .close = close_store};
    TiffStore *self = allocate(sizeof *self + series->pages.length, error);
    if (!self)
        return NULL;
    *self = (TiffStore){{.ops = &OPS, .rows_are_cut = !series->layout.is_tiled},
                        input_share(input),
                        layout->label,
                        {chunk_layout(series), series->file->is_big_endian},
                        series->are_pages_plain,
                        .shape = series->shape};
    pthread_mutex_init(&self->lock, NULL);
    memcpy(self->page_axis, series->page_axis, sizeof self->page_axis);
    memcpy(self->page, series->pages.data, series->pages.length);
    if (!samples_chain(&self->samples, layout->label, &self->base.chain, &layout->swapped, error)) {
        close_store(&self->base);
        return NULL;
    }
    int size = dtype_size(dtype_part(layout->dtype));
    for (int i = 0; i < size; i++)
        self->base.fill[i] = fill[layout->swapped ? size - 1 - i : i];
    layout->storage = (Storage){.chunks = series_chunks(series), .are_strips = true};
    layout->standing_bytes = (int64_t)series->pages.length;
    Source *source = chunked_source_open(layout, &self->base, error);
    if (source)
        source->decoding_bytes += reader_bytes(series);
    return source;
}

Source *series_source_open(const Series *series, Input *input, const Source *layout,
                           const uint8_t *fill, Error *error)
{
    Source own = *layout;
    if (!series->is_one_piece)
        return compression_check(&series->layout, own.label, error)
                   ? open_chunks(series, input, &own, fill, error)
                   : NULL;
    own.swapped = series->file->is_big_endian && dtype_size(own.dtype) > 1;
    return flat_source_take(&own, input_share(input), series_page(series, 0)->plain, error);
}
