/* A series is the array that some of a file's pages make up, by its description or else by their
 * likeness. These rules are tifffile's, but where it would pad or drop data they refuse. */
#ifndef FORMATS_TIFF_SERIES_H
#define FORMATS_TIFF_SERIES_H

#include "formats/tiff/page.h"

enum { MOST_PAGES = 1 << 20 };

typedef struct {
    int64_t directory;
    int64_t plain; /* as page_survey sets it */
} Page;

typedef struct {
    TiffFile *file;
    const char *file_name; /* without its folder */
    Text directories;      /* the offsets of all the file's, as int64, once they are listed */

    PageLayout layout;
    Shape shape;
    char axes[MAX_RANK + 1];  /* a letter for each; Q is unknown */
    int page_axis[PAGE_RANK]; /* the axis for each of a page's, or -1 if it needs none */
    Text pages;               /* of Page. If the series is in one piece, perhaps only the first */
    bool is_one_piece;        /* all elements lie from the first page's `plain` on */
    bool are_pages_plain;
    int64_t largest_strile, largest_tags; /* in stored bytes */
    bool leaves_pages_out;                /* other than masks and reduced images */
} Series;

/* Finds the first series, or with `as_pages` stacks the pages that are like the first. Call
 * series_free whatever the result. */
bool series_find(TiffFile *file, const char *path, bool as_pages, Series *series, Error *error);

void series_free(Series *series);

const Page *series_page(const Series *series, int64_t number);

/* The rest is for the readers of descriptions. They start with the first page's layout, and add no
 * axis or page if the file is not theirs after all. */

bool is_shaped(Directory directory);
bool shaped_series(Series *series, Error *error);
bool ome_series(Series *series, const Text *description, Error *error);
bool imagej_series(Series *series, const char *description, Error *error);

/* Whether it is marked as a mask, or as a reduced copy of another. */
bool is_lesser_image(Directory directory);

/* Returns how many directories the file has, or -1. */
int64_t series_list_directories(Series *series, Error *error);
Directory series_directory(const Series *series, int64_t number);

/* Fails unless it has the layout of the first page that was added. */
bool series_add_page(Series *series, Directory directory, Error *error);

/* Takes so many pages from the file's start, or, if they are stored as one with the first, that. */
bool series_take_pages(Series *series, int64_t count, bool is_one_piece, const char *describer,
                       Error *error);

void series_add_axis(Series *series, char letter, int64_t extent);

/* Adds those of a page. */
void series_add_page_axes(Series *series);

/* Drops the axes of one element, other than X and Y. */
void series_squeeze(Series *series);

/* Fails with ERROR_DATA, and tells how to read the pages all the same. */
bool series_refuse(const Series *series, Error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
