#include "formats/tiff/series.h"

#include "core/sizes.h"
#include "formats/tiff/dialects.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { SUBFILE_REDUCED = 1, SUBFILE_MASK = 4, MOST_SUBDIRECTORIES = 64 };
enum { TAG_METAMORPH = 33628, TAG_METAMORPH_PLANES = 33629 };

bool series_refuse(const Series *series, Error *error, const char *format, ...)
{
    char cause[512];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    return fail(error, ERROR_DATA, "%s: %s; add the item /pages for a stack of its pages",
                series->file->label, cause);
}

static int64_t count_pages(const Series *series)
{
    return (int64_t)(series->pages.length / sizeof(Page));
}

const Page *series_page(const Series *series, int64_t number)
{
    return (const Page *)(const void *)series->pages.data + number;
}

Directory series_directory(const Series *series, int64_t number)
{
    return (Directory){series->file,
                       ((const int64_t *)(const void *)series->directories.data)[number]};
}

int64_t series_list_directories(Series *series, Error *error)
{
    Text *list = &series->directories;
    if (list->length > 0)
        return (int64_t)(list->length / sizeof(int64_t));
    int64_t count = 0;
    bool listed = true;
    for (Directory at = directory_first(series->file); listed && at.offset;
         at = directory_next(at)) {
        text_add_bytes(list, &at.offset, sizeof at.offset);
        if (list->failed)
            listed = fail_no_memory(error);
        else if (count > 0 && series_directory(series, count / 2).offset == at.offset)
            listed = fail(error, ERROR_DATA, "%s: is damaged: its TIFF directories form a loop",
                          series->file->label);
        else if (++count > MOST_PAGES)
            listed =
                fail(error, ERROR_DATA, "%s: has over %d pages", series->file->label, MOST_PAGES);
    }
    return listed && tiff_file_check(series->file, error) ? count : -1;
}

/* For the directory that is loaded, which has the series' layout. */
static bool add_loaded_page(Series *series, Error *error)
{
    TiffFile *file = series->file;
    Page page = {file->directory, 0};
    if (count_pages(series) == MOST_PAGES)
        return fail(error, ERROR_DATA, "%s: has over %d pages", file->label, MOST_PAGES);
    if (page_dtype(&series->layout) != DTYPE_NONE &&
        !page_survey(file, &series->layout, &page.plain, &series->largest_strile, error))
        return false;
    series->largest_tags = max64(series->largest_tags, file->tag_bytes);
    text_add_bytes(&series->pages, &page, sizeof page);
    return !series->pages.failed || fail_no_memory(error);
}

bool series_add_page(Series *series, Directory directory, Error *error)
{
    PageLayout layout;
    if (!page_read_layout(directory, &layout, error))
        return false;
    if (count_pages(series) == 0)
        series->layout = layout;
    return memcmp(&layout, &series->layout, sizeof layout) == 0
               ? add_loaded_page(series, error)
               : series_refuse(series, error,
                               "page %" PRId64 " differs from the first in size, type or storage",
                               count_pages(series));
}

bool series_take_pages(Series *series, int64_t count, bool is_one_piece, const char *describer,
                       Error *error)
{
    TiffFile *file = series->file;
    Directory first = directory_first(file);
    if (!series_add_page(series, first, error))
        return false;
    int64_t plain = series_page(series, 0)->plain;
    int64_t second = directory_next(first).offset;
    int64_t bytes = plain ? count * page_elements(&series->layout) * (series->layout.bits / 8) : 0;
    if (plain && (is_one_piece || second == 0 || (first.offset < plain && plain + bytes <= second)))
        return bytes <= file->extent.length - plain ||
               series_refuse(
                   series, error,
                   "is truncated, or its %s is outdated: it ends before the last of %" PRId64
                   " images",
                   describer, count);
    int64_t present = series_list_directories(series, error);
    if (present >= 0 && present < count)
        return series_refuse(series, error,
                             "has %" PRId64 " of the %" PRId64 " pages that its %s states", present,
                             count, describer);
    for (int64_t page = 1; present >= 0 && page < count; page++)
        if (!series_add_page(series, series_directory(series, page), error))
            return false;
    return present >= 0;
}

void series_add_axis(Series *series, char letter, int64_t extent)
{
    series->axes[series->shape.rank] = letter;
    series->shape.dim[series->shape.rank++] = extent;
}

void series_add_page_axes(Series *series)
{
    for (int axis = 0; axis < PAGE_RANK; axis++)
        series_add_axis(series, "SZYXS"[axis], series -> layout.extent[axis]);
}

void series_squeeze(Series *series)
{
    int rank = series->shape.rank;
    series->shape.rank = 0;
    for (int axis = 0; axis < rank; axis++)
        if (series->shape.dim[axis] > 1 || strchr("XY", series->axes[axis]))
            series_add_axis(series, series->axes[axis], series->shape.dim[axis]);
}

bool is_lesser_image(Directory directory)
{
    return tag_number(directory_tag(directory, TAG_SUBFILE_TYPE, 0), 0, 0) &
           (SUBFILE_REDUCED | SUBFILE_MASK);
}

static bool add_if_alike(Series *series, Directory directory, bool *is_alike, Error *error)
{
    PageLayout layout;
    if (!page_read_layout(directory, &layout, error))
        return false;
    *is_alike = memcmp(&layout, &series->layout, sizeof layout) == 0;
    series->leaves_pages_out |= !*is_alike && !is_lesser_image(directory);
    return !*is_alike || add_loaded_page(series, error);
}

/* Without a description, nothing is known of the axes. */
static void shape_as_stack(Series *series, int64_t pages)
{
    series_add_axis(series, 'Q', pages);
    series_add_page_axes(series);
    series_squeeze(series);
    memset(series->axes, 'Q', MAX_RANK);
}

static bool stack_like_pages(Series *series, bool as_pages, Error *error)
{
    int64_t count = series_list_directories(series, error);
    /* tifffile takes all pages to be alike if the second, the eighth and the last are. */
    bool seems_uniform = count > 7 && !as_pages;
    int64_t odd = 0;
    for (int64_t number = 0; number < count; number++) {
        Directory directory = series_directory(series, number);
        bool is_alike;
        if (!add_if_alike(series, directory, &is_alike, error))
            return false;
        odd = odd || is_alike ? odd : number;
        Tag inner = directory_tag(directory, TAG_SUBDIRECTORIES, 0);
        seems_uniform &= number == 0
                             ? inner.count == 0
                             : is_alike || (number != 1 && number != 7 && number != count - 1);
        for (int64_t i = 0; !as_pages && i < min64(inner.count, MOST_SUBDIRECTORIES); i++) {
            directory.offset = tag_number(inner, i, 0);
            if (directory.offset && !add_if_alike(series, directory, &is_alike, error))
                return false;
        }
    }
    if (seems_uniform && odd)
        return series_refuse(
            series, error, "page %" PRId64 " differs from the first in size, type or storage", odd);
    shape_as_stack(series, count_pages(series));
    return count >= 0;
}

static bool metamorph_series(Series *series, Directory first, Error *error)
{
    int64_t planes = max64(directory_tag(first, TAG_METAMORPH_PLANES, 0).count, 1);
    shape_as_stack(series, planes);
    return shape_check(&series->shape, series->file->label, error) &&
           series_take_pages(series, planes, true, "MetaMorph header", error);
}

static bool begins(const Text *text, const char *start)
{
    return strncmp(text_string(text), start, strlen(start)) == 0;
}

/* Asks each kind of description in tifffile's order. */
static bool follow_description(Series *series, Text description[2], Error *error)
{
    Directory first = directory_first(series->file);
    if (is_lesser_image(first))
        return series_refuse(series, error, "its first page is a thumbnail or a mask");
    if (is_shaped(first))
        return shaped_series(series, error);
    for (int i = 0; i < 2; i++)
        tag_text(directory_tag(first, TAG_DESCRIPTION, i), &description[i]);
    bool overrides;
    const char *dialect = dialect_of(first, text_string(description), &overrides);
    bool is_ome = description->length >= 4 &&
                  strcmp(description->data + description->length - 4, "OME>") == 0;
    if (!overrides && is_ome && !ome_series(series, description, error))
        return false;
    for (int i = 0; i < 2 && !overrides && series->shape.rank == 0; i++)
        if (begins(&description[i], "ImageJ=") || begins(&description[i], "SCIFIO="))
            return imagej_series(series, description[i].data, error);
    if (series->shape.rank > 0 || (is_ome && !overrides))
        return true;
    if (dialect)
        return series_refuse(series, error, "is a %s file, whose axes gpuproc does not know",
                             dialect);
    return !directory_tag(first, TAG_METAMORPH, 0).count || metamorph_series(series, first, error);
}

/* The shape must end in a page's, apart from axes of one element. */
static bool match_page_axes(Series *series, Error *error)
{
    const Shape *shape = &series->shape;
    int axis = shape->rank;
    for (int own = PAGE_RANK - 1; own >= 0; own--) {
        int64_t extent = series->layout.extent[own];
        series->page_axis[own] = -1;
        /* A tile may reach past a lone row or column, which then needs its axis. */
        if (extent == 1 && series->layout.strile[own] == 1)
            continue;
        do
            axis--;
        while (axis >= 0 && shape->dim[axis] == 1 && extent > 1);
        if (axis < 0 || shape->dim[axis] != extent)
            return series_refuse(series, error,
                                 "its description has the shape %s, which does not fit its pages",
                                 shape_text(shape).text);
        series->page_axis[own] = axis;
    }
    return true;
}

static void note_plain_pages(Series *series)
{
    int64_t first = series_page(series, 0)->plain;
    int64_t bytes = first ? page_elements(&series->layout) * (series->layout.bits / 8) : 0;
    series->are_pages_plain = series->is_one_piece = first != 0;
    for (int64_t number = 1; number < count_pages(series); number++) {
        const Page *page = series_page(series, number);
        series->are_pages_plain &= page->plain != 0;
        series->is_one_piece &= page->plain == page[-1].plain + bytes;
    }
}

bool series_find(TiffFile *file, const char *path, bool as_pages, Series *series, Error *error)
{
    *series = (Series){file, .file_name = basename(path)};
    Directory first = directory_first(file);
    if (first.offset == 0)
        return tiff_file_check(file, error) &&
               fail(error, ERROR_DATA, "%s: is a TIFF file without pages", file->label);
    Text description[2] = {0};
    bool found = page_read_layout(first, &series->layout, error) &&
                 (as_pages || follow_description(series, description, error)) &&
                 (count_pages(series) > 0 || stack_like_pages(series, as_pages, error)) &&
                 shape_check(&series->shape, file->label, error) && match_page_axes(series, error);
    text_free(&description[0]);
    text_free(&description[1]);
    if (found)
        note_plain_pages(series);
    /* A failed read looks like a missing tag, and so comes before any other cause. */
    return tiff_file_check(file, error) && found;
}

void series_free(Series *series)
{
    text_free(&series->directories);
    text_free(&series->pages);
}
