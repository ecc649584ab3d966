/* ImageJ describes a hyperstack in lines such as "slices=30". */
#include "core/sizes.h"
#include "formats/tiff/series.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What follows the last "KEY=" that starts a line, or NULL. */
static const char *find_value(const char *description, const char *key)
{
    const char *value = NULL;
    for (const char *line = description; *line; line += strcspn(line, "\r\n")) {
        line += strspn(line, "\r\n \t");
        const char *rest = strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) : "";
        rest += strspn(rest, " \t");
        value = *rest == '=' ? rest + 1 + strspn(rest + 1, " \t") : value;
    }
    return value;
}

/* 1 if it is not given, and under 1 if it makes no sense. */
static int64_t find_count(const char *description, const char *key)
{
    const char *value = find_value(description, key);
    char *end;
    int64_t count = value ? strtoll(value, &end, 10) : 1;
    return !value || !*end || isspace((unsigned char)*end) ? count : 0;
}

/* The axes, from the slowest. The description lists them from the fastest. */
static const char *find_axes(const char *description)
{
    static const char *const ORDERS[][2] = {
        {"ctz", "ZTC"}, {"zct", "TCZ"}, {"ztc", "CTZ"}, {"tcz", "ZCT"}, {"tzc", "CZT"}};
    const char *order = find_value(description, "order");
    for (int i = 0; order && i < COUNT_OF(ORDERS); i++)
        if (strncasecmp(order, ORDERS[i][0], 3) == 0 && !isalnum((unsigned char)order[3]))
            return ORDERS[i][1];
    return "TZC";
}

bool imagej_series(Series *series, const char *description, Error *error)
{
    const int64_t *page = series->layout.extent;
    int64_t images = find_count(description, "images");
    Shape stated = {3,
                    {find_count(description, "frames"), find_count(description, "slices"),
                     find_count(description, "channels")}};
    int64_t *channels = &stated.dim[2];
    if (images < 1 || stated.dim[0] < 1 || stated.dim[1] < 1 || *channels < 1)
        return series_refuse(series, error,
                             "its ImageJ description has a count that is not positive");
    if (!shape_check(&stated, series->file->label, error))
        return false;
    /* The channels may be the samples of each page. */
    if (page[PAGE_PLANE] > 1 && *channels > 1 && *channels != page[PAGE_PLANE])
        return series_refuse(series, error, "its ImageJ channels do not fit its planes of samples");
    if (page[PAGE_PLANE] > 1 ||
        (images == stated.dim[0] * stated.dim[1] && *channels == page[PAGE_SAMPLE]))
        *channels = 1;
    int64_t count = shape_elements(&stated);
    if (count == 1 && (count = series_list_directories(series, error)) < 0)
        return false;
    series_add_axis(series, 'Q', count / shape_elements(&stated));
    for (const char *axis = find_axes(description); *axis; axis++)
        series_add_axis(series, *axis, stated.dim[*axis == 'T' ? 0 : *axis == 'Z' ? 1 : 2]);
    int planes = series->shape.rank;
    series_add_page_axes(series);
    series->axes[planes] = 'C';
    series_squeeze(series);
    if (!shape_check(&series->shape, series->file->label, error) ||
        !series_take_pages(series, count, false, "ImageJ description", error))
        return false;
    series->leaves_pages_out = count == 1 && images > page[PAGE_PLANE];
    int64_t listed = (int64_t)(series->directories.length / sizeof(int64_t));
    return listed <= count ||
           series_refuse(series, error,
                         "has %" PRId64 " pages, but its ImageJ description states %" PRId64,
                         listed, count);
}
