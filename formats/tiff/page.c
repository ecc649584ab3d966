#include "formats/tiff/page.h"

#include "core/sizes.h"
#include "formats/tiff/compressions.h"

#include <inttypes.h>
#include <string.h>

enum { PLANAR_SEPARATE = 2 };

static int64_t short_field(TiffFile *file, uint32_t tag)
{
    uint16_t value = 0;
    libtiff.get_field(file->tiff, tag, &value);
    return value;
}

static int64_t long_field(TiffFile *file, uint32_t tag)
{
    uint32_t value = 0;
    libtiff.get_field(file->tiff, tag, &value);
    return value;
}

static bool check_extents(const int64_t *extent, const char *label, Error *error)
{
    Shape shape = {PAGE_RANK, {0}};
    memcpy(shape.dim, extent, PAGE_RANK * sizeof *extent);
    return shape_check(&shape, label, error) &&
           (shape_elements(&shape) > 0 ||
            fail(error, ERROR_DATA, "%s: has a page or a tile without pixels", label));
}

bool page_read_layout(Directory directory, PageLayout *layout, Error *error)
{
    TiffFile *file = directory.file;
    if (!tiff_file_load(file, directory.offset, error))
        return false;
    int64_t samples = short_field(file, TAG_SAMPLES);
    bool is_planar = short_field(file, TAG_PLANAR) == PLANAR_SEPARATE;
    int64_t height = long_field(file, TAG_HEIGHT);
    int64_t width = long_field(file, TAG_WIDTH);
    bool is_tiled = libtiff.is_tiled(file->tiff);
    Tag extra = directory_tag(directory, TAG_EXTRA_SAMPLES, 0);
    *layout = (PageLayout){
        {is_planar ? samples : 1, long_field(file, TAG_DEPTH), height, width,
         is_planar ? 1 : samples},
        {1, is_tiled ? long_field(file, TAG_TILE_DEPTH) : 1,
         is_tiled ? long_field(file, TAG_TILE_HEIGHT)
                  : min64(long_field(file, TAG_ROWS_PER_STRIP), height),
         is_tiled ? long_field(file, TAG_TILE_WIDTH) : width, is_planar ? 1 : samples},
        is_tiled,
        short_field(file, TAG_BITS),
        short_field(file, TAG_SAMPLE_FORMAT),
        short_field(file, TAG_COMPRESSION),
        tag_number(directory_tag(directory, TAG_PREDICTOR, 0), 0, PREDICTOR_NONE),
        short_field(file, TAG_FILL_ORDER),
        tag_number(directory_tag(directory, TAG_PHOTOMETRIC, 0), 0, 0),
        .extra_samples = extra.count,
        .first_extra_sample = tag_number(extra, 0, 0),
    };
    if (layout->photometric == PHOTOMETRIC_YCBCR) {
        Tag subsampling = directory_tag(directory, TAG_SUBSAMPLING, 0);
        layout->is_subsampled =
            tag_number(subsampling, 0, 2) != 1 || tag_number(subsampling, 1, 2) != 1;
    }
    return tiff_file_check(file, error) && check_extents(layout->extent, file->label, error) &&
           check_extents(layout->strile, file->label, error);
}

DType page_dtype(const PageLayout *layout)
{
    int64_t bits = layout->bits;
    int size = bits % 8 == 0 ? (int)bits / 8 : 0;
    switch (layout->sample_format) {
    case SAMPLE_UINT:
    case SAMPLE_VOID:
        if (bits < 1 || bits > 32)
            return dtype_from_kind('u', size);
        return bits == 1 ? DTYPE_BOOL : dtype_from_kind('u', bits <= 8 ? 1 : bits <= 16 ? 2 : 4);
    case SAMPLE_INT:
        return dtype_from_kind('i', size);
    case SAMPLE_FLOAT:
        return dtype_from_kind('f', bits == 24 ? 4 : size);
    case SAMPLE_COMPLEX_INT:
        return dtype_from_kind('c', 2 * size);
    case SAMPLE_COMPLEX:
        return dtype_from_kind('c', size);
    default:
        return DTYPE_NONE;
    }
}

int64_t page_elements(const PageLayout *layout)
{
    int64_t count = 1;
    for (int axis = 0; axis < PAGE_RANK; axis++)
        count *= layout->extent[axis];
    return count;
}

int64_t page_striles(const PageLayout *layout)
{
    int64_t count = 1;
    for (int axis = 0; axis < PAGE_RANK; axis++)
        count *= divide_up(layout->extent[axis], layout->strile[axis]);
    return count;
}

int64_t page_row_bytes(const PageLayout *layout)
{
    return divide_up(layout->strile[PAGE_COLUMN] * layout->strile[PAGE_SAMPLE] * layout->bits, 8);
}

int64_t page_strile_bytes(const PageLayout *layout, int64_t strile)
{
    int64_t height = layout->extent[PAGE_ROW];
    int64_t rows = layout->strile[PAGE_ROW];
    if (!layout->is_tiled)
        rows = min64(rows, height - strile % divide_up(height, rows) * rows);
    return layout->strile[PAGE_DEPTH] * rows * page_row_bytes(layout);
}

static bool check_length(const TiffFile *file, const PageLayout *layout, int64_t strile,
                         int64_t bytes, Error *error)
{
    int64_t needed = page_strile_bytes(layout, strile);
    int64_t ratio = compression_find(layout->compression).best_ratio;
    return bytes == 0 || ratio == 0 || layout->is_subsampled || bytes >= needed / ratio ||
           fail(error, ERROR_DATA,
                "%s: is damaged: a %s of %" PRId64 " bytes cannot hold the %" PRId64
                " that its page's size asks for",
                file->label, layout->is_tiled ? "tile" : "strip", bytes, needed);
}

bool page_find_strile(TiffFile *file, const PageLayout *layout, int64_t strile, Place *place,
                      Error *error)
{
    int failed[2] = {0};
    uint64_t offset = libtiff.strile_offset(file->tiff, (uint32_t)strile, &failed[0]);
    uint64_t bytes = libtiff.strile_bytes(file->tiff, (uint32_t)strile, &failed[1]);
    if (!tiff_file_check(file, error))
        return false;
    if (failed[0] || failed[1] || offset > INT64_MAX || bytes > INT64_MAX)
        return fail(error, ERROR_DATA, "%s: is damaged: it does not say where %s %" PRId64 " lies",
                    file->label, layout->is_tiled ? "tile" : "strip", strile);
    *place = offset && bytes ? (Place){(int64_t)offset, (int64_t)bytes} : (Place){0};
    if (!check_length(file, layout, strile, place->bytes, error))
        return false;
    if (layout->compression == COMPRESSION_NONE)
        place->bytes = min64(place->bytes, page_strile_bytes(layout, strile));
    return tiff_file_holds(file, place->bytes, place->offset, error);
}

/* libtiff makes up for missing striles, and for a lone strip that is too short. */
static bool check_stated(Directory directory, const PageLayout *layout, int64_t striles,
                         Error *error)
{
    const char *label = directory.file->label;
    Tag offsets = directory_tag(directory, TAG_TILE_OFFSETS, 0);
    Tag lengths = directory_tag(directory, offsets.count ? TAG_TILE_BYTES : TAG_STRIP_BYTES, 0);
    offsets = offsets.count ? offsets : directory_tag(directory, TAG_STRIP_OFFSETS, 0);
    int64_t listed = lengths.count ? min64(offsets.count, lengths.count) : offsets.count;
    if (listed < striles)
        return fail(error, ERROR_DATA,
                    "%s: is damaged: a page lists %" PRId64 " %s, but its size asks for %" PRId64,
                    label, listed, layout->is_tiled ? "tiles" : "strips", striles);
    if (!layout->is_tiled && layout->extent[PAGE_DEPTH] > 1)
        return fail(error, ERROR_DATA, "%s: libtiff cannot read a volume (ImageDepth) in strips",
                    label);
    Place lone = {tag_number(offsets, 0, 0), tag_number(lengths, 0, 0)};
    if (striles > 1 || lone.offset == 0)
        return true;
    bool is_raw = layout->compression == COMPRESSION_NONE && !layout->is_subsampled;
    return check_length(directory.file, layout, 0, lone.bytes, error) &&
           tiff_file_holds(directory.file, is_raw ? page_strile_bytes(layout, 0) : lone.bytes,
                           lone.offset, error);
}

bool page_survey(TiffFile *file, const PageLayout *layout, int64_t *plain, int64_t *largest,
                 Error *error)
{
    int64_t striles = page_striles(layout);
    if (!check_stated((Directory){file, file->directory}, layout, striles, error))
        return false;
    bool is_plain = layout->compression == COMPRESSION_NONE && !layout->is_tiled &&
                    !layout->is_subsampled && layout->predictor == PREDICTOR_NONE &&
                    layout->fill_order != FILL_LOWEST_BIT_FIRST &&
                    layout->bits == 8 * dtype_size(page_dtype(layout));
    Place all = {0};
    for (int64_t strile = 0; strile < striles; strile++) {
        Place place;
        if (!page_find_strile(file, layout, strile, &place, error))
            return false;
        all.offset = strile ? all.offset : place.offset;
        is_plain = is_plain && place.bytes > 0 && place.offset == all.offset + all.bytes;
        all.bytes += is_plain ? place.bytes : 0;
        *largest = max64(*largest, place.bytes);
    }
    *plain = is_plain ? all.offset : 0;
    return true;
}
